// The steps that every lowering through one of LLVM's GPU back ends shares.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// Gives the module the machine's triple and data layout. Sizes and offsets keep the host's values.
void retarget(llvm::Module& module, const llvm::TargetMachine& machine);

/// Defines each `Local` in the given address space, and the launch-sized local memory after them.
void place_local_memory(llvm::Module& module, unsigned address_space);

/// Says that the pointers among the kernel's arguments point into the given address space.
void mark_global_pointers(llvm::Function& entry, unsigned address_space);

/// Moves the kernel's body into a function of the same name that takes two pointers in `address_space`: the
/// arguments and the `detail::LaunchState`. Implements the primitives that only read that state.
/// `hardware_group_id` emits the group's id along a dimension, as a 32-bit integer.
llvm::Function& add_launch_state(
    Kernel& kernel, unsigned address_space, unsigned global_address_space,
    llvm::function_ref<llvm::Value*(llvm::IRBuilderBase&, unsigned)> hardware_group_id);

/// Batches independent iterations and runs LLVM's optimizer for the machine.
void optimize_for_gpu(llvm::Function& entry, llvm::TargetMachine& machine);

}  // namespace kiln::compiler
