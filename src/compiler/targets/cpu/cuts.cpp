// A barrier that all items reach changes no result, but decides what goes inside an item loop:
//  - around the branch of a uniform inner loop, it swaps that loop with the item loop;
//  - around `if (local < s)`, it gives the branch a loop of its own, which can then be narrowed;
//  - around a uniform branch that leads to barriers, it makes the group take that branch once, so that no
//    code lands in two regions.
#include "compiler/targets/cpu/cuts.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "compiler/primitives.hpp"
#include "compiler/targets/cpu/strides.hpp"
#include "compiler/uniformity.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

class Cutter {
 public:
  explicit Cutter(Function& function)
      : function_(function),
        uniformity_(function),
        strides_(uniformity_, 0),
        loops_(DominatorTree(function)) {}

  void run() {
    for (BasicBlock& block : function_) {
      if (has_barrier(block)) cut_blocks_.insert(&block);
      if (is_guard(block)) cut_guard(block);
    }
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      if (strides_.favours_items(*loop)) cut_at_top(*loop->getHeader());
    }
    while (cut_group_branches()) {
    }
    Function& barrier = declare(*function_.getParent(), Primitive::barrier);
    for (Instruction* place : places_) IRBuilder<>(place).CreateCall(&barrier);
  }

 private:
  void cut_before(Instruction& place) {
    if (uniformity_.diverges(*place.getParent())) return;
    places_.insert(&place);
    cut_blocks_.insert(place.getParent());
  }

  void cut_at_top(BasicBlock& block) { cut_before(*block.getFirstInsertionPt()); }

  /// Whether `block` ends in an `if` with a range test, no `else` and no result.
  bool is_guard(BasicBlock& block) {
    BasicBlock* join = uniformity_.join_of(block);
    auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    return join != nullptr && branch != nullptr && !uniformity_.diverges(block) &&
           is_contained(branch->successors(), join) && join->phis().empty() &&
           strides_.is_range_test(*branch->getCondition());
  }

  void cut_guard(BasicBlock& block) {
    // Work without effects may stay in the guard's loop, where only the active items will do it.
    Instruction* start = block.getTerminator();
    while (start->getPrevNode() != nullptr && !isa<PHINode>(start->getPrevNode()) &&
           !start->getPrevNode()->mayHaveSideEffects()) {
      start = start->getPrevNode();
    }
    if (start != &block.front() || !block.isEntryBlock()) cut_before(*start);
    cut_at_top(*uniformity_.join_of(block));
  }

  /// Returns whether it found any, since their cuts may call for more.
  bool cut_group_branches() {
    const size_t before = places_.size();
    for (BasicBlock& block : function_) {
      Instruction& branch = *block.getTerminator();
      if (uniformity_.varies(branch) || group_branches_.contains(&branch)) continue;
      const auto is_cut = [&](BasicBlock* each) { return cut_blocks_.contains(each); };
      if (none_of(uniformity_.controlled_by(block), is_cut)) continue;
      group_branches_.insert(&branch);
      cut_before(branch);
      for (BasicBlock* next : successors(&block)) cut_at_top(*next);
      cut_at_top(*uniformity_.join_of(block));
      if (const Loop* loop = loops_.getLoopFor(&block)) cut_at_top(*loop->getHeader());
    }
    return places_.size() != before;
  }

  Function& function_;
  Uniformity uniformity_;
  Strides strides_;
  LoopInfo loops_;
  SetVector<Instruction*> places_;
  SmallPtrSet<BasicBlock*, 16> cut_blocks_;
  SmallPtrSet<Instruction*, 16> group_branches_;
};

}  // namespace

void add_cuts(Function& function) { Cutter(function).run(); }

}  // namespace kiln::compiler::cpu
