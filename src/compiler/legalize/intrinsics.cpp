// Expands LLVM's intrinsics into plain instructions and library calls.
#include <cmath>

#include <llvm/ADT/APSInt.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>

#include "compiler/legalize/passes.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

unsigned width_of(const Value* value) { return value->getType()->getPrimitiveSizeInBits(); }

Value* constant_like(const Value* value, const APInt& bits) {
  return ConstantInt::get(value->getType(), bits);
}
Value* constant_like(const Value* value, std::uint64_t n) {
  return constant_like(value, APInt(64, n).zextOrTrunc(width_of(value)));
}

Value* count_ones(IRBuilder<>& builder, Value* x) {
  Type* word = builder.getIntNTy(width_of(x) <= 32 ? 32 : 64);
  Value* count = call_library(builder, "kiln_popcount", word, builder.CreateZExtOrTrunc(x, word));
  if (width_of(x) > 64) {
    count = builder.CreateAdd(count, call_library(builder, "kiln_popcount", word,
                                                  builder.CreateTrunc(builder.CreateLShr(x, 64), word)));
  }
  return builder.CreateZExtOrTrunc(count, x->getType());
}

Value* count_leading_zeros(IRBuilder<>& builder, Value* x) {
  Type* word = builder.getIntNTy(width_of(x) <= 32 ? 32 : 64);
  Value* count = call_library(builder, "kiln_clz", word, builder.CreateZExtOrTrunc(x, word));
  unsigned counted = width_of(count);
  if (width_of(x) > 64) {
    Value* high = builder.CreateTrunc(builder.CreateLShr(x, 64), word);
    Value* in_high = call_library(builder, "kiln_clz", word, high);
    count = builder.CreateSelect(builder.CreateIsNull(high), builder.CreateAdd(in_high, count), in_high);
    counted = 128;
  }
  return builder.CreateZExtOrTrunc(builder.CreateSub(count, constant_like(count, counted - width_of(x))),
                                   x->getType());
}

/// Reverses the order of the `unit`-bit fields of `x`, by swapping ever smaller halves.
Value* reverse(IRBuilder<>& builder, Value* x, unsigned unit) {
  const unsigned width = bit_ceil(width_of(x));
  Value* result = builder.CreateZExt(x, builder.getIntNTy(width));
  for (unsigned half = width / 2; half >= unit; half /= 2) {
    const APInt mask = APInt::getSplat(width, APInt::getLowBitsSet(2 * half, half));
    Value* down = builder.CreateAnd(builder.CreateLShr(result, half), mask);
    result = builder.CreateOr(builder.CreateShl(builder.CreateAnd(result, mask), half), down);
  }
  return builder.CreateTrunc(builder.CreateLShr(result, width - width_of(x)), x->getType());
}

// The other word moves in two steps, because a shift by the whole width is undefined.
Value* funnel_shift(IRBuilder<>& builder, IntrinsicInst& call) {
  Value* high = call.getArgOperand(0);
  Value* low = call.getArgOperand(1);
  Value* count = call.getArgOperand(2);
  count = has_single_bit(width_of(count)) ? builder.CreateAnd(count, width_of(count) - 1)
                                          : builder.CreateURem(count, constant_like(count, width_of(count)));
  Value* rest = builder.CreateSub(constant_like(&call, width_of(&call) - 1), count);
  const bool left = call.getIntrinsicID() == Intrinsic::fshl;
  high = left ? builder.CreateShl(high, count) : builder.CreateShl(builder.CreateShl(high, 1), rest);
  low = left ? builder.CreateLShr(builder.CreateLShr(low, 1), rest) : builder.CreateLShr(low, count);
  return builder.CreateOr(high, low);
}

Value* overflows(IRBuilder<>& builder, const BinaryOpIntrinsic& call, Value* wrapped) {
  Value* a = call.getLHS();
  Value* b = call.getRHS();
  if (call.getBinaryOp() == Instruction::Mul) {
    const auto widen = [&](Value* x) {
      return builder.CreateIntCast(x, builder.getIntNTy(2 * width_of(x)), call.isSigned());
    };
    Value* wide_a = widen(a);
    Value* product = builder.CreateMul(wide_a, widen(b));
    return builder.CreateICmpNE(product, widen(wrapped));
  }
  const bool adds = call.getBinaryOp() == Instruction::Add;
  if (!call.isSigned()) return adds ? builder.CreateICmpULT(wrapped, a) : builder.CreateICmpULT(a, b);
  Value* moved_down = adds ? builder.CreateICmpSLT(wrapped, a) : builder.CreateICmpSGT(wrapped, a);
  return builder.CreateXor(moved_down, builder.CreateIsNeg(b));
}

