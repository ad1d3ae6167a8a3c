#include "compiler/derivative/undo_log.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/derivative/shadows.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

/// Addresses, with their signs, have no more than the other 54 bits.
constexpr unsigned kind_bits = 10;
constexpr std::uint64_t entry_bytes = 16;

/// 0 if that is not constant.
std::uint64_t length_of(Instruction& write) {
  Emitter emit(write);
  const auto* length = dyn_cast<ConstantInt>(bytes_written(emit, write));
  return length != nullptr ? length->getZExtValue() : 0;
}

std::uint64_t unit_of(Instruction& write) {
  const auto* block = dyn_cast<MemIntrinsic>(&write);
  const Align alignment =
      block != nullptr ? block->getDestAlign().valueOrOne() : getLoadStoreAlignment(&write);
  return commonAlignment(std::min(alignment, Align(8)), std::max<std::uint64_t>(length_of(write), 1)).value();
}

}  // namespace

UndoLog::UndoLog(Function& kernel, Memory& memory, Needs& needs, const LoopInfo& loops,
                 std::uint64_t stack_bytes) {
  const auto root = [&](Emitter& emit, Value& pointer) -> Value* {
    const Regions regions = memory.regions_of(&pointer);
    if (regions.size() == 1 && regions.front()->is_variable())
      return emit.getInt64(4 * number_of(regions.front()->variable));
    return emit.CreateShl(emit.CreatePtrToInt(&pointer, emit.getInt64Ty()), kind_bits);
  };
  const auto step = [](Emitter& emit, GEPOperator& address, Value* before) {
    return emit.CreateAdd(before,
                          emit.CreateShl(Companions::add_bytes(emit, address, emit.getInt64(0)), kind_bits));
  };
  Companions places(kernel, Type::getInt64Ty(kernel.getContext()), root, step);
  bool is_shared = false;
  for (Instruction* write : needs.undone()) {
    const Write entry{places.of(address_of(*write)), unit_of(*write), memory.regions_of(address_of(*write))};
    needs.add(entry.place);
    for (const Region* region : entry.regions)
      kinds_.insert(4 * number_of(region->variable) + Log2_64(entry.unit));
    is_shared |= !Memory::all_are(entry.regions, Region::Kind::private_variable);
    can_overflow_ |= length_of(*write) == 0 || loops.getLoopFor(write->getParent()) != nullptr;
    capacity_ += length_of(*write) / entry.unit;
    writes_.insert({write, entry});
  }
  has_phases_ = is_shared && any_of(instructions(kernel), is_barrier);
  if (can_overflow_) capacity_ = std::max(capacity_, stack_bytes / entry_bytes);
}

unsigned UndoLog::number_of(Value* variable) {
  if (!is_contained(variables_, variable)) variables_.push_back(variable);
  return find(variables_, variable) - variables_.begin();
}

bool UndoLog::is_confined(const Instruction& write, const Loop& loop) const {
  return all_of(writes_.find(&write)->second.regions, [&](const Region* region) {
    if (region->kind != Region::Kind::private_variable) return false;
    bool is_declared_inside = false;
    for (const User* user : region->variable->users()) {
      const auto* instruction = cast<Instruction>(user);
      const auto* marker = dyn_cast<LifetimeIntrinsic>(user);
      if (marker == nullptr || marker->getIntrinsicID() != Intrinsic::lifetime_start) continue;
      if (!loop.contains(instruction)) return false;
      is_declared_inside = true;
    }
    return is_declared_inside;
  });
}

SmallVector<Value*> UndoLog::local_variables() const {
  SmallVector<Value*> local = variables_;
  erase_if(local, [](const Value* variable) { return variable == nullptr || isa<AllocaInst>(variable); });
  return local;
}

void UndoLog::start(Emitter& emit) {
  height_ = emit.variable(emit.getInt32(0));
  phase_ = emit.variable(emit.getInt32(0));
  if (empty()) return;
  places_ = emit.variable(ArrayType::get(emit.getInt64Ty(), capacity_));
  bits_ = emit.variable(ArrayType::get(emit.getInt64Ty(), capacity_));
  if (has_phases_) phases_ = emit.variable(ArrayType::get(emit.getInt32Ty(), capacity_));
}

