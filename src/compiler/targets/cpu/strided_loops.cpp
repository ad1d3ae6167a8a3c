// Left to itself, the vectorizer bets that each unknown stride is 1, and leaves the loop scalar for the
// others, which are all that this variant sees. A frozen address hides its stride.
#include "compiler/targets/cpu/strided_loops.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/optimize.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

bool is_candidate(const Loop* loop) { return loop->isInnermost() && loop->isAnnotatedParallel(); }

/// A load or a store whose step is not a constant.
struct Access {
  Instruction* instruction;
  const SCEVAddRecExpr* address;
  /// How many terms its step has: one for each axis that the loop may run along.
  std::size_t axes;
  /// For one that the second version takes to be dense: its first address, and the size of its elements.
  Value* start = nullptr;
  std::uint64_t element_bytes = 0;
};

struct Plan {
  Loop* loop;
  SmallVector<Access> accesses;
  /// Null if there is no second version.
  Value* is_dense = nullptr;
};

std::size_t count_terms(const SCEV* step) {
  if (const auto* product = dyn_cast<SCEVMulExpr>(step);
      product != nullptr && product->getNumOperands() == 2 && isa<SCEVConstant>(product->getOperand(0))) {
    step = product->getOperand(1);
  }
  return isa<SCEVAddExpr>(step)
             ? step->operands().size() - (isa<SCEVConstant>(step->operands().front()) ? 1 : 0)
             : 1;
}

Plan make_plan(Loop& loop, ScalarEvolution& evolution, SCEVExpander& expander) {
  Plan plan{&loop, {}};
  std::size_t most_axes = 0;
  bool has_results = false;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& access : *block) {
      has_results |=
          any_of(access.users(), [&](User* user) { return !loop.contains(cast<Instruction>(user)); });
      Value* pointer = getLoadStorePointerOperand(&access);
      const auto* address =
          pointer != nullptr ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(pointer)) : nullptr;
      if (address == nullptr || address->getLoop() != &loop || !address->isAffine() ||
          isa<SCEVConstant>(address->getOperand(1)))
        continue;
      plan.accesses.push_back({&access, address, count_terms(address->getOperand(1))});
      most_axes = std::max(most_axes, plan.accesses.back().axes);
    }
  }
  if (most_axes < 2 || has_results || !loop.isLoopSimplifyForm() ||
      loop.getExitingBlock() != loop.getLoopLatch() || !loop.getExitBlock()->phis().empty()) {
    return plan;
  }

  Instruction* place = loop.getLoopPreheader()->getTerminator();
  IRBuilder<> builder(place);
  for (Access& access : plan.accesses) {
    const SCEV* first = access.address->getStart();
    const SCEV* step = access.address->getOperand(1);
    // A view with fewer axes stands still along some, so it is often not dense when the others are.
    if (access.axes != most_axes || !expander.isSafeToExpandAt(first, place) ||
        !expander.isSafeToExpandAt(step, place))
      continue;
    const std::uint64_t stored =
        place->getDataLayout().getTypeStoreSize(getLoadStoreType(access.instruction));
    access.element_bytes = std::max(evolution.getConstantMultiple(step).getLimitedValue(4096), stored);
    access.start = expander.expandCodeFor(first, nullptr, place);
    Value* is_dense = builder.CreateICmpEQ(expander.expandCodeFor(step, nullptr, place),
                                           builder.getInt64(access.element_bytes));
    plan.is_dense = plan.is_dense != nullptr ? builder.CreateAnd(plan.is_dense, is_dense) : is_dense;
  }
  if (plan.is_dense != nullptr) plan.is_dense = builder.CreateFreeze(plan.is_dense);
  return plan;
}

Use& address_of(Instruction& access) { return access.getOperandUse(isa<StoreInst>(access) ? 1 : 0); }

void hide_stride(Instruction& access) {
  address_of(access).set(IRBuilder<>(&access).CreateFreeze(address_of(access)));
}

