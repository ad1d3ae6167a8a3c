#include "compiler/derivative/forward.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/derivative/shadows.hpp"
#include "compiler/derivative/slopes.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

class Tangents {
 public:
  /// A scope has no `layout`.
  Tangents(Memory& memory, const Activity& activity, const Scope* scope,
           const detail::DerivativeLayout* layout)
      : memory_(memory), activity_(activity), scope_(scope), layout_(layout) {}

  void add_to(Function& function) {
    SmallVector<Instruction*, 0> order;
    for (BasicBlock* block : ReversePostOrderTraversal(&function)) {
      if (scope_ == nullptr || scope_->blocks.contains(block))
        append_range(order, make_pointer_range(*block));
    }
    for (Instruction* instruction : order) visit(*instruction);
    for (PHINode* phi : phis_) {
      for (const auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
        cast<PHINode>(tangents_[phi])->addIncoming(tangent_or_zero(value), block);
    }
    for (Instruction* instruction : order) {
      if (is_own(*instruction, Mark::tangent))
        replace(*instruction, tangent_or_zero(instruction->getOperand(1)));
    }
  }

 private:
  bool is_own(const Instruction& instruction, Mark mark) const {
    return scope_ != nullptr && mark_of(instruction) == mark && instruction.getOperand(0) == scope_->begin;
  }

  Value* tangent_or_zero(Value* value) const {
    Value* tangent = tangents_.lookup(value);
    return tangent != nullptr ? tangent : ConstantFP::getZero(value->getType());
  }

  void visit(Instruction& instruction) {
    const Obstacle* obstacle = activity_.obstacle_at(instruction);
    if (obstacle != nullptr) {
      Emitter emit(instruction);
      refuse_at(emit, *obstacle, layout_);
    }
    if (is_write(instruction)) {
      if (activity_.has_shadow(address_of(instruction))) visit_write(instruction);
    } else if (activity_.is_active(instruction)) {
      Value* tangent = tangent_of(instruction);
      tangents_[&instruction] = tangent;
    }
  }

  Value* tangent_of(Instruction& instruction) {
    Type* type = instruction.getType();
    if (is_own(instruction, Mark::seed)) return instruction.getOperand(2);
    if (auto* phi = dyn_cast<PHINode>(&instruction)) {
      phis_.push_back(phi);
      return PHINode::Create(type, phi->getNumIncomingValues(), "", phi->getIterator());
    }
    if (isa<LoadInst>(instruction)) return Emitter(instruction).get_shadow(address_of(instruction), type);
    if (mark_of(instruction) == Mark::shuffle) {
      return Emitter(instruction)
          .mark(Mark::shuffle, type, {tangent_or_zero(instruction.getOperand(0)), instruction.getOperand(1)});
    }
    if (!has_slopes(instruction)) return nullptr;
    Emitter emit(Emitter::after(instruction));
    emit.SetCurrentDebugLocation(instruction.getDebugLoc());
    if (auto* select = dyn_cast<SelectInst>(&instruction)) {
      return emit.CreateSelect(select->getCondition(), tangent_or_zero(select->getTrueValue()),
                               tangent_or_zero(select->getFalseValue()));
    }
    Value* sum = nullptr;
    for (const Term& term :
         make_terms(instruction, [&](const Value& each) { return tangents_.lookup(&each); })) {
      if (Value* part = scaled(emit, tangents_.lookup(term.operand), term.slope, term.condition, type))
        sum = sum != nullptr ? emit.CreateFAdd(sum, part) : part;
    }
    return sum;
  }

  void visit_write(Instruction& write) {
    Emitter emit(write);
    Value* address = address_of(write);
    Value* value = written_by(write);
    if (value != nullptr && activity_.is_active(*value))
      require_shadow(emit, memory_, activity_, write, layout_, address);
    if (Activity::accumulates(write)) {
      Value* tangent = tangents_.lookup(value);
      if (tangent == nullptr) return;
      const bool subtracts = cast<AtomicRMWInst>(write).getOperation() == AtomicRMWInst::FSub;
      emit.change_shadow(Mark::add, address, subtracts ? emit.CreateFNeg(tangent) : tangent);
    } else if (write.isAtomic()) {
      return;
    } else if (value != nullptr && is_real(value->getType())) {
      emit.change_shadow(Mark::set, address, tangent_or_zero(value));
    } else {
      emit.change_shadow(Mark::clear, address, bytes_written(emit, write));
    }
  }

  Memory& memory_;
  const Activity& activity_;
  const Scope* scope_;
  const detail::DerivativeLayout* layout_;
  /// Null stands for zero.
  DenseMap<const Value*, Value*> tangents_;
  SmallVector<PHINode*> phis_;
};

}  // namespace

void add_tangents(Function& kernel, ArrayRef<detail::OperandFacts> operands,
                  const detail::DerivativeLayout& layout) {
  Memory memory(kernel, operands);
  Tangents(memory, Activity(kernel, memory), nullptr, &layout).add_to(kernel);
}

void add_tangents(Function& function, const Scope& scope) {
  Memory memory(function);
  Tangents(memory, Activity(function, memory, &scope), &scope, nullptr).add_to(function);
  lower_private_shadows(function, {}, scope.begin);
  for (User* user : to_vector(scope.begin->users())) {
    auto& mark = *cast<Instruction>(user);
    replace(mark, mark_of(mark) == Mark::seed ? mark.getOperand(1) : nullptr);
  }
  scope.begin->eraseFromParent();
}

}  // namespace kiln::compiler::derivative
