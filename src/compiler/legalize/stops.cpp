// Ends failed items without leaving their group waiting at a barrier.
//
// A failed item can neither go on nor work out which barrier comes next. So it raises a flag in local memory
// and skips to a checkpoint: the nearest point that the group is bound to pass together. There all read the
// flag.
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/IteratedDominanceFrontier.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/legalize/passes.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

using Blocks = SmallPtrSet<BasicBlock*, 16>;

/// One side of a conditional branch, beyond which the item can only stop.
struct FailureEdge {
  BranchInst* branch;
  unsigned side;
  BasicBlock* target;
};

bool is_barrier(const Instruction& instruction) {
  return primitive_called(instruction) == Primitive::barrier;
}

/// Gives each barrier a block of its own.
Blocks isolate_barriers(Module& module) {
  Blocks blocks;
  for (CallInst* barrier : calls_to(module, Primitive::barrier)) {
    BasicBlock* block = SplitBlock(barrier->getParent(), barrier);
    SplitBlock(block, barrier->getNextNode());
    blocks.insert(block);
  }
  return blocks;
}

SmallVector<FailureEdge> failure_edges(Function& function, const Blocks& barriers) {
  df_iterator_default_set<BasicBlock*> healthy;
  for (BasicBlock& block : function) {
    if (!barriers.contains(&block) && !isa<ReturnInst>(block.getTerminator())) continue;
    for ([[maybe_unused]] BasicBlock* reached : inverse_depth_first_ext(&block, healthy)) {
    }
  }
  SmallVector<FailureEdge> edges;
  for (BranchInst* branch : instructions_of<BranchInst>(function)) {
    if (branch->isUnconditional() || !healthy.contains(branch->getParent())) continue;
    for (const unsigned side : {0, 1}) {
      BasicBlock* target = branch->getSuccessor(side);
      if (!healthy.contains(target)) edges.push_back({branch, side, target});
    }
  }
  return edges;
}

/// Barriers, the branches that decide whether one is reached, and the ways into and round a loop that has
/// one.
Blocks passed_together(Function& function, const Blocks& barriers, PostDominatorTree& post_dominators) {
  // There the items of a group may well take different branches, and meet only at the barriers.
  if (function.hasFnAttribute(common_barriers_attribute)) return barriers;
  ReverseIDFCalculator frontier(post_dominators);
  frontier.setDefiningBlocks(barriers);
  SmallVector<BasicBlock*> deciders;
  frontier.calculate(deciders);

  Blocks together = barriers;
  together.insert_range(deciders);
  const LoopInfo loops{DominatorTree(function)};
  for (const BasicBlock* barrier : barriers) {
    for (const Loop* loop = loops.getLoopFor(barrier); loop != nullptr; loop = loop->getParentLoop()) {
      together.insert_range(predecessors(loop->getHeader()));
    }
  }
  return together;
}

/// Groups the edges by checkpoint, leaving out those after which no barrier can come.
MapVector<BasicBlock*, SmallVector<FailureEdge>> find_checkpoints(Function& function,
                                                                  const Blocks& barriers) {
  const SmallVector<FailureEdge> edges = failure_edges(function, barriers);
  // The analysis is of a run in which nothing fails.
  for (const FailureEdge& edge : edges) {
    edge.branch->setSuccessor(edge.side, edge.branch->getSuccessor(1 - edge.side));
  }
  PostDominatorTree post_dominators(function);
  const Blocks together = passed_together(function, barriers, post_dominators);

  MapVector<BasicBlock*, SmallVector<FailureEdge>> checkpoints;
  for (const FailureEdge& edge : edges) {
    const DomTreeNode* node = post_dominators.getNode(edge.branch->getSuccessor(edge.side));
    while (node->getBlock() != nullptr && !together.contains(node->getBlock())) node = node->getIDom();
    if (node->getBlock() != nullptr) checkpoints[node->getBlock()].push_back(edge);
    edge.branch->setSuccessor(edge.side, edge.target);
  }
  return checkpoints;
}

