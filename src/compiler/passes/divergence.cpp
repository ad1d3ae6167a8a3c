#include "compiler/passes/divergence.hpp"

#include <array>

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/exceptions.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"
#include "compiler/uniformity.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr std::array subgroup_operations = {Primitive::subgroup_barrier, Primitive::subgroup_shuffle,
                                            Primitive::subgroup_ballot};

bool is_barrier(const Instruction& instruction) {
  return primitive_called(instruction) == Primitive::barrier;
}

bool is_subgroup_operation(const Instruction& instruction) {
  return is_contained(subgroup_operations, primitive_called(instruction));
}

/// Where the items that take part begin. The spare items of an edge group have gone home before any item
/// notes its position.
Instruction& start_of_work(Function& kernel) {
  const DominatorTree dominators(kernel);
  for (CallInst* noted : calls_to(*kernel.getParent(), Primitive::set_position)) {
    const auto comes_later = [&](const Instruction& each) {
      return !(is_barrier(each) || is_subgroup_operation(each)) || dominators.dominates(noted, &each);
    };
    if (all_of(instructions(kernel), comes_later)) return *noted;
  }
  return *kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
}

/// Sends the items that never reach `start` to a block of their own, which does not return yet, so that
/// `Uniformity` leaves them out.
BasicBlock& divert_spare_items(BasicBlock& start) {
  Function& kernel = *start.getParent();
  BasicBlock& home = *BasicBlock::Create(kernel.getContext(), "spare", &kernel);
  IRBuilder<>(&home).CreateUnreachable();
  const SmallPtrSet<BasicBlock*, 32> working(from_range, depth_first(&start));
  for (BasicBlock& block : kernel) {
    if (working.contains(&block)) continue;
    for (Use& edge : block.getTerminator()->operands()) {
      auto* next = dyn_cast<BasicBlock>(edge);
      if (next == nullptr || next == &start || !working.contains(next)) continue;
      next->removePredecessor(&block, /*KeepOneInputPHIs=*/true);
      edge.set(&home);
    }
  }
  return home;
}

/// Kiln's own headers branch on items' ids around barriers only in ways that keep the group together.
bool is_users(const Instruction& branch) {
  const DILocation* location = branch.getDebugLoc().get();
  return location == nullptr || location->getLine() == 0 || !is_kiln_header(file_of(*location->getScope()));
}

/// The user's branches that items may take differently, with an `operation` on only some of their paths.
SmallVector<Instruction*> branches_around(Function& kernel, const Uniformity& uniformity,
                                          bool (*operation)(const Instruction&)) {
  SmallVector<Instruction*> branches;
  for (BasicBlock& block : kernel) {
    Instruction& branch = *block.getTerminator();
    if (uniformity.varies(branch) && is_users(branch) &&
        any_of(uniformity.controlled_by(block), [&](BasicBlock* each) { return any_of(*each, operation); })) {
      branches.push_back(&branch);
    }
  }
  return branches;
}

void fail_if(Value* condition, Instruction& before, StringRef cause, const DebugLoc& location) {
  IRBuilder<> builder(SplitBlockAndInsertIfThen(condition, before.getIterator(), /*Unreachable=*/true));
  create_failure(builder, cause)->setDebugLoc(location);
}

Value* ballot(Instruction& before, bool vote) {
  IRBuilder<> builder(&before);
  return builder.CreateCall(&declare(*before.getModule(), Primitive::subgroup_ballot), builder.getInt1(vote));
}

/// The subgroup operations that are the first to follow one of `branches`.
SetVector<Instruction*> operations_after(ArrayRef<Instruction*> branches) {
  Blocks reached;
  for (Instruction* branch : branches) reached.insert_range(successors(branch));
  SetVector<Instruction*> operations;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const auto first = find_if(*reached[next], is_subgroup_operation);
    if (first != reached[next]->end()) {
      operations.insert(&*first);
    } else {
      reached.insert_range(successors(reached[next]));
    }
  }
  return operations;
}

/// Calls the roll of the subgroup ahead of each operation that lanes may have missed.
void check_subgroups(Instruction& start, ArrayRef<Instruction*> branches, ReturnInst& end) {
  const SetVector<Instruction*> operations = operations_after(branches);
  Value* everyone = ballot(start, true);
  for (Instruction* operation : operations) {
    Value* present = ballot(*operation, true);
    fail_if(IRBuilder<>(operation).CreateICmpNE(present, everyone), *operation,
            "only some items of a subgroup reached a collective", operation->getDebugLoc());
  }
  // On NVIDIA GPUs a ballot waits for each lane that has not exited, so a lane that waits elsewhere must
  // answer.
  for (CallInst* barrier : calls_to(*start.getModule(), Primitive::barrier)) ballot(*barrier, false);
  ballot(end, false);
}

