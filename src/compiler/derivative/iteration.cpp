#include "compiler/derivative/iteration.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/derivative/emitter.hpp"
#include "compiler/optimize.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

/// The calls that note the position of some iteration, one for each axis.
SmallVector<CallInst*> first_notes(Function& kernel) {
  SmallVector<CallInst*> notes;
  for (BasicBlock* block : ReversePostOrderTraversal(&kernel)) {
    for (Instruction& each : *block) {
      if (primitive_called(each) != Primitive::set_position) continue;
      const auto* axis = dyn_cast<ConstantInt>(each.getOperand(0));
      if (axis == nullptr || axis->getZExtValue() != notes.size()) return {};
      notes.push_back(cast<CallInst>(&each));
    }
    if (!notes.empty()) break;
  }
  return notes;
}

/// Ends the kernel where a loop round the iteration would go on. What such a loop carries seems to depend on
/// the item from then on, so that it is noticed if the iteration uses it.
void cut_loops(BasicBlock& start) {
  Function& kernel = *start.getParent();
  const LoopInfo loops((DominatorTree(kernel)));
  BasicBlock* end = BasicBlock::Create(kernel.getContext(), "", &kernel);
  ReturnInst::Create(kernel.getContext(), end);
  for (Loop* loop = loops.getLoopFor(&start); loop != nullptr; loop = loop->getParentLoop()) {
    BasicBlock* header = loop->getHeader();
    Emitter emit(*header->getFirstInsertionPt());
    for (PHINode& phi : make_early_inc_range(header->phis())) {
      AllocaInst* unknown = emit.variable(phi.getType());
      Value* item = emit.call(Primitive::local_id, emit.getInt32(0));
      replace(phi, emit.CreateLoad(phi.getType(), emit.CreatePtrAdd(unknown, item)));
    }
    for (BasicBlock* block : loop->blocks()) block->getTerminator()->replaceSuccessorWith(header, end);
  }
}

/// Makes every item reach `start`.
void lead_to(BasicBlock& start) {
  df_iterator_default_set<BasicBlock*> leading;
  for (BasicBlock* block : inverse_depth_first_ext(&start, leading)) static_cast<void>(block);
  for (BasicBlock& block : *start.getParent()) {
    const auto leads = [&](BasicBlock* next) { return leading.contains(next); };
    if (&block != &start && leads(&block) && count_if(successors(&block), leads) == 1)
      force_branch(block, **find_if(successors(&block), leads));
  }
}

bool knows_its_group(Function& kernel) {
  using enum Primitive;
  return any_of(kernel.getParent()->globals(),
                [](const GlobalVariable& each) { return is_local_memory(each) && each.isConstantUsed(); }) ||
         any_of(instructions(kernel), [](const Instruction& each) {
           const auto* call = dyn_cast<CallInst>(&each);
           const std::optional<Primitive> primitive = primitive_called(each);
           return primitive &&
                  (call->isConvergent() ||
                   is_contained({local_id, local_size, group_id, subgroup_width, dynamic_local}, *primitive));
         });
}

}  // namespace

void force_branch(BasicBlock& block, BasicBlock& next) {
  bool is_kept = false;
  for (BasicBlock* each : successors(&block)) {
    if (each != &next || std::exchange(is_kept, true))
      each->removePredecessor(&block, /*KeepOneInputPHIs=*/true);
  }
  Emitter(*block.getTerminator()).jump(&next);
}

unsigned cut_out_iteration(Function& kernel) {
  const SmallVector<CallInst*> notes = first_notes(kernel);
  if (notes.empty()) return 0;
  BasicBlock& start = *notes.front()->getParent();
  Emitter emit(Emitter::start_of(kernel));
  for (CallInst* note : notes) {
    if (auto* index = dyn_cast<Instruction>(note->getArgOperand(1)))
      index->replaceAllUsesWith(emit.mark(Mark::position, index->getType(), note->getArgOperand(0)));
  }
  cut_loops(start);
  lead_to(start);
  removeUnreachableBlocks(kernel);
  Module& module = *kernel.getParent();
  erase_calls(module, Primitive::set_position);
  const LoopInfo loops((DominatorTree(kernel)));
  for (CallInst* hint : calls_to(module, Primitive::independent_iterations)) {
    if (loops.getLoopFor(hint->getParent()) == nullptr) hint->eraseFromParent();
  }
  run_passes(module, "function(adce,simplifycfg,sroa<modify-cfg>,adce),globaldce");
  return knows_its_group(kernel) ? 0 : notes.size();
}

}  // namespace kiln::compiler::derivative
