// Each test of the form `a + id < b` on the way into a loop's body becomes a bound of the loop. Tests that
// are not understood, or that could wrap, stay where they are.
#include "compiler/targets/cpu/narrow.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/optimize.hpp"
#include "compiler/targets/cpu/loop_hints.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;
using namespace PatternMatch;

bool has_effects(const BasicBlock& block) {
  return any_of(block, [](const Instruction& each) { return each.mayHaveSideEffects(); });
}

/// Whether an item that goes to `block` does nothing more in this iteration.
bool ends_iteration(const BasicBlock* block, const Loop& loop) {
  while (block != nullptr && loop.contains(block) && !has_effects(*block)) {
    if (block == loop.getLoopLatch()) return true;
    block = block->getSingleSuccessor();
    if (block != nullptr && block != loop.getLoopLatch() && block->getSinglePredecessor() == nullptr) break;
  }
  return false;
}

/// Whether the loop carries nothing from item to item or out of its end, so that idle items can be skipped.
bool can_narrow(const Loop& loop) {
  if (!is_item_loop(loop) || !loop.isLoopSimplifyForm() || !loop.isRotatedForm()) return false;
  if (loop.getCanonicalInductionVariable() == nullptr || !hasSingleElement(loop.getHeader()->phis()))
    return false;
  const auto* latch = dyn_cast<BranchInst>(loop.getLoopLatch()->getTerminator());
  return latch != nullptr && all_of(latch->successors(), [&](const BasicBlock* next) {
           return next == loop.getHeader() || next->phis().empty();
         });
}

class Narrowing {
 public:
  Narrowing(Loop& loop, ScalarEvolution& evolution, SCEVExpander& expander)
      : loop_(&loop),
        evolution_(&evolution),
        expander_(&expander),
        id_(loop.getCanonicalInductionVariable()) {}

  /// Computes the new bounds in the preheader, and returns whether there are any. Keeps analyses valid.
  bool plan() {
    const SCEV* rounds = evolution_->getExitCount(loop_, loop_->getLoopLatch());
    if (isa<SCEVCouldNotCompute>(rounds) || rounds->getType() != id_->getType()) return false;
    begin_ = ConstantInt::get(id_->getType(), 0);
    end_ = expand(evolution_->getAddExpr(rounds, evolution_->getOne(id_->getType())));
    if (end_ == nullptr) return false;

    for (BasicBlock* block = loop_->getHeader(); block != loop_->getLoopLatch() && !has_effects(*block);) {
      auto* branch = dyn_cast<BranchInst>(block->getTerminator());
      if (branch == nullptr) break;
      const bool skips_if_true = branch->isConditional() && ends_iteration(branch->getSuccessor(0), *loop_);
      if (branch->isConditional()) {
        if (!skips_if_true && !ends_iteration(branch->getSuccessor(1), *loop_)) break;
        require(*branch->getCondition(), !skips_if_true);
      }
      block = branch->getSuccessor(skips_if_true ? 1 : 0);
      if (block->getSinglePredecessor() == nullptr || !loop_->contains(block)) break;
    }
    return !settled_.empty();
  }

  void apply() {
    for (const auto& [test, outcome] : settled_) {
      test->replaceUsesWithIf(ConstantInt::getBool(test->getContext(), outcome),
                              [&](Use& use) { return loop_->contains(cast<Instruction>(use.getUser())); });
    }
    BasicBlock* preheader = loop_->getLoopPreheader();
    BasicBlock* header = loop_->getHeader();
    auto* latch = cast<BranchInst>(loop_->getLoopLatch()->getTerminator());
    if (latch->getSuccessor(0) != header) latch->swapSuccessors();
    IRBuilder<> builder(latch);
    Value* next = id_->getIncomingValueForBlock(latch->getParent());
    latch->setCondition(is_single_ ? builder.getFalse() : builder.CreateICmpULT(next, end_));
    id_->setIncomingValueForBlock(preheader, begin_);

    preheader->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(preheader);
    builder.CreateCondBr(builder.CreateICmpULT(begin_, end_), header, latch->getSuccessor(1));
  }

 private:
  Instruction* place() const { return loop_->getLoopPreheader()->getTerminator(); }

  Value* expand(const SCEV* value) {
    if (!expander_->isSafeToExpandAt(value, place())) return nullptr;
    return expander_->expandCodeFor(value, value->getType(), place());
  }

  /// Notes that only the items for which `test` has this outcome do any work.
  void require(Value& test, bool outcome) {
    Value* left = nullptr;
    Value* right = nullptr;
    CmpPredicate predicate;
    if (isa<Constant>(test)) return;
    if (loop_->isLoopInvariant(&test)) {
      IRBuilder<> builder(place());
      Value* frozen = builder.CreateFreeze(&test);
      require_invariant(*(outcome ? frozen : builder.CreateNot(frozen)));
      settled_.emplace_back(&test, outcome);
    } else if (outcome ? match(&test, m_LogicalAnd(m_Value(left), m_Value(right)))
                       : match(&test, m_LogicalOr(m_Value(left), m_Value(right)))) {
      require(*left, outcome);
      require(*right, outcome);
    } else if (match(&test, m_ICmp(predicate, m_Value(left), m_Value(right))) &&
               left->getType()->isIntegerTy()) {
      const CmpInst::Predicate wanted = outcome ? predicate : ICmpInst::getInverseCmpPredicate(predicate);
      if (bound(wanted, *left, *right) || bound(CmpInst::getSwappedPredicate(wanted), *right, *left)) {
        settled_.emplace_back(&test, outcome);
      }
    }
  }