void UndoLog::record(Emitter& emit, Instruction& write, function_ref<Value*(Value*)> value_of) {
  const Write& entry = writes_.find(&write)->second;
  Value* address = value_of(address_of(write));
  Value* place = emit.CreateAdd(value_of(entry.place), emit.getInt64(Log2_64(entry.unit)));
  Value* bytes = value_of(bytes_written(emit, write));
  const auto note = [&](Value* part) {
    Value* height = emit.get(height_);
    if (can_overflow_) {
      emit.refuse(
          emit.CreateICmpUGE(height, emit.getInt32(capacity_)),
          "the gradient's loop stack is full: one item overwrites more than " + std::to_string(capacity_) +
              " values that it also reads. Wrap the kernel in kiln::stack_bytes<N>, with 16 bytes for each");
    }
    Value* offset = emit.CreateMul(part, emit.getInt64(entry.unit));
    Value* old = emit.CreateAlignedLoad(emit.getIntNTy(8 * entry.unit), emit.CreatePtrAdd(address, offset),
                                        Align(entry.unit));
    emit.CreateStore(emit.CreateZExt(old, emit.getInt64Ty()), emit.element(bits_, height));
    emit.CreateStore(emit.CreateAdd(place, emit.CreateShl(offset, kind_bits)), emit.element(places_, height));
    if (has_phases_) emit.CreateStore(emit.get(phase_), emit.element(phases_, height));
    emit.set(height_, emit.plus(height, 1));
  };
  if (length_of(write) == entry.unit) return note(emit.getInt64(0));
  emit.count_to(emit.CreateUDiv(bytes, emit.getInt64(entry.unit)), note, /*may_unroll=*/false);
}

void UndoLog::pass_barrier(Emitter& emit) {
  if (has_phases_) emit.set(phase_, emit.plus(emit.get(phase_), 1));
}

UndoLog::Point UndoLog::now(Emitter& emit) const { return {emit.get(height_), emit.get(phase_)}; }

void UndoLog::undo_one(Emitter& emit) {
  Value* height = emit.plus(emit.get(height_), -1);
  emit.set(height_, height);
  Value* place = emit.CreateLoad(emit.getInt64Ty(), emit.element(places_, height));
  Value* bits = emit.CreateLoad(emit.getInt64Ty(), emit.element(bits_, height));
  Value* own = emit.CreateAnd(place, (1U << kind_bits) - 1);
  Value* offset = emit.CreateAShr(place, kind_bits);
  for (const unsigned kind : kinds_) {
    emit.when(kinds_.size() == 1 ? emit.getTrue() : emit.CreateICmpEQ(own, emit.getInt64(kind)), [&] {
      Value* variable = variables_[kind / 4];
      if (isa_and_present<Function>(variable)) variable = emit.call(Primitive::dynamic_local);
      Value* address = variable != nullptr ? emit.CreatePtrAdd(variable, offset)
                                           : emit.CreateIntToPtr(offset, emit.getPtrTy());
      emit.CreateAlignedStore(emit.CreateTrunc(bits, emit.getIntNTy(8 << kind % 4)), address,
                              Align(1 << kind % 4));
    });
  }
}

void UndoLog::undo_to(Emitter& emit, Value* height) {
  if (empty()) return;
  emit.repeat_while([&] { return emit.CreateICmpSGT(emit.get(height_), height); }, [&] { undo_one(emit); });
}

void UndoLog::step_back(Emitter& emit, Primitive barrier) {
  if (has_phases_) {
    const auto is_of_this_phase = [&] {
      AllocaInst* is = emit.variable(emit.getFalse());
      emit.when(emit.CreateIsNotNull(emit.get(height_)), [&] {
        Value* last =
            emit.CreateLoad(emit.getInt32Ty(), emit.element(phases_, emit.plus(emit.get(height_), -1)));
        emit.set(is, emit.CreateICmpSGE(last, emit.get(phase_)));
      });
      return emit.get(is);
    };
    emit.repeat_while(is_of_this_phase, [&] { undo_one(emit); });
    emit.set(phase_, emit.plus(emit.get(phase_), -1));
  }
  emit.call(barrier);
}

void UndoLog::go_back(Emitter& emit, const Point& point, Primitive barrier) {
  emit.repeat_while([&] { return emit.CreateICmpSGT(emit.get(phase_), point.phase); },
                    [&] { step_back(emit, barrier); });
  undo_to(emit, point.height);
}

}  // namespace kiln::compiler::derivative