Value* local_word(Module& module) {
  auto* word = new GlobalVariable(module, ArrayType::get(Type::getInt8Ty(module.getContext()), 4), false,
                                  GlobalValue::ExternalLinkage, nullptr, local_memory_name);
  word->setAlignment(Align(4));
  return word;
}

/// Leads every barrier, and the return, through one block that all items therefore reach. There they compare
/// the numbers of the places that they came from, and go back if those agree.
void check_groups(Instruction& start, ReturnInst& end, const DebugLoc& location) {
  Function& kernel = *start.getFunction();
  Module& module = *kernel.getParent();
  SmallVector<Instruction*> places = {&end};
  append_range(places, calls_to(module, Primitive::barrier));

  Value* posted = local_word(module);
  Value* disputed = local_word(module);
  IRBuilder<> builder(&start);
  builder.CreateStore(builder.getInt32(0), disputed);

  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "meeting", &kernel));
  PHINode* own = builder.CreatePHI(builder.getInt32Ty(), places.size());
  Function& barrier = declare(module, Primitive::barrier);
  builder.CreateStore(own, posted);
  builder.CreateCall(&barrier);
  Value* common = builder.CreateLoad(own->getType(), posted);
  Value* differs = builder.CreateICmpNE(own, common);
  CallInst* second_barrier = builder.CreateCall(&barrier);
  Value* failed = builder.CreateIsNotNull(builder.CreateLoad(own->getType(), disputed));
  SwitchInst* back = builder.CreateSwitch(common, nullptr, places.size());

  for (const auto [number, place] : enumerate(places)) {
    BasicBlock* before = place->getParent();
    BasicBlock* after = SplitBlock(before, place);
    before->getTerminator()->setSuccessor(0, own->getParent());
    own->addIncoming(builder.getInt32(number), before);
    if (place == &end) {
      back->setDefaultDest(after);
    } else {
      back->addCase(builder.getInt32(number), after);
      place->eraseFromParent();
    }
  }
  IRBuilder<>(SplitBlockAndInsertIfThen(differs, second_barrier->getIterator(), /*Unreachable=*/false))
      .CreateStore(builder.getInt32(1), disputed);
  fail_if(failed, *back, "only some items of a group reached a barrier", location);
  restore_dominance(kernel);
  kernel.addFnAttr(common_barriers_attribute);
}

}  // namespace

bool items_cooperate(Module& module) {
  const auto is_called = [&](Primitive primitive) { return !calls_to(module, primitive).empty(); };
  return is_called(Primitive::barrier) || any_of(subgroup_operations, is_called);
}

void merge_barriers(Function& kernel) {
  const SmallVector<ReturnInst*> returns = instructions_of<ReturnInst>(kernel);
  if (returns.size() == 1)
    check_groups(*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca(), *returns.front(), {});
}

bool check_divergence(Function& kernel) {
  const SmallVector<ReturnInst*> returns = instructions_of<ReturnInst>(kernel);
  if (returns.size() != 1) return false;
  Instruction& start = start_of_work(kernel);
  BasicBlock& home = divert_spare_items(*start.getParent());

  const Uniformity uniformity(kernel);
  const SmallVector<Instruction*> around_barriers = branches_around(kernel, uniformity, is_barrier);
  const SmallVector<Instruction*> around_lanes = branches_around(kernel, uniformity, is_subgroup_operation);
  if (around_barriers.empty() && around_lanes.empty()) return false;

  // `start` may be a barrier or the like itself, and so may not last.
  Instruction& anchor = *IRBuilder<>(&start).CreateAssumption(ConstantInt::getTrue(kernel.getContext()));
  if (!around_lanes.empty()) check_subgroups(anchor, around_lanes, *returns.front());
  if (!around_barriers.empty())
    check_groups(anchor, *returns.front(), around_barriers.front()->getDebugLoc());
  anchor.eraseFromParent();
  replace(*home.getTerminator(), IRBuilder<>(&home).CreateRetVoid());
  return true;
}

}  // namespace kiln::compiler
