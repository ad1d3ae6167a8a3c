// Implements the kernel primitives, atomics and quick math with AMD's instructions.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler::amdgcn {

/// All but those that `add_launch_state` and `place_local_memory` implement.
void lower_primitives(const Kernel& kernel, unsigned lanes);

llvm::Value* hardware_group_id(llvm::IRBuilderBase& builder, unsigned dimension);

/// Gives scopes their AMD names, and says what memory atomics may assume: see `Options::hip_device_atomics`.
void select_atomics(llvm::Function& entry, bool device_atomics);

/// Uses the math functions that LLVM builds from the hardware's own, where they are accurate enough.
void select_math(llvm::Function& entry);

}  // namespace kiln::compiler::amdgcn
