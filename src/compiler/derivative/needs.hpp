// Finds the part of a kernel that its adjoint must run again: the slopes, the addresses and the branches, and
// all that those are computed from.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>

#include "compiler/derivative/activity.hpp"
#include "compiler/derivative/slopes.hpp"

namespace kiln::compiler::derivative {

/// Which accesses to operands may meet.
enum class Aliasing : std::uint8_t {
  /// No load follows a store to its element.
  none,
  /// Only those to one operand.
  within_operands,
  any,
};

/// Says which accesses an item can make after others.
class Order {
 public:
  explicit Order(const llvm::LoopInfo& loops);

  /// Unless `across_iterations`, leaves out the ways round loops whose iterations are independent.
  bool may_precede(const llvm::Instruction& first, const llvm::Instruction& second,
                   bool across_iterations = false);

 private:
  using Blocks = llvm::SmallPtrSet<const llvm::BasicBlock*, 16>;

  const llvm::LoopInfo& loops_;
  llvm::SmallPtrSet<const llvm::Loop*, 4> independent_;
  std::map<std::pair<const llvm::BasicBlock*, const llvm::Loop*>, Blocks> reached_;
};

/// The branches that decide whether each block runs. Requires that every block can return.
using Controllers = llvm::DenseMap<const llvm::BasicBlock*, llvm::SmallVector<llvm::Instruction*, 2>>;
Controllers find_controllers(llvm::Function& function, const llvm::PostDominatorTree& joins);

class Needs {
 public:
  /// Writes the slopes into the kernel.
  Needs(llvm::Function& kernel, Memory& memory, const Activity& activity, const llvm::LoopInfo& loops,
        Aliasing aliasing);

  /// The operands whose adjoints need the instruction to run; none if it need not.
  Sources of(const llvm::Instruction& instruction) const { return needed_.lookup(&instruction); }
  /// Whether the reverse sweep does something for it.
  bool is_reversed(const llvm::Instruction& instruction) const { return reversed_.contains(&instruction); }
  llvm::ArrayRef<Term> terms_of(const llvm::Instruction& operation) const;
  /// Where to go on from a block whose branch is not needed.
  llvm::BasicBlock* join_of(const llvm::BasicBlock& block) const;

  /// The writes that are run again and must be undone: because they are to operands, or because a loop that
  /// has read their memory will be run again.
  llvm::ArrayRef<llvm::Instruction*> undone() const { return undone_; }
  /// Why there can be no adjoint; empty if there can.
  const std::string& refusal() const { return refusal_; }

  void add(llvm::Value* value, Sources sources = detail::all_sources);

 private:
  void add_reversed(llvm::Instruction& instruction);
  void add_block(const llvm::BasicBlock& block);
  void follow(llvm::Instruction& instruction, Sources sources);
  void add_writes_before(llvm::Instruction& read, llvm::Value* address, Sources sources);
  bool may_meet(const Regions& first, const Regions& second) const;
  bool must_undo(llvm::Instruction& write, const Regions& regions);
  void refuse(const llvm::Instruction& instruction, const llvm::Twine& cause);

  Memory& memory_;
  const Activity& activity_;
  const llvm::LoopInfo& loops_;
  Aliasing aliasing_;
  llvm::PostDominatorTree joins_;
  Controllers controllers_;
  Order order_;
  llvm::SmallVector<std::pair<llvm::Instruction*, Regions>, 0> writes_, reads_in_loops_;
  llvm::DenseMap<const llvm::Instruction*, Sources> needed_;
  llvm::DenseSet<const llvm::Instruction*> reversed_;
  llvm::DenseSet<const llvm::BasicBlock*> blocks_;
  llvm::DenseMap<const llvm::Instruction*, Terms> terms_;
  llvm::SmallVector<llvm::Instruction*, 0> pending_, undone_;
  bool is_following_ = false;
  std::string refusal_;
};

/// Whether an access to one operand may follow a write to another, so that it matters whether they overlap.
bool crosses_operands(llvm::Function& kernel, llvm::ArrayRef<detail::OperandFacts> operands);

/// Of a group or of a subgroup.
bool is_barrier(const llvm::Instruction& instruction);

}  // namespace kiln::compiler::derivative
