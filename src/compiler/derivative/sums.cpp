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

/// Whether the instruction takes or clears an adjoint in one of the regions.
bool takes_from(Instruction& instruction, const Regions& regions, Memory& memory) {
  if (!is_shadow_mark(instruction) || mark_of(instruction) == Mark::add) return false;
  const Regions others = memory.regions_of(instruction.getOperand(0));
  return Memory::any_is(others, Region::Kind::indirect) || Memory::any_is(regions, Region::Kind::indirect) ||
         any_of(others, [&](const Region* other) { return is_contained(regions, other); });
}

bool only_adds(const Loop& loop, const Regions& regions, Memory& memory) {
  return all_of(loop.blocks(), [&](BasicBlock* block) {
    return none_of(*block, [&](Instruction& each) { return takes_from(each, regions, memory); });
  });
}

/// The same between the barriers round an addition. Otherwise the element may be one item's own for that
/// time, and no other may add to it.
bool only_adds_in_phase(CallInst& add, Memory& memory) {
  const Regions regions = memory.regions_of(add.getArgOperand(0));
  return all_of(std::array{true, false}, [&](bool forward) {
    SmallSetVector<Instruction*, 16> starts;
    starts.insert(&add);
    for (std::size_t next = 0; next < starts.size(); ++next) {
      Instruction* each = starts[next];
      BasicBlock* block = each->getParent();
      for (; each != nullptr && primitive_called(*each) != Primitive::barrier;
           each = forward ? each->getNextNode() : each->getPrevNode()) {
        if (takes_from(*each, regions, memory)) return false;
      }
      if (each != nullptr) continue;
      if (forward) {
        for (BasicBlock* later : successors(block)) starts.insert(&later->front());
      } else {
        for (BasicBlock* earlier : predecessors(block)) starts.insert(&earlier->back());
      }
    }
    return true;
  });
}

/// What each item owes one address.
struct Debt {
  Value* address;
  AllocaInst* own;
};

void settle_on_cpu(Emitter& emit, ArrayRef<Debt> debts) {
  SmallVector<Value*> totals;
  for (const Debt& debt : debts) {
    Type* type = debt.own->getAllocatedType();
    Type* bits = emit.getIntNTy(type->getPrimitiveSizeInBits());
    const auto kind = type->isFloatTy() ? detail::FoldType::float32 : detail::FoldType::float64;
    Value* total = emit.call(
        Primitive::group_fold,
        {emit.CreateZExt(emit.CreateBitCast(emit.get(debt.own), bits), emit.getInt64Ty()),
         emit.getInt32(static_cast<int>(detail::FoldOp::plus)), emit.getInt32(static_cast<int>(kind))});
    totals.push_back(emit.CreateBitCast(emit.CreateTrunc(total, bits), type));
  }
  emit.when(emit.CreateIsNull(emit.local_index()), [&] {
    for (const auto [debt, total] : zip(debts, totals)) emit.change_shadow(Mark::add, debt.address, total);
  });
}

void settle_on_gpu(Emitter& emit, ArrayRef<Debt> debts, bool is_whole, Memory& memory) {
  constexpr std::size_t most_together = 4;
  while (!debts.empty()) {
    const auto is_alike = [&](const Debt& each) {
      return each.own->getAllocatedType() == debts.front().own->getAllocatedType() &&
             memory.regions_of(each.address) == memory.regions_of(debts.front().address);
    };
    const ArrayRef<Debt> some = debts.take_front(most_together).take_while(is_alike);
    debts = debts.drop_front(some.size());
    SmallVector<Value*> numbers;
    for (const Debt& debt : some) numbers.push_back(emit.get(debt.own));
    Value* lane = emit.lane();
    const auto one_by_one = [&] {
      for (const auto [debt, number] : zip(some, numbers)) {
        Value* total = sum_of_lanes(emit, number, is_whole);
        emit.change_shadow(Mark::add, debt.address, total, emit.CreateIsNull(lane));
      }
    };
    const auto together = [&] {
      Value* address = some.front().address;
      for (unsigned k = 1; k < some.size(); ++k)
        address = emit.CreateSelect(emit.CreateICmpEQ(lane, emit.getInt32(k)), some[k].address, address);
      Value* total = sums_of_lanes(emit, numbers);
      emit.change_shadow(Mark::add, address, total, emit.CreateICmpULT(lane, emit.getInt32(some.size())));
    };
    Value* is_wide = is_whole && some.size() > 1 ? emit.CreateICmpUGE(emit.call(Primitive::subgroup_width),
                                                                      emit.getInt32(most_together))
                                                 : emit.getFalse();
    emit.when(is_wide, together, one_by_one);
  }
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

void sum_in_groups(Kernel& kernel, ArrayRef<detail::OperandFacts> operands, bool on_cpu) {
  Function& entry = kernel.entry();
  if (kernel.group_size == std::array<std::uint32_t, 3>{1, 1, 1} || marks_in(entry, Mark::add).empty())
    return;
  run_passes(*kernel.module, "function(sroa<modify-cfg>,simplifycfg,mergereturn)");
  const Uniformity uniformity(entry);
  Memory memory(entry, operands);
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  // Blocks are split only once all is known.
  MapVector<Instruction*, SmallVector<Debt>> debts;
  for (CallInst* add : marks_in(entry, Mark::add)) {
    // All items pass `before` and `after`, and some of them the addition in between.
    BasicBlock* before = add->getParent();
    if (!uniformity.can_return(*before) || !only_adds_in_phase(*add, memory)) continue;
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
    Instruction* place = is_direct ? add : &*after->getFirstInsertionPt();
    while (!place->isTerminator() && !is_barrier(*place)) place = place->getNextNode();
    debts[place].push_back({address, sum});
    add_to_variable(*add, sum);
  }
  const bool is_whole = kernel.whole_groups &&
                        kernel.group_size[0] * kernel.group_size[1] * kernel.group_size[2] != 0 &&
                        kernel.group_size[0] * kernel.group_size[1] * kernel.group_size[2] % 64 == 0;
  for (const auto& [place, all] : debts) {
    Emitter emit(*place);
    on_cpu ? settle_on_cpu(emit, all) : settle_on_gpu(emit, all, is_whole, memory);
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
