// Turns a loop that the items of a group share, `for (k = first + local; k < end; k += size)`, into a plain
// one.
#pragma once

#include <cstdint>

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// The first item runs all iterations, in order, and the loop vectorizes like any other. `width` is the size
/// of the group along x, or 0 if that is not known. Requires what `add_cuts` does, and loops that are not
/// rotated.
void give_loops_to_first(llvm::Function& function, std::uint32_t width);

/// The constant by which such a loop steps, which is then likely to be the size of the group; or 0.
std::uint32_t step_of_shared_loops(llvm::Function& function);

}  // namespace kiln::compiler::cpu
