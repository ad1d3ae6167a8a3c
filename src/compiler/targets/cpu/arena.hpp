// Gives a group's memory its place in the worker's arena.
#pragma once

#include <cstdint>

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// The bytes that the module's `Local` declarations take.
std::uint64_t declared_local_bytes(const llvm::Module& module);

/// Turns local memory and the items' arrays into allocas, which the optimizer knows to alias nothing.
void adopt_group_memory(llvm::Function& function);

/// Moves the large allocas that optimization has left into `arena`, and returns the bytes that they take.
std::uint64_t move_to_arena(llvm::Function& function, llvm::Value& arena);

}  // namespace kiln::compiler::cpu
