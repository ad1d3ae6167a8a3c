#include "compiler/derivative/values.hpp"

#include "compiler/derivative/memory.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

constexpr unsigned most_cost = 40;

bool may_recompute(Instruction& instruction) {
  if (auto* load = dyn_cast<LoadInst>(&instruction)) return is_in_arguments(load->getPointerOperand());
  const auto is_whole = [](const Value* value) { return value->getType()->isIntOrPtrTy(); };
  return is_whole(&instruction) && all_of(instruction.operand_values(), is_whole) &&
         !isa<PHINode, FreezeInst>(instruction) && !instruction.mayReadOrWriteMemory() &&
         !instruction.isIntDivRem();
}

}  // namespace

void Values::enter(BasicBlock* block) {
  emit_.enter(block);
  at_hand_.clear();
}

unsigned Values::cost_of(Value* value) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr || instruction->getParent() == &entry_ || !may_recompute(*instruction)) return 0;
  if (const auto known = costs_.find(value); known != costs_.end()) return known->second;
  unsigned cost = 1;
  for (Value* operand : instruction->operand_values()) cost += cost_of(operand);
  // Later passes must see where an address leads, and which site it is.
  const bool stays_in_sight = value->getType()->isPointerTy();
  return costs_[value] = cost <= most_cost ? cost : stays_in_sight ? most_cost : 0;
}

Instruction* Values::copy(Instruction& instruction) {
  Instruction* made = instruction.clone();
  for (Use& operand : made->operands()) operand.set(of(operand));
  made->insertBefore(emit_.GetInsertPoint());
  return made;
}

Value* Values::of(Value* value) {
  auto* instruction = dyn_cast_or_null<Instruction>(value);
  if (instruction == nullptr || instruction->getParent() == &entry_) return value;
  if (cost_of(value) == 0) return emit_.get(variable_of(*instruction));
  if (Value* known = at_hand_.lookup(value)) return known;
  Instruction* made = copy(*instruction);
  return at_hand_[value] = made;
}

void Values::compute(Instruction& instruction) {
  if (cost_of(&instruction) != 0) return;
  Instruction* made = copy(instruction);
  if (!instruction.getType()->isVoidTy()) emit_.set(variable_of(instruction), made);
}

void Values::set(Instruction& instruction, Value* value) {
  emit_.set(variable_of(instruction), value);
  at_hand_.clear();
}

AllocaInst* Values::variable_of(Instruction& instruction) {
  AllocaInst*& variable = variables_[&instruction];
  return variable = variable != nullptr ? variable : emit_.variable(instruction.getType());
}

AllocaInst* Values::adjoint_of(Value& value) {
  AllocaInst*& variable = adjoints_[&value];
  if (variable == nullptr) variable = Emitter(*entry_.getTerminator()).variable(nothing(value.getType()));
  return variable;
}

Value* Values::take_adjoint(Value& value) {
  Value* adjoint = emit_.get(adjoint_of(value));
  emit_.set(adjoint_of(value), nothing(value.getType()));
  return adjoint;
}

void Values::add_to_adjoint(Value& value, Value* term, bool in_loop) {
  auto* sum = cast<Instruction>(emit_.CreateFAdd(emit_.get(adjoint_of(value)), term));
  sum->setHasAllowReassoc(in_loop);
  emit_.set(adjoint_of(value), sum);
}

}  // namespace kiln::compiler::derivative
