// Cuts one iteration out of a loop, or one item out of a launch whose items know only their global index. Its
// derivatives can then be run over any box, in whatever order suits them.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::derivative {

/// Requires a kernel that is flattened but not simplified. Leaves one iteration, whose indices are
/// `Mark::position`s, and returns its rank. If that is 0 there is no such form, and the kernel is spoiled.
unsigned cut_out_iteration(llvm::Function& kernel);

/// Replaces a branch with a jump to one of its successors.
void force_branch(llvm::BasicBlock& block, llvm::BasicBlock& next);

}  // namespace kiln::compiler::derivative
