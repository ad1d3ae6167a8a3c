#include "compiler/derivative/checkpoints.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

constexpr std::uint64_t fewest_slots = 16, most_slots = 64, usual_bytes = 2048;

/// Not every target has arrays of single bits.
Type* slot_type(Type* type) { return type->isIntegerTy(1) ? Type::getInt8Ty(type->getContext()) : type; }

}  // namespace

Checkpoints::Checkpoints(Emitter& emit, AllocaInst* iteration, ArrayRef<AllocaInst*> state,
                         unsigned most_iterations)
    : emit_(emit),
      iteration_(iteration),
      top_(emit.variable(emit.getInt64Ty())),
      due_(emit.variable(emit.getInt64Ty())) {
  slots_.emplace_back(iteration, nullptr);
  std::uint64_t bytes = sizeof(std::int64_t);
  for (AllocaInst* variable : state) {
    slots_.emplace_back(variable, nullptr);
    bytes += *variable->getAllocationSize(emit.module().getDataLayout());
  }
  capacity_ = std::clamp(usual_bytes / bytes, fewest_slots, most_slots);
  keeps_all_ = most_iterations != 0 && most_iterations <= capacity_;
  if (keeps_all_) capacity_ = most_iterations;
  for (auto& [variable, slots] : slots_)
    slots = emit.variable(ArrayType::get(slot_type(variable->getAllocatedType()), capacity_));
}

void Checkpoints::start() {
  emit_.set(top_, emit_.getInt64(0));
  emit_.set(iteration_, emit_.getInt64(0));
  keep();
}

void Checkpoints::keep() {
  for (const auto& [variable, slots] : slots_) {
    Value* value = emit_.get(variable);
    if (value->getType()->isIntegerTy(1)) value = emit_.CreateZExt(value, emit_.getInt8Ty());
    emit_.CreateStore(value, emit_.element(slots, emit_.get(top_)));
  }
}

void Checkpoints::restore(Value* target) {
  Value* top = emit_.get(top_);
  Value* latest =
      keeps_all_ ? top : emit_.CreateLoad(top->getType(), emit_.element(slots_.front().second, top));
  top = emit_.CreateSub(top, emit_.CreateZExt(emit_.CreateICmpSGT(latest, target), top->getType()));
  emit_.set(top_, top);
  for (const auto& [variable, slots] : slots_) {
    Type* type = variable->getAllocatedType();
    Value* value = emit_.CreateLoad(slot_type(type), emit_.element(slots, top));
    emit_.set(variable, type->isIntegerTy(1) ? emit_.CreateIsNotNull(value) : value);
  }
  if (keeps_all_) return emit_.set(iteration_, top);
  plan(target);
}

void Checkpoints::plan(Value* target) {
  Value* left = emit_.CreateNSWSub(target, emit_.get(iteration_));
  Value* free = emit_.CreateNSWSub(emit_.getInt64(capacity_ - 1), emit_.get(top_));
  emit_.set(due_, emit_.plus(emit_.get(iteration_), 1));
  emit_.when(emit_.CreateICmpSGT(left, free), [&] {
    // The gaps shrink as the slots run out, so that each stretch has about as many as its length calls for.
    Value* gap = emit_.CreateUDiv(emit_.CreateShl(left, 2), emit_.greater(free, emit_.getInt64(8)));
    Value* due = emit_.CreateAdd(emit_.get(iteration_), emit_.greater(gap, emit_.getInt64(1)));
    emit_.set(due_, emit_.CreateSelect(emit_.CreateIsNull(free), emit_.getInt64(-1), due));
  });
}

void Checkpoints::keep_if_due(Value* target) {
  emit_.when(keeps_all_ ? emit_.getTrue() : emit_.CreateICmpEQ(emit_.get(iteration_), emit_.get(due_)), [&] {
    emit_.set(top_, emit_.plus(emit_.get(top_), 1));
    keep();
    if (!keeps_all_) plan(target);
  });
}

}  // namespace kiln::compiler::derivative
