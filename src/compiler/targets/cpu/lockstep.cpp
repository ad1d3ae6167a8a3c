// The code around such a loop is copied. In the copy, each branch that decides who runs the loop becomes a
// vote: if all items go one way the group does, and otherwise each item carries on alone in the original.
#include "compiler/targets/cpu/lockstep.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/primitives.hpp"
#include "compiler/targets/cpu/strides.hpp"
#include "compiler/uniformity.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

/// The most instructions that are copied.
constexpr std::size_t copy_budget = 600;

struct Plan {
  SmallSetVector<BranchInst*, 8> branches;
  Blocks blocks;
};

/// Adds the branches that control `loop`, unless one of them is likely to split a group.
void plan_loop(Plan& plan, const Loop& loop, const Uniformity& uniformity, Strides& strides) {
  Plan extended = plan;
  for (BasicBlock& block : *loop.getHeader()->getParent()) {
    if (!uniformity.varies(*block.getTerminator())) continue;
    const Blocks controlled = uniformity.controlled_by(block);
    if (!controlled.contains(loop.getHeader())) continue;
    auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (branch == nullptr || !strides.is_monotonic_test(*branch->getCondition())) return;
    extended.branches.insert(branch);
    extended.blocks.insert_range(controlled);
  }
  std::size_t size = 0;
  for (const BasicBlock* block : extended.blocks) {
    if (has_barrier(*block)) return;
    size += block->size();
  }
  if (size <= copy_budget) plan = std::move(extended);
}

Plan make_plan(Function& function) {
  const Uniformity uniformity(function);
  Strides strides(uniformity, 0);
  const LoopInfo loops((DominatorTree(function)));
  Plan plan;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    if (uniformity.diverges(*loop->getHeader()) && strides.favours_items(*loop)) {
      plan_loop(plan, *loop, uniformity, strides);
    }
  }
  return plan;
}

/// Moves every value that passes into, out of or between `blocks` to memory, so that edges can be redrawn.
SmallVector<AllocaInst*> demote_values(const Blocks& blocks) {
  Blocks touched = blocks;
  for (BasicBlock* block : blocks) touched.insert_range(successors(block));
  SmallVector<AllocaInst*> variables;
  for (BasicBlock* block : touched) {
    for (PHINode& phi : make_early_inc_range(block->phis())) variables.push_back(DemotePHIToStack(&phi));
  }
  SmallVector<Instruction*> escaping;
  for (BasicBlock* block : blocks) {
    for (Instruction& value : *block) {
      if (value.isUsedOutsideOfBlock(block)) escaping.push_back(&value);
    }
  }
  for (Instruction* value : escaping) variables.push_back(DemoteRegToStack(*value));
  llvm::erase(variables, nullptr);
  return variables;
}

/// A branch of the copy, while it is a vote.
struct Vote {
  SmallVector<Instruction*> counting;
  SwitchInst* outcome;
  BranchInst* fallback;
};

Vote hold_vote(BranchInst& copy, const BranchInst& original) {
  constexpr unsigned taken = 1;
  constexpr unsigned not_taken = 2;
  Module& module = *copy.getModule();
  Vote vote;
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> builder(
      module.getContext(), ConstantFolder(),
      IRBuilderCallbackInserter([&](Instruction* made) { vote.counting.push_back(made); }));
  builder.SetInsertPoint(&copy);
  Type* type = builder.getInt32Ty();
  auto* ways = new GlobalVariable(module, type, false, GlobalValue::ExternalLinkage, nullptr, "vote");
  Function& barrier = declare(module, Primitive::barrier);

  builder.CreateStore(builder.getInt32(0), ways);
  builder.CreateCall(&barrier);
  Value* way =
      builder.CreateSelect(copy.getCondition(), builder.getInt32(taken), builder.getInt32(not_taken));
  builder.CreateAtomicRMW(AtomicRMWInst::Or, ways, way, {}, AtomicOrdering::Monotonic);
  builder.CreateCall(&barrier);
  Value* result = builder.CreateLoad(type, ways);
  builder.CreateCall(&barrier);

  BasicBlock* apart = BasicBlock::Create(module.getContext(), "apart", copy.getFunction());
  vote.fallback = IRBuilder<>(apart).CreateCondBr(copy.getCondition(), original.getSuccessor(0),
                                                  original.getSuccessor(1));
  vote.outcome = builder.CreateSwitch(result, apart);
  vote.outcome->addCase(builder.getInt32(taken), copy.getSuccessor(0));
  vote.outcome->addCase(builder.getInt32(not_taken), copy.getSuccessor(1));
  copy.eraseFromParent();
  return vote;
}

