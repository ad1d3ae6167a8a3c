#include "compiler/derivative/subgroups.hpp"

namespace kiln::compiler::derivative {

namespace {

using namespace llvm;

/// Adds up the lanes that are multiples of `distance` apart. With `lanes`, only so many are there.
Value* add_distant_lanes(Emitter& emit, Value* number, unsigned distance, Value* lanes) {
  constexpr unsigned widest = 64;
  Value* lane = emit.lane();
  Value* width = emit.call(Primitive::subgroup_width);
  AllocaInst* sum = emit.variable(number);
  for (; distance < widest; distance *= 2) {
    emit.when(emit.CreateICmpULT(emit.getInt32(distance), width), [&] {
      Value* other = emit.CreateXor(lane, distance);
      Value* term = emit.mark(Mark::shuffle, number->getType(), {emit.get(sum), other});
      if (lanes != nullptr)
        term = emit.CreateSelect(emit.CreateICmpULT(other, lanes), term, nothing(number->getType()));
      emit.set(sum, emit.CreateFAdd(emit.get(sum), term));
    });
  }
  return emit.get(sum);
}

}  // namespace

// Each round serves all lanes that are one distance from their sources. A shift takes one round, and an
// exchange between pairs takes two.
Value* return_to_lanes(Emitter& emit, Value* number, Value* source) {
  Type* type = number->getType();
  Value* zero = ConstantFP::getZero(type);
  Value* last = emit.plus(emit.call(Primitive::subgroup_width), -1);
  AllocaInst* sum = emit.variable(number);
  emit.when(emit.CreateIsNotNull(last), [&] {
    Value* lane = emit.lane();
    Value* own = emit.CreateAnd(emit.CreateSub(source, lane), last);
    emit.set(sum, zero);
    AllocaInst* waiting =
        emit.variable(emit.call(Primitive::subgroup_ballot, emit.CreateFCmpUNE(number, zero)));
    const auto round = [&] {
      Value* first = emit.CreateBinaryIntrinsic(Intrinsic::cttz, emit.get(waiting), emit.getTrue());
      Value* distance =
          emit.call(Primitive::subgroup_shuffle, {own, emit.CreateTrunc(first, lane->getType())});
      Value* served = emit.call(Primitive::subgroup_ballot, emit.CreateICmpEQ(own, distance));
      Value* giver = emit.CreateAnd(emit.CreateSub(lane, distance), last);
      Value* given = emit.mark(Mark::shuffle, type, {number, giver});
      Value* gives = emit.CreateTrunc(emit.CreateLShr(served, emit.CreateZExt(giver, served->getType())),
                                      emit.getInt1Ty());
      emit.set(sum, emit.CreateFAdd(emit.get(sum), emit.CreateSelect(gives, given, zero)));
      emit.set(waiting, emit.CreateAnd(emit.get(waiting), emit.CreateNot(served)));
    };
    emit.repeat_while([&] { return emit.CreateIsNotNull(emit.get(waiting)); }, round);
  });
  return emit.get(sum);
}

Value* sum_of_lanes(Emitter& emit, Value* number, bool is_whole) {
  Value* lanes = nullptr;
  if (!is_whole) {
    lanes =
        emit.CreateUnaryIntrinsic(Intrinsic::ctpop, emit.call(Primitive::subgroup_ballot, emit.getTrue()));
    lanes = emit.CreateTrunc(lanes, emit.getInt32Ty());
  }
  return add_distant_lanes(emit, number, 1, lanes);
}

// In each round a lane keeps half of its numbers, and hands the others to the lane that keeps those.
Value* sums_of_lanes(Emitter& emit, ArrayRef<Value*> numbers) {
  SmallVector<Value*> own(numbers);
  own.resize(PowerOf2Ceil(own.size()), nothing(numbers.front()->getType()));
  Value* lane = emit.lane();
  unsigned distance = 1;
  for (; own.size() > 1; distance *= 2) {
    Value* is_odd = emit.CreateIsNotNull(emit.CreateAnd(lane, distance));
    for (std::size_t k = 0; k < own.size(); k += 2) {
      Value* kept = emit.CreateSelect(is_odd, own[k + 1], own[k]);
      Value* given = emit.CreateSelect(is_odd, own[k], own[k + 1]);
      own[k / 2] = emit.CreateFAdd(
          kept, emit.mark(Mark::shuffle, given->getType(), {given, emit.CreateXor(lane, distance)}));
    }
    own.resize(own.size() / 2);
  }
  return add_distant_lanes(emit, own.front(), distance, nullptr);
}

}  // namespace kiln::compiler::derivative
