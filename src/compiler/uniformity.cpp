// Spreads variation from the items' ids along uses and control dependence, until nothing changes.
#include "compiler/uniformity.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/CFG.h>

#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

bool is_source_of_variation(const Instruction& instruction) {
  if (const auto primitive = primitive_called(instruction)) return primitive == Primitive::local_id;
  if (isa<CallInst>(instruction)) return instruction.mayReadOrWriteMemory();
  return isa<AllocaInst>(instruction) || instruction.isAtomic() || instruction.isVolatile();
}

}  // namespace

bool has_barrier(const BasicBlock& block) {
  return any_of(block, [](const Instruction& each) { return primitive_called(each) == Primitive::barrier; });
}

Uniformity::Uniformity(Function& function) {
  find_returning_blocks(function);
  find_joins(function);
  for (BasicBlock& block : function) {
    if (!can_return(block)) mark_divergent(block);
    for (Instruction& instruction : block) {
      if (is_source_of_variation(instruction)) mark_varying(instruction);
    }
  }
  while (!pending_.empty()) propagate(*pending_.pop_back_val());
}

Blocks Uniformity::controlled_by(BasicBlock& block) const {
  const BasicBlock* join = join_of(block);
  Blocks controlled;
  const auto add_successors = [&](BasicBlock* from) {
    for (BasicBlock* next : successors(from)) {
      if (next != join && can_return(*next)) controlled.insert(next);
    }
  };
  if (join != nullptr) add_successors(&block);
  for (size_t i = 0; i < controlled.size(); ++i) add_successors(controlled[i]);
  return controlled;
}

void Uniformity::find_returning_blocks(Function& function) {
  for (BasicBlock& block : function) {
    if (isa<ReturnInst>(block.getTerminator())) returning_.insert_range(inverse_depth_first(&block));
  }
}

void Uniformity::find_joins(Function& function) {
  // The edges that lead to failure are bent aside while the post-dominators are computed.
  SmallVector<std::pair<Use*, Value*>> bent;
  const auto returns = [&](const BasicBlock* block) { return can_return(*block); };
  for (BasicBlock& block : function) {
    const auto onward = find_if(successors(&block), returns);
    if (onward == succ_end(&block)) continue;
    for (Use& edge : block.getTerminator()->operands()) {
      auto* next = dyn_cast<BasicBlock>(edge);
      if (next == nullptr || returns(next)) continue;
      bent.emplace_back(&edge, next);
      edge.set(*onward);
    }
  }
  const PostDominatorTree tree(function);
  for (BasicBlock& block : function) {
    if (can_return(block) && !all_equal(successors(&block))) {
      joins_[&block] = tree[&block]->getIDom()->getBlock();
    }
  }
  for (auto [edge, next] : bent) edge->set(next);
}

void Uniformity::mark_varying(Instruction& instruction) {
  if (varying_.insert(&instruction).second) pending_.push_back(&instruction);
}

void Uniformity::mark_divergent(BasicBlock& block) {
  if (!divergent_.insert(&block).second) return;
  // What this block's own branch controls is already controlled by the branch that led here.
  varying_.insert(block.getTerminator());
  for (Instruction& instruction : block) mark_varying(instruction);
  if (!has_barrier(block)) return;

  // Items may meet at this barrier from different rounds of any loop around it.
  const SmallPtrSet<BasicBlock*, 16> before(from_range, inverse_depth_first(&block));
  for (BasicBlock* after : depth_first(&block)) {
    if (before.contains(after)) mark_varying(*after->getTerminator());
  }
}

void Uniformity::propagate(Instruction& instruction) {
  for (User* user : instruction.users()) {
    if (primitive_called(*user) != Primitive::group_fold) mark_varying(*cast<Instruction>(user));
  }
  BasicBlock& block = *instruction.getParent();
  if (!instruction.isTerminator() || join_of(block) == nullptr) return;
  for (BasicBlock* controlled : controlled_by(block)) mark_divergent(*controlled);
  for (PHINode& phi : join_of(block)->phis()) mark_varying(phi);
}

}  // namespace kiln::compiler
