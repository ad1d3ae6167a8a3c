#include "compiler/derivative/activity.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/derivative/reals.hpp"
#include "compiler/derivative/retries.hpp"
#include "compiler/derivative/slopes.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

constexpr StringLiteral remedy =
    "; give the function a rule with kiln::with_derivative, or use kiln::constant";
constexpr StringLiteral through_bits = "a number passes through its bits";

template <class Key>
bool raise(DenseMap<Key, Sources>& map, std::type_identity_t<Key> key, Sources sources) {
  if (sources == 0) return false;
  Sources& known = map[key];
  const bool is_more = (sources & ~known) != 0;
  known |= sources;
  return is_more;
}

/// Whether it calls a function whose body is not there to see.
bool is_opaque_call(const Instruction& instruction) {
  return isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction) && !mark_of(instruction) &&
         !primitive_called(instruction) && instruction.mayReadOrWriteMemory() && !has_slopes(instruction);
}

/// A cast can make C++ take an operand's numbers for integers. Elsewhere its word is taken.
bool is_to_integers(const Instruction& access, const Region& region) {
  if (derivative::is_to_integers(access)) return true;
  const MDNode* tag = access.getMetadata(LLVMContext::MD_tbaa);
  const auto* type =
      tag != nullptr && region.kind != Region::Kind::operand ? dyn_cast<MDNode>(tag->getOperand(1)) : nullptr;
  const auto* name = type != nullptr ? dyn_cast<MDString>(type->getOperand(0)) : nullptr;
  return name != nullptr && isa<LoadInst, StoreInst>(access) && access.getAccessType()->isIntegerTy() &&
         is_contained({"bool", "int", "long", "long long"}, name->getString());
}

std::string describe_operation(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr) return std::string("the operation '") + instruction.getOpcodeName() + "'";
  const Function* callee = call->getCalledFunction();
  return callee != nullptr ? "'" + readable_name(callee->getName()) + "'" : "a call through a pointer";
}

}  // namespace

Value* written_by(Instruction& write) {
  if (isa<StoreInst>(write)) return write.getOperand(0);
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(write) ? write.getOperand(write.getNumOperands() - 1)
                                                      : nullptr;
}

bool is_write(const Instruction& instruction) {
  return isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst, MemIntrinsic>(instruction);
}

Activity::Activity(Function& function, Memory& memory, const Scope* scope) : memory_(memory), scope_(scope) {
  for (BasicBlock* block : ReversePostOrderTraversal(&function)) {
    if (scope == nullptr || scope->blocks.contains(block))
      append_range(instructions_, make_pointer_range(*block));
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (Instruction* instruction : instructions_) changed |= propagate(*instruction);
  }
  find_useful();
  for (Instruction* instruction : instructions_) find_obstacle(*instruction);
}

bool Activity::accumulates(const Instruction& instruction) {
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  return update != nullptr && is_real(update->getType()) &&
         is_contained({AtomicRMWInst::FAdd, AtomicRMWInst::FSub}, update->getOperation());
}

bool Activity::is_active(const Value& value) const {
  return is_real(value.getType()) && sources_of(value) != 0 && useful_.contains(&value);
}

bool Activity::matters(const Region& region) const {
  return region.is_variable() ? useful_variables_.contains(&region) : scope_ == nullptr;
}

bool Activity::has_shadow(Value* address) const {
  return any_of(memory_.regions_of(address), [&](const Region* region) {
    return matters(*region) && (!region->is_variable() || stored_.contains(region));
  });
}

const Obstacle* Activity::obstacle_at(const Instruction& instruction) const {
  const auto* found = obstacles_.find(&instruction);
  return found != obstacles_.end() ? &found->second : nullptr;
}

Sources Activity::obstructed() const {
  Sources sources = 0;
  for (const auto& each : obstacles_) sources |= each.second.sources;
  return sources;
}

bool Activity::is_own(const Value& value, Mark mark) const {
  return scope_ != nullptr && mark_of(value) == mark && cast<User>(value).getOperand(0) == scope_->begin;
}

Sources Activity::held_in(const Regions& regions, const Instruction& read) const {
  const bool is_number = isa<LoadInst>(read) && is_real(read.getType());
  Sources sources = 0;
  for (const Region* region : regions) {
    if (scope_ != nullptr && !region->is_variable()) continue;
    if (!is_to_integers(read, *region)) sources |= region->bit | stored_.lookup(region);
    if (region->is_variable()) sources |= bits_.lookup(region) | (is_number ? 0 : integers_.lookup(region));
  }
  return sources;
}

Sources Activity::sources_from_operands(Instruction& instruction, bool only_bits) const {
  Sources sources = 0;
  for (const Use& operand : instruction.operands()) {
    if (const Sources own = sources_of(*operand); own != 0) {
      if (depends_on(operand) && !(only_bits && is_real(operand->getType()))) sources |= own;
    } else if (operand->getType()->isPointerTy() && !isa<Function>(operand) && is_opaque_call(instruction)) {
      sources |= held_in(memory_.regions_of(operand), instruction);
    }
  }
  return sources;
}

bool Activity::propagate(Instruction& instruction) {
  if (is_own(instruction, Mark::seed)) return raise(sources_, &instruction, detail::source_bit(0));
  const bool changed = is_write(instruction) && propagate_write(instruction);
  if (instruction.getType()->isVoidTy() || instruction.getType()->isPointerTy()) return changed;
  Value* address = address_of(instruction);
  const Sources sources = address != nullptr ? held_in(memory_.regions_of(address), instruction)
                                             : sources_from_operands(instruction, false);
  return raise(sources_, &instruction, sources) || changed;
}

