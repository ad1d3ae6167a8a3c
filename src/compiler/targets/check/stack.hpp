// Finds a stack overflow when compiling: a flattened kernel has one frame, whose size is fixed.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// Requires a function that has not been flattened. Marks its large variables, so that `guard_stack` knows
/// the copies that inlining makes of each.
void mark_large_variables(llvm::Function& function);

/// Requires a valid kernel. If its private variables take more than `detail::check_private_bytes`, its code
/// becomes a failure at the line of the largest.
void guard_stack(llvm::Function& kernel);

}  // namespace kiln::compiler
