#include "compiler/derivative/products.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/derivative/emitter.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using namespace PatternMatch;

bool needs_guard(const Instruction& each) {
  return mark_of(each) == Mark::product && !match(each.getOperand(0), m_FiniteNonZero()) &&
         !match(each.getOperand(1), m_FiniteNonZero());
}

void lower(Instruction& product, bool is_guarded) {
  Value* a = product.getOperand(0);
  Value* b = product.getOperand(1);
  Value* zero = ConstantFP::getZero(a->getType());
  auto* sum = product.hasOneUse() ? dyn_cast<BinaryOperator>(product.user_back()) : nullptr;
  // A sum that may be reordered is that of a loop, which the vectorizer must still recognize.
  const bool fuses = sum != nullptr && sum->getOpcode() == Instruction::FAdd &&
                     !(is_guarded && sum->hasAllowReassoc()) && sum->getParent() == product.getParent();
  Instruction& whole = fuses ? *sum : product;
  Emitter emit(whole);
  Value* rest = fuses ? sum->getOperand(sum->getOperand(0) == &product ? 1 : 0) : zero;
  Value* result =
      fuses ? emit.CreateIntrinsic(a->getType(), Intrinsic::fmuladd, {a, b, rest}) : emit.CreateFMul(a, b);
  if (is_guarded) {
    Value* first_counts = emit.CreateFCmpUNE(a, zero);
    result = emit.CreateSelect(emit.CreateAnd(first_counts, emit.CreateFCmpUNE(b, zero)), result, rest);
  }
  replace(whole, result);
  if (fuses) product.eraseFromParent();
}

void try_plainly(BasicBlock& block) {
  constexpr std::ptrdiff_t fewest_products = 6;
  if (count_if(block, needs_guard) < fewest_products) return;
  // The last bit of a slope matters little, and an exact reciprocal takes a GPU ten times as long.
  for (Instruction& each : block) {
    if (each.getType()->isFloatTy() && match(&each, m_FDiv(m_FPOne(), m_Value())))
      each.setHasApproxFunc(true);
  }
  // The products, what is computed from them, and the additions to shadows, which must wait for the outcome.
  SmallSetVector<Instruction*, 32> slice;
  SmallVector<Instruction*> adds;
  for (Instruction& each : block) {
    const auto is_in_slice = [&](Value* operand) { return slice.contains(dyn_cast<Instruction>(operand)); };
    const bool follows = !isa<PHINode>(each) && any_of(each.operand_values(), is_in_slice);
    if (mark_of(each) == Mark::add) {
      adds.push_back(&each);
    } else if (each.mayReadOrWriteMemory() ? !slice.empty() && (follows || !isa<LoadInst>(each))
                                           : follows && !is_real(each.getType())) {
      return;
    } else if (follows || needs_guard(each)) {
      slice.insert(&each);
    }
  }
  Emitter emit(*block.getTerminator());
  SmallVector<std::pair<Instruction*, SmallVector<Use*>>> results;
  Value* all = nullptr;
  for (Instruction* each : slice) {
    SmallVector<Use*> outside(make_pointer_range(each->uses()));
    erase_if(outside, [&](const Use* use) { return slice.contains(cast<Instruction>(use->getUser())); });
    if (outside.empty()) continue;
    results.emplace_back(each, outside);
    all = all != nullptr ? emit.CreateFAdd(all, emit.CreateFPCast(each, all->getType())) : each;
  }
  if (all == nullptr) return;
  Instruction* end = block.getTerminator();
  Instruction* again = SplitBlockAndInsertIfThen(emit.CreateFCmpUNO(all, all), end, /*Unreachable=*/false,
                                                 MDBuilder(block.getContext()).createUnlikelyBranchWeights());
  DenseMap<Value*, Instruction*> copies;
  for (Instruction* each : slice) {
    Instruction* copy = copies[each] = each->clone();
    copy->insertBefore(again->getIterator());
    for (Use& operand : copy->operands())
      operand = copies.contains(operand) ? copies[operand] : operand.get();
  }
  for (const auto& [result, uses] : results) {
    PHINode* chosen = PHINode::Create(result->getType(), 2, "", end->getParent()->begin());
    chosen->addIncoming(result, &block);
    chosen->addIncoming(copies[result], again->getParent());
    for (Use* use : uses) use->set(chosen);
  }
  for (Instruction* add : adds) add->moveBefore(end->getIterator());
  slice.remove_if([](const Instruction* each) { return mark_of(*each) != Mark::product; });
  for (Instruction* product : slice) lower(*product, /*is_guarded=*/false);
}

}  // namespace

void lower_products(Function& function) {
  for (CallInst* product : marks_in(function, Mark::product)) lower(*product, needs_guard(*product));
}

void share_reciprocals(Function& function) {
  for (BinaryOperator* reciprocal : instructions_of<BinaryOperator>(function)) {
    Value* divisor = nullptr;
    if (!match(reciprocal, m_FDiv(m_FPOne(), m_Value(divisor))) || isa<Constant>(divisor)) continue;
    for (User* user : to_vector(divisor->users())) {
      auto* quotient = cast<Instruction>(user);
      Value* dividend = nullptr;
      if (quotient->getParent() != reciprocal->getParent() ||
          !match(quotient, m_FDiv(m_Value(dividend), m_Specific(divisor))) || match(dividend, m_FPOne()))
        continue;
      if (quotient->comesBefore(reciprocal)) reciprocal->moveBefore(quotient->getIterator());
      quotient->replaceAllUsesWith(Emitter(*quotient).CreateFMul(dividend, reciprocal));
    }
  }
}

void try_plain_products(Function& function) {
  const LoopInfo loops((DominatorTree(function)));
  for (BasicBlock* block : to_vector(make_pointer_range(function))) {
    if (loops.getLoopFor(block) != nullptr) try_plainly(*block);
  }
}

}  // namespace kiln::compiler::derivative