/// Gives `edges` their own copy of the code that records the failure.
SmallVector<BasicBlock*> clone_failure_paths(ArrayRef<FailureEdge> edges) {
  ValueToValueMapTy clones;
  df_iterator_default_set<BasicBlock*> seen;
  SmallVector<BasicBlock*> blocks;
  for (const FailureEdge& edge : edges) {
    for (BasicBlock* block : depth_first_ext(edge.target, seen)) {
      blocks.push_back(CloneBasicBlock(block, clones, "", block->getParent()));
      clones[block] = blocks.back();
    }
    edge.branch->setSuccessor(edge.side, cast<BasicBlock>(clones[edge.target]));
  }
  remapInstructionsInBlocks(blocks, clones);
  return blocks;
}

void drop_stale_incoming_values(Function& function) {
  for (PHINode* phi : instructions_of<PHINode>(function)) {
    const Blocks from(from_range, predecessors(phi->getParent()));
    phi->removeIncomingValueIf([&](unsigned i) { return !from.contains(phi->getIncomingBlock(i)); }, false);
  }
}

void skip_to(BasicBlock& checkpoint, BasicBlock& stopping, Value& flag) {
  Instruction* stop = stopping.getTerminator()->getPrevNode();
  if (stop == nullptr || primitive_called(*stop) != Primitive::stop) return;
  stopping.getTerminator()->eraseFromParent();
  stop->eraseFromParent();
  IRBuilder<> builder(&stopping);
  builder.CreateStore(builder.getInt32(1), &flag, /*isVolatile=*/true);
  call_library(builder, "kiln_leave_subgroup", builder.getVoidTy(), {}, Effects::any);
  builder.CreateBr(&checkpoint);
  for (PHINode& phi : checkpoint.phis()) phi.addIncoming(PoisonValue::get(phi.getType()), &stopping);
}

// The second barrier keeps a later failure from reaching only those that are slow to read the flag.
void build_checkpoint(BasicBlock& block, Value& flag) {
  Instruction* first = &*block.getFirstNonPHIIt();
  Function& barrier = declare(*block.getModule(), Primitive::barrier);
  IRBuilder<> builder(first);
  builder.CreateCall(&barrier);
  Value* failed =
      builder.CreateIsNotNull(builder.CreateLoad(builder.getInt32Ty(), &flag, /*isVolatile=*/true));
  builder.CreateCall(&barrier);
  SplitBlockAndInsertIfThen(failed, first->getIterator(), /*Unreachable=*/true);
  if (is_barrier(*first)) first->eraseFromParent();
}

Value& make_flag(Function& function) {
  IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  auto& flag = *new GlobalVariable(*function.getParent(), builder.getInt32Ty(), false,
                                   GlobalValue::ExternalLinkage, nullptr, local_memory_name);
  flag.setAlignment(Align(4));
  builder.CreateStore(builder.getInt32(0), &flag, /*isVolatile=*/true);
  builder.CreateCall(&declare(*function.getParent(), Primitive::barrier));
  return flag;
}

void add_checkpoints(Function& function) {
  const auto checkpoints = find_checkpoints(function, isolate_barriers(*function.getParent()));
  if (checkpoints.empty()) return;
  Value& flag = make_flag(function);
  for (const auto& [checkpoint, edges] : checkpoints) {
    for (BasicBlock* block : clone_failure_paths(edges)) skip_to(*checkpoint, *block, flag);
  }
  drop_stale_incoming_values(function);
  EliminateUnreachableBlocks(function);
  for (const auto& [checkpoint, edges] : checkpoints) build_checkpoint(*checkpoint, flag);
  restore_dominance(function);
}

}  // namespace

void lower_stops(Function& function) {
  Module& module = *function.getParent();
  if (calls_to(module, Primitive::stop).empty()) return;
  if (!calls_to(module, Primitive::barrier).empty()) add_checkpoints(function);
  erase_calls(module, Primitive::stop);
  for (UnreachableInst* end : instructions_of<UnreachableInst>(function)) {
    replace(*end, IRBuilder<>(end).CreateRetVoid());
  }
}

}  // namespace kiln::compiler