Value* checked_arithmetic(IRBuilder<>& builder, BinaryOpIntrinsic& call) {
  Value* wrapped = builder.CreateBinOp(call.getBinaryOp(), call.getLHS(), call.getRHS());
  Value* overflow = overflows(builder, call, wrapped);
  if (isa<WithOverflowInst>(call)) {
    return builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(call.getType()), wrapped, 0),
                                     overflow, 1);
  }
  const unsigned width = width_of(&call);
  Value* limit = constant_like(
      &call, call.getBinaryOp() == Instruction::Add ? APInt::getMaxValue(width) : APInt(width, 0));
  if (call.isSigned()) {
    limit = builder.CreateXor(builder.CreateAShr(wrapped, width - 1), APInt::getSignedMinValue(width));
  }
  return builder.CreateSelect(overflow, limit, wrapped);
}

Value* expand_on_integers(IRBuilder<>& builder, IntrinsicInst& call) {
  Value* x = call.getArgOperand(0);
  if (auto* extreme = dyn_cast<MinMaxIntrinsic>(&call)) {
    return builder.CreateSelect(builder.CreateICmp(extreme->getPredicate(), x, extreme->getRHS()), x,
                                extreme->getRHS());
  }
  if (auto* order = dyn_cast<CmpIntrinsic>(&call)) {
    Value* above =
        builder.CreateZExt(builder.CreateICmp(order->getGTPredicate(), x, order->getRHS()), call.getType());
    Value* below =
        builder.CreateZExt(builder.CreateICmp(order->getLTPredicate(), x, order->getRHS()), call.getType());
    return builder.CreateSub(above, below);
  }
  if (auto* arithmetic = dyn_cast<BinaryOpIntrinsic>(&call)) return checked_arithmetic(builder, *arithmetic);
  switch (call.getIntrinsicID()) {
    case Intrinsic::abs: {
      Value* negated = builder.CreateNeg(x);
      return builder.CreateSelect(builder.CreateIsNeg(x), negated, x);
    }
    case Intrinsic::ctpop:
      return count_ones(builder, x);
    case Intrinsic::ctlz:
      return count_leading_zeros(builder, x);
    case Intrinsic::cttz:
      return count_ones(builder, builder.CreateNot(builder.CreateOr(x, builder.CreateNeg(x))));
    case Intrinsic::bswap:
      return reverse(builder, x, 8);
    case Intrinsic::bitreverse:
      return reverse(builder, x, 1);
    case Intrinsic::fshl:
    case Intrinsic::fshr:
      return funnel_shift(builder, call);
    default:
      return nullptr;
  }
}

Value* test_class(IRBuilder<>& builder, Value* x, FPClassTest test) {
  const fltSemantics& format = x->getType()->getFltSemantics();
  const APInt sign = APInt::getSignMask(width_of(x));
  const APInt infinity = APFloat::getInf(format).bitcastToAPInt();
  // Where each class starts among the magnitudes, and its negative and positive tests.
  const std::array<std::tuple<APInt, FPClassTest, FPClassTest>, 7> classes = {{
      {APInt(width_of(x), 0), fcNegZero, fcPosZero},
      {APInt(width_of(x), 1), fcNegSubnormal, fcPosSubnormal},
      {APFloat::getSmallestNormalized(format).bitcastToAPInt(), fcNegNormal, fcPosNormal},
      {infinity, fcNegInf, fcPosInf},
      {infinity + 1, fcSNan, fcSNan},
      {APFloat::getQNaN(format).bitcastToAPInt(), fcQNan, fcQNan},
      {sign, fcNone, fcNone},
  }};
  Value* bits = bits_of(builder, x);
  Value* result = builder.getFalse();
  for (std::size_t i = 0; i + 1 < classes.size(); ++i) {
    const auto& [start, negative, positive] = classes[i];
    if ((test & (negative | positive)) == 0) continue;
    Value* key = (test & negative) != 0 ? builder.CreateXor(bits, sign) : bits;
    if ((test & negative) != 0 && (test & positive) != 0) key = builder.CreateAnd(bits, ~sign);
    Value* inside = builder.CreateICmpULT(builder.CreateSub(key, builder.getInt(start)),
                                          builder.getInt(std::get<0>(classes[i + 1]) - start));
    result = builder.CreateOr(inside, result);
  }
  return result;
}

Value* convert_saturating(IRBuilder<>& builder, IntrinsicInst& call) {
  const bool is_signed = call.getIntrinsicID() == Intrinsic::fptosi_sat;
  const unsigned width = width_of(&call);
  Value* x = call.getArgOperand(0);
  const auto bound = [&](double value) { return ConstantFP::get(x->getType(), value); };
  const double limit = std::ldexp(1.0, static_cast<int>(is_signed ? width - 1 : width));
  Value* result =
      is_signed ? builder.CreateFPToSI(x, call.getType()) : builder.CreateFPToUI(x, call.getType());
  result = builder.CreateSelect(builder.CreateFCmpOGE(x, bound(limit)),
                                builder.getInt(APSInt::getMaxValue(width, !is_signed)), result);
  result = builder.CreateSelect(builder.CreateFCmpOLE(x, bound(is_signed ? -limit : 0)),
                                builder.getInt(APSInt::getMinValue(width, !is_signed)), result);
  return builder.CreateSelect(builder.CreateFCmpUNO(x, x), builder.getIntN(width, 0), result);
}

