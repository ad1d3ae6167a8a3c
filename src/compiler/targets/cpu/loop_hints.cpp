// Tags live in loop metadata, which LLVM's passes carry along. No hint forces vectorization, because a forced
// loop may reorder floating-point sums.
#include "compiler/targets/cpu/loop_hints.hpp"

#include <functional>

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/matrix_unit.hpp"
#include "compiler/optimize.hpp"
#include "compiler/primitives.hpp"
#include "compiler/targets/cpu/atomics.hpp"
#include "compiler/uniformity.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

constexpr StringRef items_tag = "kiln.items";
constexpr StringRef rows_tag = "kiln.rows";
constexpr StringRef independent_tag = "kiln.independent";
constexpr StringRef whole_tag = "kiln.whole";
constexpr StringRef parallel_accesses = "llvm.loop.parallel_accesses";
constexpr StringRef no_unrolling = "llvm.loop.unroll.disable";

MDNode* property(LLVMContext& context, StringRef name, Metadata* value = nullptr) {
  SmallVector<Metadata*, 2> operands = {MDString::get(context, name)};
  if (value != nullptr) operands.push_back(value);
  return MDNode::get(context, operands);
}

void change_properties(Loop& loop, ArrayRef<StringRef> removed, ArrayRef<MDNode*> added) {
  loop.setLoopID(
      makePostTransformationMetadata(loop.getHeader()->getContext(), loop.getLoopID(), removed, added));
}

bool has_tag(const Loop& loop, StringRef tag) { return findOptionMDForLoop(&loop, tag) != nullptr; }

void for_each_loop(Function& function, function_ref<void(Loop&)> visit) {
  const LoopInfo loops((DominatorTree(function)));
  for (Loop* loop : loops.getLoopsInPreorder()) visit(*loop);
}

bool has_escaped_alloca(Function& function) {
  return any_of(instructions(function), [](const Instruction& each) {
    return isa<AllocaInst>(each) && PointerMayBeCaptured(&each, /*ReturnCaptures=*/true);
  });
}

bool may_write_alloca(const Instruction& access, bool any_escaped) {
  const Value* address = nullptr;
  if (const auto* store = dyn_cast<StoreInst>(&access)) address = store->getPointerOperand();
  if (const auto* block_write = dyn_cast<MemIntrinsic>(&access)) address = block_write->getRawDest();
  if (address == nullptr) return false;
  SmallVector<const Value*> objects;
  getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
  return any_of(objects, [&](const Value* object) {
    return isa<AllocaInst>(object) || (any_escaped && !isa<GlobalVariable>(object));
  });
}

/// Whether the loop stays scalar, has a constant length, and does little more than count.
bool is_tight(const Loop& loop) {
  const ICmpInst* test = loop.getLatchCmpInst();
  return loop.getNumBlocks() == 1 && loop.getHeader()->size() <= 16 && !loop.isAnnotatedParallel() &&
         test != nullptr && isa<Constant>(test->getOperand(1));
}

/// Whether a mask adds little to an iteration. In a short one it does, and a masked store holds up a later
/// load.
bool has_long_body(const Loop& loop) {
  constexpr std::size_t longest_short = 40;
  std::size_t size = 0;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& step : *block)
      size += isa<CallInst>(step) && !isa<IntrinsicInst>(step) ? longest_short : 1;
  }
  return size > longest_short;
}

/// Whether it has accesses such as those to the fields of structs, which under a mask would be gathered.
bool steps_over_fields(const Loop& loop, ScalarEvolution& evolution) {
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& access : *block) {
      Value* pointer = getLoadStorePointerOperand(&access);
      const auto* address =
          pointer != nullptr ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(pointer)) : nullptr;
      if (address == nullptr || address->getLoop() != &loop) continue;
      const auto* step = dyn_cast<SCEVConstant>(address->getOperand(1));
      if (step != nullptr &&
          step->getAPInt().abs() != access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)))
        return true;
    }
  }
  return false;
}

}  // namespace

void tag_independent_loops(Function& function, bool innermost) {
  LLVMContext& context = function.getContext();
  SmallVector<MDNode*> tags = {property(context, independent_tag)};
  if (innermost) tags.append({property(context, whole_tag), property(context, no_unrolling)});
  const LoopInfo loops((DominatorTree(function)));
  for (CallInst* call : calls_to(*function.getParent(), Primitive::independent_iterations)) {
    Loop* loop = loops.getLoopFor(call->getParent());
    if (loop != nullptr && !has_tag(*loop, independent_tag)) change_properties(*loop, {}, tags);
    call->eraseFromParent();
  }
  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (has_tag(*loop, slots_tag))
      change_properties(
          *loop, {slots_tag},
          {property(context, loop->isInnermost() ? whole_tag : rows_tag), property(context, no_unrolling)});
  }
}

bool is_independent(const Loop& loop) { return has_tag(loop, independent_tag); }

