// Adds barriers that a kernel does not need, where cutting it there makes better loops.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// Requires what `Uniformity` does, and items that never wait for each other except at barriers.
void add_cuts(llvm::Function& function);

}  // namespace kiln::compiler::cpu