  void require_invariant(Value& holds) {
    end_ = IRBuilder<>(place()).CreateSelect(&holds, end_, ConstantInt::get(id_->getType(), 0));
  }

  /// The value of `moving` for item 0, if it grows by one with each item and `predicate` sees no wrap in it.
  Value* first_value(Value& moving, CmpInst::Predicate predicate) {
    const auto* counter = dyn_cast<SCEVAddRecExpr>(evolution_->getSCEV(&moving));
    const unsigned bits = moving.getType()->getIntegerBitWidth();
    if (counter == nullptr || counter->getLoop() != loop_ || bits < 16 || bits > 64 ||
        !counter->getStepRecurrence(*evolution_)->isOne()) {
      return nullptr;
    }
    Type* wide = IntegerType::get(moving.getContext(), 2 * bits);
    const SCEV* extended = CmpInst::isSigned(predicate) ? evolution_->getSignExtendExpr(counter, wide)
                                                        : evolution_->getZeroExtendExpr(counter, wide);
    const bool is_exact = predicate == CmpInst::ICMP_EQ || isa<SCEVAddRecExpr>(extended);
    return is_exact ? expand(counter->getStart()) : nullptr;
  }

  /// Tightens the bounds to the items where `moving predicate limit` holds, if it can.
  bool bound(CmpInst::Predicate predicate, Value& moving, Value& limit) {
    if (predicate == CmpInst::ICMP_NE || !loop_->isLoopInvariant(&limit)) return false;
    IRBuilder<> builder(place());
    if (auto* both = dyn_cast<BinaryOperator>(&moving); predicate == CmpInst::ICMP_EQ &&
                                                        match(&limit, m_Zero()) &&
                                                        match(&moving, m_Or(m_Value(), m_Value()))) {
      const unsigned fixed = loop_->isLoopInvariant(both->getOperand(0)) ? 0 : 1;
      if (!loop_->isLoopInvariant(both->getOperand(fixed)) ||
          !bound(predicate, *both->getOperand(1 - fixed), limit)) {
        return false;
      }
      require_invariant(*builder.CreateIsNull(builder.CreateFreeze(both->getOperand(fixed))));
      return true;
    }
    Value* start = first_value(moving, predicate);
    if (start == nullptr) return false;

    Value* first = builder.CreateFreeze(start);
    Value* last = builder.CreateFreeze(&limit);
    Value* at = builder.CreateZExt(builder.CreateSub(last, first), id_->getType());
    Value* past = builder.CreateBinaryIntrinsic(Intrinsic::uadd_sat, at, ConstantInt::get(at->getType(), 1));
    const auto start_at = [&](Value* id) {
      begin_ = builder.CreateBinaryIntrinsic(Intrinsic::umax, begin_, id);
    };
    const auto stop_at = [&](Value* id) { end_ = builder.CreateBinaryIntrinsic(Intrinsic::umin, end_, id); };
    if (predicate == CmpInst::ICMP_EQ) {
      start_at(at);
      stop_at(past);
      is_single_ = true;
      return true;
    }
    // The items below the limit come first; the test picks either them or the rest.
    const bool picks_first = ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate);
    const CmpInst::Predicate below = picks_first ? predicate : CmpInst::getInversePredicate(predicate);
    Value* count =
        builder.CreateSelect(builder.CreateICmp(below, first, last), ICmpInst::isLT(below) ? at : past,
                             ConstantInt::get(at->getType(), 0));
    picks_first ? stop_at(count) : start_at(count);
    return true;
  }

  Loop* loop_;
  ScalarEvolution* evolution_;
  SCEVExpander* expander_;
  PHINode* id_;
  Value* begin_ = nullptr;
  Value* end_ = nullptr;
  bool is_single_ = false;
  /// The tests that have one outcome within the new bounds.
  SmallVector<std::pair<Value*, bool>> settled_;
};

}  // namespace

void narrow_item_loops(Function& function) {
  Optimizer optimizer(*function.getParent());
  ScalarEvolution& evolution = optimizer.analyze<ScalarEvolutionAnalysis>(function);
  SCEVExpander expander(evolution, "bound");
  SmallVector<Narrowing> plans;
  for (Loop* loop : optimizer.analyze<LoopAnalysis>(function).getLoopsInPreorder()) {
    if (!can_narrow(*loop)) continue;
    if (Narrowing narrowing(*loop, evolution, expander); narrowing.plan())
      plans.push_back(std::move(narrowing));
  }
  for (Narrowing& plan : plans) plan.apply();
}

}  // namespace kiln::compiler::cpu