void keep_atomic_loops_rolled(Function& function) {
  const auto has_atomic = [](const BasicBlock* block) {
    return any_of(*block, std::mem_fn(&Instruction::isAtomic));
  };
  for_each_loop(function, [&](Loop& loop) {
    if (loop.isInnermost() && any_of(loop.blocks(), has_atomic)) {
      change_properties(loop, {"llvm.loop.unroll."}, {property(function.getContext(), no_unrolling)});
    }
  });
}

void tag_plain_loop(BranchInst& latch) {
  LLVMContext& context = latch.getContext();
  MDNode* tags[] = {property(context, "llvm.loop.disable_nonforced"),
                    property(context, "llvm.loop.unswitch.nontrivial.disable")};
  latch.setMetadata(LLVMContext::MD_loop, makePostTransformationMetadata(context, nullptr, {}, tags));
}

void tag_item_loop(BranchInst& latch, bool is_innermost) {
  LLVMContext& context = latch.getContext();
  SmallVector<MDNode*> tags = {property(context, whole_tag), property(context, no_unrolling)};
  tags.push_back(property(context, is_innermost ? items_tag : rows_tag));
  if (is_innermost) tags.push_back(property(context, independent_tag));
  latch.setMetadata(LLVMContext::MD_loop, makePostTransformationMetadata(context, nullptr, {}, tags));
}

bool is_item_loop(const Loop& loop) { return has_tag(loop, items_tag); }

void mark_parallel_accesses(Function& function) {
  LLVMContext& context = function.getContext();
  const bool any_escaped = has_escaped_alloca(function);
  for_each_loop(function, [&](Loop& loop) {
    if (!has_tag(loop, independent_tag)) return;
    if (any_of(loop.blocks(), [](BasicBlock* block) { return orders_memory(*block); })) return;
    MDNode* group = MDNode::getDistinct(context, {});
    for (BasicBlock* block : loop.blocks()) {
      for (Instruction& access : *block) {
        if (!access.mayReadOrWriteMemory() || access.isAtomic() || access.isVolatile() ||
            may_write_alloca(access, any_escaped)) {
          continue;
        }
        MDNode* groups = access.getMetadata(LLVMContext::MD_access_group);
        access.setMetadata(LLVMContext::MD_access_group, uniteAccessGroups(groups, group));
      }
    }
    change_properties(loop, {independent_tag}, {property(context, parallel_accesses, group)});
  });
}

void unmark_parallel(Loop& loop) { change_properties(loop, {parallel_accesses}, {}); }

void forget_loops_with_barriers(Function& function) {
  for_each_loop(function, [](Loop& loop) {
    if (any_of(loop.blocks(), [](BasicBlock* block) { return has_barrier(*block); })) loop.setLoopID(nullptr);
  });
}

void prepare_to_vectorize(Function& function, const InstructionSet& set) {
  LLVMContext& context = function.getContext();
  Metadata* yes = ConstantAsMetadata::get(ConstantInt::getTrue(context));
  const auto number = [&](int value) {
    return ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), value));
  };
  Optimizer optimizer(*function.getParent());
  for (Loop* each : optimizer.analyze<LoopAnalysis>(function).getLoopsInPreorder()) {
    Loop& loop = *each;
    if (!has_tag(loop, whole_tag)) continue;
    // A loop over rows is worth unrolling only within a loop of the kernel's own, under the one over groups.
    if (has_tag(loop, rows_tag) && loop.getLoopDepth() <= 2) continue;
    SmallVector<MDNode*> hints;
    if (!has_tag(loop, rows_tag)) {
      // Iterations are independent, so the processor overlaps them by itself, and a row is often too short
      // for a loop that takes four vectors at a time. Only the narrowest vectors gain enough for the longer
      // code.
      if (is_item_loop(loop) || set.vector_bits > 128 || set.is_rare)
        hints.push_back(property(context, "llvm.loop.interleave.count", number(1)));
      // Masking the last vector spares a scalar copy of the loop.
      if (set.has_masks && (is_item_loop(loop) ||
                            (has_long_body(loop) &&
                             !steps_over_fields(loop, optimizer.analyze<ScalarEvolutionAnalysis>(function)))))
        hints.push_back(property(context, "llvm.loop.vectorize.predicate.enable", yes));
    }
    if (is_item_loop(loop) && is_tight(loop))
      hints.push_back(property(context, "llvm.loop.unroll.count", number(8)));
    change_properties(loop, {"kiln.", no_unrolling}, hints);
  }
}

bool has_only_short_vector_loops(Function& function) {
  const LoopInfo loops((DominatorTree(function)));
  return all_of(loops.getLoopsInPreorder(), [](const Loop* loop) {
    if (!loop->isInnermost()) return true;
    const ICmpInst* test = loop->getLatchCmpInst();
    return has_tag(*loop, "llvm.loop.isvectorized") && loop->getNumBlocks() == 1 && !has_long_body(*loop) &&
           test != nullptr && !isa<Constant>(test->getOperand(1));
  });
}

}  // namespace kiln::compiler::cpu
