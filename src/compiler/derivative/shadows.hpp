// Gives variables their shadows, finds those of operands, and turns the marks that act on them into accesses.
#pragma once

#include "compiler/derivative/activity.hpp"

namespace kiln::compiler::derivative {

/// Fails if a derivative reaches the obstacle. With no `layout`, one surely does.
void refuse_at(Emitter& emit, const Obstacle& obstacle, const detail::DerivativeLayout* layout);

/// Fails if `write` stores a number that has a derivative through a pointer from memory, where no shadow is.
/// `address` is that of the write, as `emit` can use it.
void require_shadow(Emitter& emit, Memory& memory, const Activity& activity, llvm::Instruction& write,
                    const detail::DerivativeLayout* layout, llvm::Value* address);

/// How many bytes a store, a `memset` or a copy writes.
llvm::Value* bytes_written(Emitter& emit, llvm::Instruction& write);

/// Moves arithmetic behind the marks that take adjoints, so that a GPU waits for all of their loads at once.
/// It could not move those loads itself, past the stores between them.
void take_adjoints_first(llvm::Function& kernel);

/// Lowers the marks that reach only private variables. Their shadows become zero at `start`, or else at the
/// start of the kernel. For a scope there are no `operands`, and all marks are lowered.
void lower_private_shadows(llvm::Function& function, llvm::ArrayRef<detail::OperandFacts> operands,
                           llvm::Instruction* start = nullptr);

/// Lowers all marks that act on shadows. Additions to memory that items share are atomic, unless the launch
/// says that an operand with `owning_strides` is owned. With `all_exist`, only a mark's own condition is
/// tested.
void lower_shadows(llvm::Function& kernel, llvm::ArrayRef<detail::OperandFacts> operands,
                   const detail::DerivativeLayout& layout, bool all_exist = false);

/// Has the group fill some local variables with zeros, and wait for that.
void clear_local(Emitter& emit, llvm::ArrayRef<llvm::Value*> variables,
                 const detail::DerivativeLayout& layout);

/// Replaces `Mark::refuse`, `Mark::leave` and `Mark::shuffle`.
void lower_remaining_marks(llvm::Function& function);

}  // namespace kiln::compiler::derivative
