#include "compiler/derivative/sums.hpp"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include "compiler/derivative/needs.hpp"
#include "compiler/derivative/subgroups.hpp"
#include "compiler/optimize.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/uniformity.hpp"
#include "kiln/detail/abi/folds.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

Value* term_of(Emitter& emit, CallInst& add) {
  return emit.CreateSelect(add.getArgOperand(2), add.getArgOperand(1),
                           nothing(add.getArgOperand(1)->getType()));
}

/// Replaces the addition with one to a variable.
void add_to_variable(CallInst& add, AllocaInst* sum) {
  Emitter emit(add);
  Value* term = term_of(emit, add);
  auto* more = cast<Instruction>(emit.CreateFAdd(emit.get(sum), term));
  more->setHasAllowReassoc(true);
  emit.set(sum, more);
  add.eraseFromParent();
}

Value* is_nonzero(Emitter& emit, Value* number) {
  return emit.CreateFCmpUNE(number, ConstantFP::getZero(number->getType()));
}

/// Whether a copy of the instruction has the same value anywhere, and does no harm.
bool is_movable(Instruction& instruction) {
  if (auto* load = dyn_cast<LoadInst>(&instruction))
    return is_in_arguments(load->getPointerOperand()) && isSafeToSpeculativelyExecute(load);
  return !isa<PHINode>(instruction) && !instruction.mayReadOrWriteMemory() &&
         isSafeToSpeculativelyExecute(&instruction);
}

/// Computes a value anew from those that are `at_hand`.
class Recomputer {
 public:
  explicit Recomputer(function_ref<bool(Instruction&)> at_hand) : at_hand_(at_hand) {}

  bool can(Value* value, int depth = 0) {
    constexpr int max_depth = 24;
    auto* instruction = dyn_cast<Instruction>(value);
    if (instruction == nullptr || at_hand_(*instruction) || possible_.contains(value)) return true;
    return depth < max_depth && is_movable(*instruction) &&
           all_of(
               instruction->operand_values(), [&](Value* operand) { return can(operand, depth + 1); }) &&
           possible_.insert(value).second;
  }

  Value* emit(Emitter& emit, Value* value, DenseMap<Value*, Value*>& copies) const {
    if (!possible_.contains(value)) return value;
    if (Value* known = copies.lookup(value)) return known;
    Instruction* copy = cast<Instruction>(value)->clone();
    for (Use& operand : copy->operands()) operand.set(this->emit(emit, operand, copies));
    return copies[value] = emit.Insert(copy);
  }

  Value* emit(Emitter& emit, Value* value) const {
    DenseMap<Value*, Value*> copies;
    return this->emit(emit, value, copies);
  }

 private:
  function_ref<bool(Instruction&)> at_hand_;
  SmallPtrSet<Value*, 16> possible_;
};

/// Whether the loop does nothing with these shadows but add to them.
bool only_adds(const Loop& loop, const Regions& regions, Memory& memory) {
  return all_of(loop.blocks(), [&](BasicBlock* block) {
    return none_of(*block, [&](Instruction& each) {
      if (!is_shadow_mark(each) || mark_of(each) == Mark::add) return false;
      const Regions others = memory.regions_of(each.getOperand(0));
      return Memory::any_is(others, Region::Kind::indirect) ||
             any_of(others, [&](const Region* other) { return is_contained(regions, other); });
    });
  });
}

void add_for_group(Emitter& emit, Value* address, Value* own, bool on_cpu, bool is_whole) {
  Type* type = own->getType();
  Value* total = nullptr;
  if (on_cpu) {
    Type* bits = emit.getIntNTy(type->getPrimitiveSizeInBits());
    const auto kind = type->isFloatTy() ? detail::FoldType::float32 : detail::FoldType::float64;
    total =
        emit.call(Primitive::group_fold, {emit.CreateZExt(emit.CreateBitCast(own, bits), emit.getInt64Ty()),
                                          emit.getInt32(static_cast<int>(detail::FoldOp::plus)),
                                          emit.getInt32(static_cast<int>(kind))});
    total = emit.CreateBitCast(emit.CreateTrunc(total, bits), type);
  } else {
    total = sum_of_lanes(emit, own, is_whole);
  }
  emit.change_shadow(Mark::add, address, total, emit.CreateIsNull(on_cpu ? emit.local_index() : emit.lane()));
}

}  // namespace