/// The forms of minimum and maximum that propagate NaN and order the zeros.
Value* strict_extreme(IRBuilder<>& builder, IntrinsicInst& call) {
  const bool least = call.getIntrinsicID() == Intrinsic::minimum;
  Value* a = call.getArgOperand(0);
  Value* b = call.getArgOperand(1);
  Value* a_bits = bits_of(builder, a);
  Value* tie = builder.CreateBinOp(least ? Instruction::Or : Instruction::And, a_bits, bits_of(builder, b));
  Value* result =
      builder.CreateSelect(least ? builder.CreateFCmpOLT(a, b) : builder.CreateFCmpOGT(a, b), a, b);
  tie = builder.CreateBitCast(tie, a->getType());
  result = builder.CreateSelect(builder.CreateFCmpOEQ(a, b), tie, result);
  return builder.CreateSelect(builder.CreateFCmpUNO(a, a), a, result);
}

StringRef c_name(Intrinsic::ID id) {
  switch (id) {
    case Intrinsic::minnum:
    case Intrinsic::minimumnum:
      return "fmin";
    case Intrinsic::maxnum:
    case Intrinsic::maximumnum:
      return "fmax";
    case Intrinsic::nearbyint:
    case Intrinsic::roundeven:
      return "rint";
    case Intrinsic::fmuladd:
      return "fma";
    default:
      return Intrinsic::getBaseName(id).rsplit('.').second;
  }
}

// Functions of 16-bit floats are computed in float.
Value* call_c_function(IRBuilder<>& builder, IntrinsicInst& call) {
  const auto widened = [&](Type* type) { return type->is16bitFPTy() ? builder.getFloatTy() : type; };
  const auto arguments =
      map_to_vector(call.args(), [&](Value* x) { return builder.CreateFPCast(x, widened(x->getType())); });
  builder.setFastMathFlags(call.getFastMathFlags());
  return builder.CreateFPCast(
      call_math(builder, c_name(call.getIntrinsicID()), widened(call.getType()), arguments), call.getType());
}

Value* expand_on_floats(IRBuilder<>& builder, IntrinsicInst& call) {
  Value* x = call.getArgOperand(0);
  switch (call.getIntrinsicID()) {
    case Intrinsic::is_fpclass:
      return test_class(builder, x,
                        static_cast<FPClassTest>(cast<ConstantInt>(call.getArgOperand(1))->getZExtValue()));
    case Intrinsic::fptosi_sat:
    case Intrinsic::fptoui_sat:
      return convert_saturating(builder, call);
    case Intrinsic::minimum:
    case Intrinsic::maximum:
      return strict_extreme(builder, call);
    case Intrinsic::canonicalize:
      return x;
    default:
      return call.getType() == x->getType() ? call_c_function(builder, call) : nullptr;
  }
}

Value* expand(IntrinsicInst& call) {
  IRBuilder<> builder(&call);
  Value* x = call.arg_empty() ? nullptr : call.getArgOperand(0);
  if (x == nullptr || x->getType()->isVectorTy()) return nullptr;
  if (call.getIntrinsicID() == Intrinsic::ptrmask) {
    Value* cleared = builder.CreateNot(call.getArgOperand(1));
    cleared = builder.CreateAnd(builder.CreatePtrToInt(x, builder.getInt64Ty()), cleared);
    return builder.CreatePtrAdd(x, builder.CreateNeg(cleared));
  }
  return x->getType()->isFloatingPointTy() ? expand_on_floats(builder, call)
                                           : expand_on_integers(builder, call);
}

void expand_wide_divisions(Function& function) {
  for (BinaryOperator* operation : instructions_of<BinaryOperator>(function)) {
    if (!operation->isIntDivRem() || width_of(operation) <= 64) continue;
    const bool divides = is_contained({Instruction::UDiv, Instruction::SDiv}, operation->getOpcode());
    divides ? expandDivision(operation) : expandRemainder(operation);
  }
}

}  // namespace

void expand_intrinsics(Function& function) {
  expand_wide_divisions(function);
  for (IntrinsicInst* call : instructions_of<IntrinsicInst>(function)) {
    if (call->isAssumeLikeIntrinsic() && call->use_empty()) {
      call->eraseFromParent();
    } else if (Value* expansion = expand(*call)) {
      replace(*call, expansion);
    }
  }
}

}  // namespace kiln::compiler
