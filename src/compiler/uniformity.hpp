// Finds the values that are the same for all items of a group, and the blocks that all of them run.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Function.h>

namespace kiln::compiler {

using Blocks = llvm::SmallSetVector<llvm::BasicBlock*, 16>;

bool has_barrier(const llvm::BasicBlock& block);

/// Requires one return at most and no unreachable block. Assumes that the kernel has no data race, so that
/// a plain load from a uniform address is uniform. Paths that cannot return are left out of control
/// dependence, because an item that fails takes its whole group with it.
class Uniformity {
 public:
  explicit Uniformity(llvm::Function& function);

  /// True of a terminator if items may leave it in different ways, and of all that a divergent block holds.
  bool varies(const llvm::Value& value) const { return varying_.contains(&value); }
  /// Whether some items may run the block when others do not.
  bool diverges(const llvm::BasicBlock& block) const { return divergent_.contains(&block); }
  bool can_return(const llvm::BasicBlock& block) const { return returning_.contains(&block); }

  /// Where the paths out of `block` meet again; null unless it has a choice of paths.
  llvm::BasicBlock* join_of(const llvm::BasicBlock& block) const { return joins_.lookup(&block); }
  /// The blocks on the way from `block` to its join. They include `block` if it is the exit of a loop.
  Blocks controlled_by(llvm::BasicBlock& block) const;

 private:
  void find_returning_blocks(llvm::Function& function);
  void find_joins(llvm::Function& function);
  void mark_varying(llvm::Instruction& instruction);
  void mark_divergent(llvm::BasicBlock& block);
  void propagate(llvm::Instruction& instruction);

  llvm::SmallPtrSet<const llvm::Value*, 32> varying_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> divergent_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> returning_;
  llvm::DenseMap<const llvm::BasicBlock*, llvm::BasicBlock*> joins_;
  llvm::SmallVector<llvm::Instruction*> pending_;
};

}  // namespace kiln::compiler
