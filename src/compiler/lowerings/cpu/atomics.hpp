// Atomics and fences on a processor where one thread runs all items of a group.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// Whether items could be passing data, or holding a lock, by other means than barriers.
bool orders_memory(const llvm::Function& function);

/// Makes plain what only one group can see, drops its fences, and gives the rest the system's scope.
void lower_atomics(llvm::Function& function);

}  // namespace kiln::compiler::cpu
