// The `check` image: the kernel as one host function that runs one item and calls the runtime's primitives.
#pragma once

#include <vector>

#include "compiler/lowering.hpp"
#include "compiler/passes/failures.hpp"

namespace kiln::compiler {

/// Requires a valid kernel, best as it was flattened: simplifying merges, moves and invents accesses.
/// Guarantees a form that `lower_for_check` takes, in which each index, access, division, failure, barrier
/// and subgroup operation gives the runtime its source line. `simplified` is the form that GPUs get, which
/// decides whether the kernel needs `double`.
void instrument_for_check(llvm::Function& kernel, const llvm::Function& simplified, Texts& texts);

std::vector<LoweredImage> lower_for_check(Kernel kernel);

/// Gives `kernel` the sanitizers and frame pointers that the program is being built with.
void inherit_host_attributes(llvm::Function& kernel, const llvm::Function& host_entry);

}  // namespace kiln::compiler
