// Atomics and fences on a processor where one thread runs all items of a group.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// Whether the block has a fence or an ordered atomic, by which items could pass data or hold a lock.
bool orders_memory(const llvm::BasicBlock& block);

/// Makes plain what only one group can see, drops its fences, and gives the rest the system's scope.
void lower_atomics(llvm::Function& function);

}  // namespace kiln::compiler::cpu
