// `for (k = 0; k < n; ++k)` becomes `for (base = 0; base < n; base += lanes) if (base + local < n)`. Every
// item runs the rest of the kernel too, so that has to be free of effects.
#include "compiler/targets/cpu/lanes.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/primitives.hpp"
#include "compiler/targets/cpu/loop_hints.hpp"
#include "compiler/targets/cpu/strides.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;
using namespace PatternMatch;

/// The `n` of a loop that counts from 0 up to it and carries nothing else, within itself or out.
Value* plain_count(const Loop& loop) {
  PHINode* counter = loop.getCanonicalInductionVariable();
  BasicBlock* header = loop.getHeader();
  if (counter == nullptr || !counter->getType()->isIntegerTy(64) || !hasSingleElement(header->phis()))
    return nullptr;
  BasicBlock* latch = loop.getLoopLatch();
  if (latch == nullptr || loop.getExitingBlock() != latch) return nullptr;
  const auto is_inside = [&](const User* user) { return loop.contains(cast<Instruction>(user)); };
  for (const BasicBlock* block : loop.blocks()) {
    if (any_of(*block, [&](const Instruction& each) { return !all_of(each.users(), is_inside); }))
      return nullptr;
  }
  Value* next = counter->getIncomingValueForBlock(latch);
  Value* count = nullptr;
  const auto goes_on = m_SpecificICmp(ICmpInst::ICMP_SLT, m_Specific(next), m_Value(count));
  const bool counts = match(latch->getTerminator(), m_Br(goes_on, m_SpecificBB(header), m_BasicBlock()));
  return counts && loop.isLoopInvariant(count) ? count : nullptr;
}

/// Allocas count too: each item would have its own.
bool has_effects_outside(Function& function, const Loop& loop) {
  return any_of(instructions(function), [&](const Instruction& each) {
    return !loop.contains(&each) && (each.mayHaveSideEffects() || isa<AllocaInst>(each));
  });
}

bool has_loop_to_swap(Function& function, const Loop& outer) {
  const Uniformity uniformity(function);
  Strides strides(uniformity, 0);
  return any_of(outer.getLoopsInPreorder(), [&](const Loop* loop) {
    return !uniformity.diverges(*loop->getHeader()) && strides.favours_items(*loop);
  });
}

/// `iteration` is the loop's counter plus the item's id.
void step_by_lanes(const Loop& loop, PHINode& counter, Instruction& iteration, Value& count) {
  BasicBlock* header = loop.getHeader();
  BasicBlock* latch = loop.getLoopLatch();
  auto* branch = cast<BranchInst>(latch->getTerminator());
  BasicBlock* step = latch->splitBasicBlock(branch);
  IRBuilder<> builder(branch);
  Value* next = builder.CreateAdd(&counter, builder.getInt64(lane_count), "", true, true);
  counter.setIncomingValueForBlock(step, next);
  branch->setCondition(builder.CreateICmpSLT(next, &count));
  branch->setMetadata(LLVMContext::MD_loop, nullptr);

  BasicBlock* body = header->splitBasicBlock(iteration.getNextNode());
  header->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(header);
  // The loop is entered before its count is tested.
  Value* end = builder.CreateBinaryIntrinsic(Intrinsic::smax, &count, builder.getInt64(1));
  builder.CreateCondBr(builder.CreateICmpSLT(&iteration, end), body, step);

  // What the rest of the kernel reads comes before or after all iterations.
  Function& barrier = declare(*header->getModule(), Primitive::barrier);
  IRBuilder<>(&*header->getFirstInsertionPt()).CreateCall(&barrier);
  IRBuilder<>(&step->front()).CreateCall(&barrier);
}

}  // namespace

bool spread_over_lanes(Function& function) {
  const LoopInfo loops((DominatorTree(function)));
  const SmallVector<Loop*, 4> nest = loops.getLoopsInPreorder();
  const auto* found = find_if(nest, [](const Loop* loop) { return is_independent(*loop); });
  if (found == nest.end() || (*found)->isInnermost()) return false;
  const Loop& loop = **found;
  Value* count = plain_count(loop);
  if (count == nullptr || has_effects_outside(function, loop)) return false;

  PHINode& counter = *loop.getCanonicalInductionVariable();
  // The body may use the next count as well, so the loop gets one of its own.
  auto* latch_test =
      cast<Instruction>(cast<BranchInst>(loop.getLoopLatch()->getTerminator())->getCondition());
  if (!latch_test->hasOneUse()) return false;
  Value* next =
      IRBuilder<>(latch_test).CreateAdd(&counter, ConstantInt::get(counter.getType(), 1), "", true, true);
  latch_test->setOperand(0, next);
  counter.setIncomingValueForBlock(loop.getLoopLatch(), next);

  IRBuilder<> builder(&*loop.getHeader()->getFirstInsertionPt());
  CallInst* id =
      builder.CreateCall(&declare(*function.getParent(), Primitive::local_id), builder.getInt32(0));
  auto* iteration = cast<Instruction>(
      builder.CreateAdd(&counter, builder.CreateZExt(id, counter.getType()), "", true, true));
  counter.replaceUsesWithIf(iteration,
                            [&](Use& use) { return use.getUser() != iteration && use.getUser() != next; });
  if (!has_loop_to_swap(function, loop)) {
    id->replaceAllUsesWith(builder.getInt32(0));
    id->eraseFromParent();
    return false;
  }
  step_by_lanes(loop, counter, *iteration, *count);
  return true;
}

}  // namespace kiln::compiler::cpu