bool Activity::propagate_write(Instruction& write) {
  Value* value = written_by(write);
  auto* copy = dyn_cast<MemTransferInst>(&write);
  if (value == nullptr && copy == nullptr) return false;
  const Sources sources =
      copy != nullptr ? held_in(memory_.regions_of(copy->getRawSource()), write) : sources_of(*value);
  bool changed = false;
  for (const Region* region : memory_.regions_of(address_of(write)))
    changed |= raise(value != nullptr && is_real(value->getType()) ? stored_
                     : is_to_integers(write, *region)              ? integers_
                                                                   : bits_,
                     region, sources);
  return changed;
}

void Activity::find_useful() {
  for (bool changed = true; std::exchange(changed, false);) {
    const auto use = [&](const Value* value) {
      changed |= sources_of(*value) != 0 && useful_.insert(value).second;
    };
    const auto read = [&](Value* address) {
      for (const Region* region : memory_.regions_of(address))
        changed |= useful_variables_.insert(region).second;
    };
    for (Instruction* each : reverse(instructions_)) {
      if (is_own(*each, Mark::tangent)) use(each->getOperand(1));
      if (is_write(*each) && any_of(memory_.regions_of(address_of(*each)),
                                    [&](const Region* region) { return matters(*region); })) {
        // A swap passes no derivative on: it is an obstacle to all that reach it.
        if (const Value* value = written_by(*each); value != nullptr && !isa<AtomicCmpXchgInst>(each))
          use(value);
        if (auto* copy = dyn_cast<MemTransferInst>(each)) read(copy->getRawSource());
      }
      if (!useful_.contains(each)) continue;
      if (Value* address = address_of(*each)) {
        read(address);
        continue;
      }
      for (const Use& operand : each->operands()) {
        if (sources_of(*operand) != 0 && depends_on(operand)) use(operand);
      }
    }
  }
}

void Activity::obstruct(Instruction& instruction, Sources sources, const Twine& cause) {
  if (sources == 0) return;
  Obstacle& obstacle = obstacles_[&instruction];
  obstacle.sources |= sources;
  obstacle.cause = ("there is no derivative where " + cause).str();
}

void Activity::find_obstacle(Instruction& instruction) {
  if (is_write(instruction)) return find_obstacle_in_write(instruction);
  if (is_opaque_call(instruction)) {
    // Whatever else it does with a number, such as printing it, cannot come back.
    const auto is_written = [&](Value* operand) {
      return operand->getType()->isPointerTy() &&
             Memory::any_is(memory_.regions_of(operand), Region::Kind::private_variable);
    };
    if (useful_.contains(&instruction) || any_of(cast<CallBase>(instruction).args(), is_written)) {
      obstruct(instruction, sources_from_operands(instruction, false),
               describe_operation(instruction) + " is called, whose body cannot be seen here" + remedy);
    }
    return;
  }
  if (!is_active(instruction) || is_own(instruction, Mark::seed)) return;
  if (auto* load = dyn_cast<LoadInst>(&instruction)) {
    for (const Region* region : memory_.regions_of(load->getPointerOperand()))
      obstruct(instruction, region->is_variable() ? bits_.lookup(region) : 0, through_bits + remedy);
  } else if (const Sources bits = sources_from_operands(instruction, true); bits != 0) {
    obstruct(instruction, bits, through_bits + remedy);
  } else if (!isa<PHINode>(instruction) && mark_of(instruction) != Mark::shuffle &&
             !has_slopes(instruction)) {
    obstruct(instruction, sources_of(instruction),
             isa<BitCastInst>(instruction) ? through_bits + remedy
                                           : describe_operation(instruction) + " has no rule" + remedy);
  }
}

void Activity::find_obstacle_in_write(Instruction& write) {
  const Regions regions = memory_.regions_of(address_of(write));
  Value* value = written_by(write);
  const Sources own = value != nullptr ? sources_of(*value) : 0;
  if (write.isAtomic() && !accumulates(write)) {
    if (!regions.empty()) {
      // An adjoint cannot go through the tries of a swap again, so it meets the obstacle ahead of them.
      auto* swap = dyn_cast<AtomicCmpXchgInst>(&write);
      Instruction* guess = swap != nullptr && scope_ == nullptr ? first_guess_of(*swap) : nullptr;
      obstruct(
          guess != nullptr ? *guess : write, own | held_in(regions, write),
          "an atomic operation replaces a floating-point number; use kiln::atomic_add or a reduction, or "
          "pass the operand through kiln::constant");
    }
    return;
  }
  if (is_active(write))
    obstruct(write, sources_of(write),
             "the result of an atomic addition is used, which depends on their order");
  if (all_of(regions, std::mem_fn(&Region::is_variable))) return;
  if (auto* copy = dyn_cast<MemTransferInst>(&write)) {
    obstruct(write, held_in(memory_.regions_of(copy->getRawSource()), write),
             "numbers are copied as bytes of no known type; copy them one by one");
  } else if (value != nullptr && !is_real(value->getType())) {
    obstruct(write, own, through_bits + remedy);
  } else if (scope_ != nullptr) {
    obstruct(write, own, "the function of kiln::derivative stores a number outside its own variables");
  }
}

}  // namespace kiln::compiler::derivative
