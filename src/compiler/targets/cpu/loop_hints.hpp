// What the lowering tells LLVM's loop passes.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Instructions.h>

#include "compiler/targets/cpu/instruction_sets.hpp"

namespace kiln::compiler::cpu {

/// Turns each `kiln_independent_iterations` into a tag on its loop. A loop that is `innermost` in the final
/// code is kept whole for the vectorizer, however short; one inside an item loop is better unrolled.
void tag_independent_loops(llvm::Function& function, bool innermost);

bool is_independent(const llvm::Loop& loop);

/// Unrolling cannot make such a loop vectorize, and swapping it with the item loop reads memory in order.
void keep_atomic_loops_rolled(llvm::Function& function);

/// Keeps a loop of the lowering's own as it is: copies of it would cost compile time and gain nothing.
void tag_plain_loop(llvm::BranchInst& latch);
void tag_item_loop(llvm::BranchInst& latch, bool is_innermost);
/// True only of the innermost loop over items.
bool is_item_loop(const llvm::Loop& loop);

/// Declares the memory accesses of the loops tagged since the last call free of conflicts between iterations.
/// Atomics and writes to allocas, which iterations share, are left out, and so is a loop while it has any.
void mark_parallel_accesses(llvm::Function& function);

void unmark_parallel(llvm::Loop& loop);

/// Removes the hints of loops that barriers will take apart.
void forget_loops_with_barriers(llvm::Function& function);

/// Chooses the form of the tagged loops, and lets them be unrolled from here on.
void prepare_to_vectorize(llvm::Function& function, const InstructionSet& set);

/// After the vectorizer: whether it has taken every innermost loop, and each is simple and of unknown length.
/// Then no later pass has much to gain.
bool has_only_short_vector_loops(llvm::Function& function);

}  // namespace kiln::compiler::cpu
