// Implements the kernel primitives, atomics and the math library's estimates with AMD's instructions.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler::amdgcn {

/// All but those that `add_launch_state` and `place_local_memory` implement.
void lower_primitives(const Kernel& kernel, unsigned lanes);

llvm::Value* hardware_group_id(llvm::IRBuilderBase& builder, unsigned dimension);

/// Gives scopes their AMD names, and says what memory atomics may assume: see `Options::hip_device_atomics`.
void select_atomics(llvm::Function& entry, bool device_atomics);

/// Uses the chip's instruction for `ldexp`.
void select_ldexp(llvm::Module& module);

/// The chip's instruction for one of the math library's estimates: see passes/link_math.hpp.
llvm::Value* estimate(llvm::IRBuilderBase& builder, llvm::StringRef name, llvm::Value* x);

}  // namespace kiln::compiler::amdgcn