/// Goes back to a plain branch.
void cancel(const Vote& vote) {
  IRBuilder<>(vote.outcome)
      .CreateCondBr(vote.fallback->getCondition(), vote.outcome->getSuccessor(1),
                    vote.outcome->getSuccessor(2));
  for (Instruction* step : reverse(vote.counting)) step->eraseFromParent();
  DeleteDeadBlock(vote.fallback->getParent());
}

/// Copies the plan's blocks, and sends whoever would enter them to the copy.
SmallVector<Vote> copy_with_votes(const Plan& plan, Function& function) {
  ValueToValueMapTy map;
  SmallVector<BasicBlock*> copies;
  for (BasicBlock* block : plan.blocks)
    map[block] = copies.emplace_back(CloneBasicBlock(block, map, "", &function));
  remapInstructionsInBlocks(copies, map);
  for (BasicBlock* block : plan.blocks) {
    block->replaceUsesWithIf(map[block], [&](Use& edge) {
      return !plan.blocks.contains(cast<Instruction>(edge.getUser())->getParent());
    });
  }
  SmallVector<Vote> votes;
  for (BranchInst* branch : plan.branches)
    votes.push_back(hold_vote(*cast<BranchInst>(map[branch]), *branch));
  return votes;
}

/// The operand by which `next` steps `counter` on, if it is the same in every round and for every item.
Value* uniform_step(const PHINode& counter, Value& next, const Loop& loop, const Uniformity& uniformity) {
  auto* step = dyn_cast<Instruction>(&next);
  if (step == nullptr || (!isa<GetElementPtrInst>(step) && step->getOpcode() != Instruction::Add) ||
      step->getNumOperands() != 2 || !is_contained(step->operand_values(), &counter)) {
    return nullptr;
  }
  Value* amount = step->getOperand(step->getOperand(0) == &counter ? 1 : 0);
  return loop.isLoopInvariant(amount) && !uniformity.varies(*amount) ? amount : nullptr;
}

void share_counter(PHINode& counter, BasicBlock* entering, BasicBlock* latch, Value& amount) {
  auto* next = cast<Instruction>(counter.getIncomingValueForBlock(latch));
  Value* start = counter.getIncomingValueForBlock(entering);
  IRBuilder<> builder(&counter);
  const bool is_address = isa<GetElementPtrInst>(next);
  Type* type = is_address ? builder.getInt64Ty() : counter.getType();
  PHINode* offset = builder.CreatePHI(type, 2, "offset");
  offset->addIncoming(ConstantInt::get(type, 0), entering);
  builder.SetInsertPoint(latch->getTerminator());
  offset->addIncoming(builder.CreateAdd(offset, builder.CreateSExtOrTrunc(&amount, type)), latch);
  builder.SetInsertPoint(counter.getParent()->getFirstInsertionPt());
  counter.replaceAllUsesWith(
      is_address ? builder.CreateGEP(cast<GetElementPtrInst>(next)->getSourceElementType(), start, offset)
                 : builder.CreateAdd(start, offset));
  counter.eraseFromParent();
}

}  // namespace

void add_lockstep_paths(Function& function) {
  Plan plan = make_plan(function);
  if (plan.branches.empty()) return;
  for (BranchInst* branch : plan.branches) {
    if (!plan.blocks.contains(branch->getParent()))
      plan.blocks.insert(branch->getParent()->splitBasicBlock(branch));
  }
  const SmallVector<AllocaInst*> variables = demote_values(plan.blocks);
  const SmallVector<Vote> votes = copy_with_votes(plan, function);
  EliminateUnreachableBlocks(function);
  DominatorTree dominators(function);
  PromoteMemToReg(variables, dominators);

  // Some branches varied only because of those around them.
  const Uniformity uniformity(function);
  SmallVector<const Vote*> needless;
  for (const Vote& vote : votes) {
    if (!uniformity.varies(*vote.fallback->getCondition())) needless.push_back(&vote);
  }
  for (const Vote* vote : needless) cancel(*vote);
  EliminateUnreachableBlocks(function);
}

void share_counters(Function& function) {
  const Uniformity uniformity(function);
  const LoopInfo loops((DominatorTree(function)));
  SmallVector<std::tuple<PHINode*, BasicBlock*, BasicBlock*, Value*>> counters;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    BasicBlock* entering = nullptr;
    BasicBlock* latch = nullptr;
    if (uniformity.diverges(*loop->getHeader()) || !loop->getIncomingAndBackEdge(entering, latch)) continue;
    for (PHINode& counter : loop->getHeader()->phis()) {
      Value* amount = uniform_step(counter, *counter.getIncomingValueForBlock(latch), *loop, uniformity);
      if (amount != nullptr && uniformity.varies(counter))
        counters.emplace_back(&counter, entering, latch, amount);
    }
  }
  for (const auto& [counter, entering, latch, amount] : counters)
    share_counter(*counter, entering, latch, *amount);
}

}  // namespace kiln::compiler::cpu
