#include "compiler/derivative/retries.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/optimize.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using namespace PatternMatch;

Value* without_casts(Value* value) {
  while (auto* cast = dyn_cast<BitCastInst>(value)) value = cast->getOperand(0);
  return value;
}

/// Matches what a swap stores with what it expects plus a term that is the same for all tries.
struct Sum {
  const Loop& loop;
  Value* term = nullptr;
  bool subtracts = false;

  bool matches(Value* stored, Value* expected, int depth = 0) {
    constexpr int max_depth = 2;
    stored = without_casts(stored);
    expected = without_casts(expected);
    // The first try's sum may be computed ahead of the loop.
    if (auto* sums = dyn_cast<PHINode>(stored)) {
      auto* guesses = dyn_cast<PHINode>(expected);
      return depth < max_depth && guesses != nullptr && guesses->getParent() == sums->getParent() &&
             all_of(
                 sums->blocks(),
                 [&](BasicBlock* from) {
                   return matches(sums->getIncomingValueForBlock(from),
                                  guesses->getIncomingValueForBlock(from), depth + 1);
                 });
    }
    Value* old = nullptr;
    Value* other = nullptr;
    const bool is_difference = match(stored, m_FSub(m_Value(old), m_Value(other)));
    if (!is_difference && !match(stored, m_FAdd(m_Value(old), m_Value(other)))) return false;
    if (!is_difference && without_casts(old) != expected) std::swap(old, other);
    if (without_casts(old) != expected || !loop.isLoopInvariant(other) ||
        !(other->getType()->isFloatTy() || other->getType()->isDoubleTy()) ||
        (term != nullptr && (term != other || subtracts != is_difference)))
      return false;
    term = other;
    subtracts = is_difference;
    return true;
  }
};

/// Whether the loop ends just when `swap` succeeds, and leaves nothing else behind.
bool only_retries(const Loop& loop, AtomicCmpXchgInst& swap) {
  BasicBlock* last = loop.getExitingBlock();
  BasicBlock* on_success = nullptr;
  BasicBlock* on_failure = nullptr;
  if (!loop.isInnermost() || last == nullptr || (last != swap.getParent() && last != loop.getLoopLatch()) ||
      !match(last->getTerminator(), m_Br(m_ExtractValue<1>(m_Specific(&swap)), on_success, on_failure)) ||
      loop.contains(on_success))
    return false;
  return all_of(loop.blocks(), [&](const BasicBlock* block) {
    return all_of(*block, [&](const Instruction& each) {
      return (&each == &swap || !each.mayHaveSideEffects()) &&
             all_of(each.users(), [&](const User* user) { return loop.contains(cast<Instruction>(user)); });
    });
  });
}

}  // namespace

void find_atomic_additions(Function& function) {
  const SmallVector<AtomicCmpXchgInst*> swaps = instructions_of<AtomicCmpXchgInst>(function);
  if (swaps.empty()) return;
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  bool found = false;
  for (AtomicCmpXchgInst* swap : swaps) {
    const Loop* loop = loops.getLoopFor(swap->getParent());
    if (loop == nullptr || swap->isVolatile() || !only_retries(*loop, *swap)) continue;
    Sum sum{*loop};
    if (!sum.matches(swap->getNewValOperand(), swap->getCompareOperand()) ||
        !loop->isLoopInvariant(swap->getPointerOperand()) || !dominators.dominates(sum.term, swap))
      continue;
    IRBuilder<> builder(swap);
    builder.CreateAtomicRMW(AtomicRMWInst::FAdd, swap->getPointerOperand(),
                            sum.subtracts ? builder.CreateFNeg(sum.term) : sum.term, swap->getAlign(),
                            swap->getSuccessOrdering(), swap->getSyncScopeID());
    // With a first try that succeeds, the loop folds away.
    replace(*swap, ConstantStruct::getAnon(
                       {Constant::getNullValue(swap->getCompareOperand()->getType()), builder.getTrue()}));
    found = true;
  }
  if (!found) return;
  clean_up(*function.getParent());
  for (LoadInst* guess : instructions_of<LoadInst>(function)) {
    if (guess->use_empty() && !guess->isVolatile() && guess->getOrdering() == AtomicOrdering::Monotonic)
      guess->eraseFromParent();
  }
}

LoadInst* first_guess_of(AtomicCmpXchgInst& swap) {
  LoadInst* first = nullptr;
  SmallSetVector<Value*, 8> guesses;
  guesses.insert(swap.getCompareOperand());
  for (std::size_t k = 0; k < guesses.size(); ++k) {
    Value* guess = guesses[k];
    if (isa<PHINode, SelectInst, BitCastInst>(guess)) {
      guesses.insert_range(drop_begin(cast<User>(guess)->operand_values(), isa<SelectInst>(guess) ? 1 : 0));
    } else if (isa<LoadInst>(guess) && first == nullptr) {
      first = cast<LoadInst>(guess);
    } else if (!match(guess, m_ExtractValue<0>(m_Specific(&swap)))) {
      return nullptr;
    }
  }
  return first != nullptr && first->isAtomic() ? first : nullptr;
}

}  // namespace kiln::compiler::derivative
