// Turns a function that runs one item into one that runs a whole group.
#pragma once

#include <array>
#include <cstdint>

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// Along x, y and z; 0 where it is known only at run time.
using GroupSize = std::array<std::uint32_t, 3>;

/// The `void()` function that a group calls, just before it returns, if its items part ways at a barrier.
inline constexpr llvm::StringRef parted_marker = "kiln.parted";

/// How many dimensions, from x up, cover all ids that the function reads; at least one.
unsigned dimensions_read(const llvm::Function& function);

/// Requires what `Uniformity` does. Leaves no barrier and no `kiln_local_id`, and tags each innermost item
/// loop with `LoopTag::items`.
void wrap_in_item_loops(llvm::Function& function, const GroupSize& size);

}  // namespace kiln::compiler::cpu