void sum_in_loops(Function& kernel, ArrayRef<detail::OperandFacts> operands) {
  run_passes(*kernel.getParent(), "function(loop-simplify)");
  const LoopInfo loops((DominatorTree(kernel)));
  Memory memory(kernel, operands);
  for (CallInst* add : marks_in(kernel, Mark::add)) {
    Value* address = add->getArgOperand(0);
    const Regions regions = memory.regions_of(address);
    if (Memory::any_is(regions, Region::Kind::indirect)) continue;
    const Loop* outermost = nullptr;
    for (const Loop* loop = loops.getLoopFor(add->getParent()); loop != nullptr;
         loop = loop->getParentLoop()) {
      const auto is_outside = [&](Instruction& each) { return !loop->contains(&each); };
      if (!loop->isLoopSimplifyForm() || !Recomputer(is_outside).can(address) ||
          !only_adds(*loop, regions, memory))
        break;
      outermost = loop;
    }
    if (outermost == nullptr) continue;
    const auto is_outside = [&](Instruction& each) { return !outermost->contains(&each); };
    Recomputer recomputer(is_outside);
    recomputer.can(address);
    Emitter emit(*outermost->getLoopPreheader()->getTerminator());
    emit.SetCurrentDebugLocation(add->getDebugLoc());
    address = recomputer.emit(emit, address);
    AllocaInst* sum = emit.variable(nothing(add->getArgOperand(1)->getType()));
    SmallVector<BasicBlock*> exits;
    outermost->getUniqueExitBlocks(exits);
    for (BasicBlock* exit : exits) {
      emit.move_to(*exit->getFirstInsertionPt());
      Value* total = emit.get(sum);
      emit.change_shadow(Mark::add, address, total, is_nonzero(emit, total));
    }
    add_to_variable(*add, sum);
  }
}

void sum_in_groups(Kernel& kernel, bool on_cpu) {
  Function& entry = kernel.entry();
  if (kernel.group_size == std::array<std::uint32_t, 3>{1, 1, 1} || marks_in(entry, Mark::add).empty())
    return;
  run_passes(*kernel.module, "function(sroa<modify-cfg>,simplifycfg,mergereturn)");
  const Uniformity uniformity(entry);
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  // Blocks are split only once all is known.
  SmallVector<std::pair<Instruction*, Value*>> sums;
  for (CallInst* add : marks_in(entry, Mark::add)) {
    // All items pass `before` and `after`, and some of them the addition in between.
    BasicBlock* before = add->getParent();
    if (!uniformity.can_return(*before)) continue;
    while (uniformity.diverges(*before)) before = dominators.getNode(before)->getIDom()->getBlock();
    const bool is_direct = before == add->getParent();
    BasicBlock* after = is_direct ? before : uniformity.join_of(*before);
    if (after == nullptr || uniformity.diverges(*after) ||
        loops.getLoopFor(before) != loops.getLoopFor(after) ||
        loops.getLoopFor(before) != loops.getLoopFor(add->getParent()) ||
        !dominators.dominates(before, after))
      continue;
    if (!is_direct) {
      const Blocks between = uniformity.controlled_by(*before);
      if (!between.contains(add->getParent()) ||
          any_of(between, [](BasicBlock* each) { return any_of(*each, is_barrier); }))
        continue;
    }
    Instruction* start = is_direct ? add : before->getTerminator();
    const auto is_common = [&](Instruction& each) {
      return !uniformity.varies(each) && dominators.dominates(&each, start);
    };
    // What varies only because of where it stands is the same for all when it is computed elsewhere.
    Recomputer recomputer(is_common);
    SmallPtrSet<Value*, 16> seen;
    const std::function<bool(Value*)> names_item = [&](Value* value) {
      auto* each = dyn_cast<Instruction>(value);
      return each != nullptr && !is_common(*each) && seen.insert(value).second &&
             (primitive_called(*each) == Primitive::local_id || any_of(each->operand_values(), names_item));
    };
    Value* address = add->getArgOperand(0);
    if (!recomputer.can(address) || names_item(address) || isa<AllocaInst>(getUnderlyingObject(address, 0)))
      continue;
    Emitter emit(*start);
    address = recomputer.emit(emit, address);
    AllocaInst* sum = emit.variable(nothing(add->getArgOperand(1)->getType()));
    emit.move_to(is_direct ? *add->getNextNode() : *after->getFirstInsertionPt());
    emit.SetCurrentDebugLocation(add->getDebugLoc());
    sums.emplace_back(cast<Instruction>(emit.get(sum)), address);
    add_to_variable(*add, sum);
  }
  const bool is_whole = kernel.whole_groups && kernel.group_size[0] != 0 && kernel.group_size[0] % 64 == 0;
  for (const auto& [own, address] : sums) {
    Emitter emit(*own->getNextNode());
    emit.SetCurrentDebugLocation(own->getDebugLoc());
    add_for_group(emit, address, own, on_cpu, is_whole);
  }
}

bool is_common_to_row(Value& address, unsigned rank) {
  SmallSetVector<Value*, 16> parts;
  parts.insert(&address);
  for (std::size_t next = 0; next < parts.size(); ++next) {
    auto* part = dyn_cast<Instruction>(parts[next]);
    if (part == nullptr) continue;
    if (mark_of(*part) == Mark::position && cast<ConstantInt>(part->getOperand(0))->equalsInt(rank - 1))
      return false;
    parts.insert_range(part->operand_values());
  }
  return true;
}

}  // namespace kiln::compiler::derivative