/// The loop itself becomes the dense version, and a copy of it the other.
void add_dense_version(const Plan& plan) {
  const Loop& loop = *plan.loop;
  BasicBlock* header = loop.getHeader();
  BasicBlock* before = loop.getLoopPreheader();
  ValueToValueMapTy map;
  SmallVector<BasicBlock*> copies;
  for (BasicBlock* block : loop.blocks())
    map[block] = copies.emplace_back(CloneBasicBlock(block, map, "", header->getParent()));
  remapInstructionsInBlocks(copies, map);
  before->getTerminator()->eraseFromParent();
  IRBuilder<> builder(before);
  builder.CreateCondBr(plan.is_dense, header, cast<BasicBlock>(map[header]));

  builder.SetInsertPoint(header, header->begin());
  PHINode* round = builder.CreatePHI(builder.getInt64Ty(), 2);
  round->addIncoming(builder.getInt64(0), before);
  builder.SetInsertPoint(loop.getLoopLatch()->getTerminator());
  round->addIncoming(builder.CreateAdd(round, builder.getInt64(1), "", true, true), loop.getLoopLatch());
  for (const Access& access : plan.accesses) {
    hide_stride(*cast<Instruction>(map[access.instruction]));
    if (access.start == nullptr) continue;
    builder.SetInsertPoint(access.instruction);
    address_of(*access.instruction)
        .set(builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), access.element_bytes), access.start,
                               round));
  }
}

/// Whether gathering takes less time than vectors save.
bool has_much_arithmetic(const Loop& loop) {
  constexpr int steps_for_an_access = 6, steps_of_a_function = 24;
  int balance = 0;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& step : *block) {
      if (isa<LoadInst, StoreInst>(step)) {
        balance -= steps_for_an_access;
      } else if (step.getType()->isFloatingPointTy()) {
        const bool is_slow =
            step.getOpcode() == Instruction::FDiv || (isa<CallInst>(step) && !isa<IntrinsicInst>(step));
        balance += is_slow ? steps_of_a_function : 1;
      }
    }
  }
  return balance > 0;
}

}  // namespace

VectorGain prepare_strided_loops(Function& function) {
  Optimizer optimizer(*function.getParent());
  const auto candidates = [&] {
    return filter_to_vector(optimizer.analyze<LoopAnalysis>(function).getLoopsInPreorder(), is_candidate);
  };
  if (candidates().empty()) return VectorGain::none;
  optimizer.run(*function.getParent(),
                "function(loop-mssa(loop-rotate,licm),loop(indvars),instsimplify,simplifycfg,loop-simplify)");

  ScalarEvolution& evolution = optimizer.analyze<ScalarEvolutionAnalysis>(function);
  SCEVExpander expander(evolution, "stride");
  SmallVector<Plan> plans;
  VectorGain gain = VectorGain::none;
  for (Loop* loop : candidates()) {
    if (plans.emplace_back(make_plan(*loop, evolution, expander)).is_dense != nullptr)
      gain = std::max(gain, VectorGain::some);
    if (has_much_arithmetic(*loop)) gain = VectorGain::with_width;
  }
  if (gain == VectorGain::none) return gain;
  for (const Plan& plan : plans) {
    if (plan.is_dense != nullptr) add_dense_version(plan);
    for (const Access& access : plan.accesses) {
      if (access.start == nullptr) hide_stride(*access.instruction);
    }
  }
  return gain;
}

void show_strides(Function& function) {
  for (FreezeInst* frozen : instructions_of<FreezeInst>(function)) {
    const auto is_access = [&](const Use& use) {
      auto& user = *cast<Instruction>(use.getUser());
      return isa<LoadInst, StoreInst>(user) && &use == &address_of(user);
    };
    if (all_of(frozen->uses(), is_access)) replace(*frozen, frozen->getOperand(0));
  }
}

}  // namespace kiln::compiler::cpu
