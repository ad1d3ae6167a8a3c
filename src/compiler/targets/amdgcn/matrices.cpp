#include "compiler/targets/amdgcn/matrices.hpp"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "compiler/matrix_unit.hpp"
#include "compiler/optimize.hpp"
#include "compiler/primitives.hpp"
#include "compiler/targets/amdgcn/matrix_units.hpp"

namespace kiln::compiler::amdgcn {
namespace {

using namespace llvm;

/// The instruction, and how many of it make one step.
std::pair<Intrinsic::ID, unsigned> mfma_for(MatrixType type, MatrixFamily family) {
  using namespace Intrinsic;
  switch (type) {
    case MatrixType::float16:
      return {amdgcn_mfma_f32_16x16x16f16, 1};
    case MatrixType::bfloat16:
      return {amdgcn_mfma_f32_16x16x16bf16_1k, 1};
    case MatrixType::float64:
      return {amdgcn_mfma_f64_16x16x4f64, 4};
    case MatrixType::int8:
      return {family >= MatrixFamily::cdna3 ? amdgcn_mfma_i32_16x16x32_i8 : amdgcn_mfma_i32_16x16x16i8, 1};
    default:
      if (type == MatrixType::tf32 && family == MatrixFamily::cdna3) return {amdgcn_mfma_f32_16x16x8_xf32, 2};
      return {amdgcn_mfma_f32_16x16x4f32, 4};
  }
}

Value* emit_mfma(IRBuilder<>& builder, const MatrixStep& step, Value* sums, MatrixFamily family) {
  const auto [id, count] = mfma_for(step.type(), family);
  Function* instruction = Intrinsic::getOrInsertDeclaration(builder.GetInsertBlock()->getModule(), id);
  Type* piece = instruction->getArg(0)->getType();
  Value* zero = builder.getInt32(0);
  for (unsigned n = 0; n < count; ++n)
    sums =
        builder.CreateCall(instruction, {step.right(piece, n), step.left(piece, n), sums, zero, zero, zero});
  return sums;
}

/// RDNA 3 wants all 16 terms in both halves of a wavefront, and each half has eight.
Value* join_halves(IRBuilder<>& builder, Value* own) {
  auto* type = cast<FixedVectorType>(own->getType());
  Value* other = PoisonValue::get(type);
  for (unsigned n = 0; n < type->getNumElements(); ++n) {
    Value* word = builder.CreateExtractElement(own, n);
    Value* opposite =
        builder.CreateIntrinsic(word->getType(), Intrinsic::amdgcn_permlanex16,
                                {word, word, builder.getInt32(0x7654'3210), builder.getInt32(0xfedc'ba98),
                                 builder.getFalse(), builder.getFalse()});
    other = builder.CreateInsertElement(other, opposite, n);
  }
  Value* lane =
      builder.CreateIntrinsic(Intrinsic::amdgcn_mbcnt_lo, {builder.getInt32(~0U), builder.getInt32(0)});
  Value* is_low = builder.CreateICmpULT(lane, builder.getInt32(16));
  return builder.CreateShuffleVector(builder.CreateSelect(is_low, own, other),
                                     builder.CreateSelect(is_low, other, own),
                                     to_vector(seq<int>(2 * static_cast<int>(type->getNumElements()))));
}

Value* emit_wmma(IRBuilder<>& builder, const MatrixStep& step, Value* sums, MatrixFamily family) {
  const bool is_integer = step.sum_type()->isIntegerTy();
  Type* words = FixedVectorType::get(builder.getInt32Ty(), is_integer ? 2 : 4);
  const auto operand = [&](Value* own) {
    Value* all = family == MatrixFamily::rdna3 ? join_halves(builder, own) : own;
    if (is_integer) return all;
    Type* element = step.type() == MatrixType::float16 ? builder.getHalfTy() : builder.getInt16Ty();
    return builder.CreateBitCast(
        all, FixedVectorType::get(element, all->getType()->getPrimitiveSizeInBits() / 16));
  };
  Value* first = operand(step.right(words, 0));
  Value* second = operand(step.left(words, 0));
  if (is_integer) {
    Value* is_signed = builder.getInt1(step.type() == MatrixType::int8);
    return builder.CreateIntrinsic(sums->getType(), Intrinsic::amdgcn_wmma_i32_16x16x16_iu8,
                                   {is_signed, first, is_signed, second, sums, /*clamp=*/builder.getFalse()});
  }
  return builder.CreateIntrinsic(sums->getType(),
                                 step.type() == MatrixType::float16
                                     ? Intrinsic::amdgcn_wmma_f32_16x16x16_f16
                                     : Intrinsic::amdgcn_wmma_f32_16x16x16_bf16,
                                 {first, second, sums});
}

}  // namespace

void lower_tiles(Module& module, const Chip& chip) {
  if (!uses_tiles(module)) return;
  const MatrixFamily family = matrix_family(chip.name);
  const MatrixUnit unit = matrix_unit(family);
  adopt_matrix_unit(module, unit, chip.lanes);
  replace_calls(module, Primitive::matrix_step, [&](IRBuilder<>& builder, CallInst& call) {
    const MatrixStep step(builder, call, unit);
    SmallVector<Value*> sums = step.sums();
    Value* block = PoisonValue::get(FixedVectorType::get(step.sum_type(), sums.size()));
    for (const auto [n, sum] : enumerate(sums)) block = builder.CreateInsertElement(block, sum, n);
    block = (family >= MatrixFamily::rdna3 ? emit_wmma : emit_mfma)(builder, step, block, family);
    for (const auto [n, sum] : enumerate(sums)) sum = builder.CreateExtractElement(block, n);
    step.set_sums(sums);
    return nullptr;
  });
  clean_up(module);
}

}  // namespace kiln::compiler::amdgcn
