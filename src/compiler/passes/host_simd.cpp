#include "compiler/passes/host_simd.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/host_assembly.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Rewrites one call. Each `translate_` function returns null for what it does not know.
class Translator {
 public:
  explicit Translator(CallInst& call) : call_(call), builder_(&call) {}

  /// `name` is like "sse2.min.pd" or "avx.max.ps.256".
  Value* translate_x86(StringRef name) {
    SmallVector<StringRef> parts;
    name.split(parts, '.');
    if (parts.size() < 2) {
      return nullptr;
    }
    const StringRef operation = parts[1];
    const bool scalar = parts.size() > 2 && (parts[2] == "ss" || parts[2] == "sd");
    Value* result = x86_float(operation);
    if (result != nullptr && scalar) {
      return builder_.CreateInsertElement(operand(0), lane(result, 0), std::uint64_t{0});
    }
    return result != nullptr ? result : x86_integer(operation);
  }

  /// `operation` is like "fmin" or "faddv".
  Value* translate_neon(StringRef operation) {
    if (Value* result = neon_estimate(operation)) {
      return result;
    }
    if (operation == "fcvtzs" || operation == "fcvtzu") {
      return builder_.CreateIntrinsic(
          type(), operation == "fcvtzs" ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat, {operand(0)});
    }
    if (operation == "abs") {
      return builder_.CreateBinaryIntrinsic(Intrinsic::abs, operand(0), builder_.getFalse());
    }
    if (operation.consume_back("v")) {
      return neon_across(operation);
    }
    if (call_.arg_size() != 2 || operand(0)->getType() != type() || operand(1)->getType() != type()) {
      return nullptr;
    }
    if (operation.consume_back("p")) {
      const auto [evens, odds] = neighbours(lanes());
      return neon_binary(operation, evens, odds);
    }
    return neon_binary(operation, operand(0), operand(1));
  }

 private:
  Value* operand(unsigned index) const { return call_.getArgOperand(index); }
  Type* type() const { return call_.getType(); }
  unsigned lanes() const { return cast<FixedVectorType>(operand(0)->getType())->getNumElements(); }
  Value* lane(Value* vector, std::uint64_t index) { return builder_.CreateExtractElement(vector, index); }
  Value* unary(Intrinsic::ID id, Value* x) { return builder_.CreateUnaryIntrinsic(id, x); }
  Value* reciprocal(Value* x) { return builder_.CreateFDiv(ConstantFP::get(x->getType(), 1), x); }

  /// The even and the odd lanes of both operands, taken `block` lanes of each at a time.
  std::pair<Value*, Value*> neighbours(unsigned block) {
    SmallVector<int> evens;
    for (unsigned start = 0; start < lanes(); start += block) {
      for (const unsigned first : {start, start + lanes()}) {
        for (unsigned offset = 0; offset < block; offset += 2) {
          evens.push_back(static_cast<int>(first + offset));
        }
      }
    }
    const SmallVector<int> odds = map_to_vector(evens, [](int index) { return index + 1; });
    Value* left = builder_.CreateShuffleVector(operand(0), operand(1), evens);
    return {left, builder_.CreateShuffleVector(operand(0), operand(1), odds)};
  }

  Value* x86_float(StringRef operation) {
    if (!type()->isFPOrFPVectorTy() || !type()->isVectorTy() || operand(0)->getType() != type()) {
      return nullptr;
    }
    Value* x = operand(0);
    if (operation == "min" || operation == "max") {
      // Both give their second operand if either is NaN.
      const auto order = operation == "min" ? CmpInst::FCMP_OLT : CmpInst::FCMP_OGT;
      return builder_.CreateSelect(builder_.CreateFCmp(order, x, operand(1)), x, operand(1));
    }
    if (operation == "rcp") {
      return reciprocal(x);
    }
    if (operation == "rsqrt") {
      return reciprocal(unary(Intrinsic::sqrt, x));
    }
    if (operation == "hadd" || operation == "hsub") {
      const auto [evens, odds] = neighbours(128 / type()->getScalarSizeInBits());
      return operation == "hadd" ? builder_.CreateFAdd(evens, odds) : builder_.CreateFSub(evens, odds);
    }
    if (operation == "addsub") {
      SmallVector<int> alternate;
      for (unsigned index = 0; index < lanes(); ++index) {
        alternate.push_back(static_cast<int>(index + (index % 2 * lanes())));
      }
      Value* difference = builder_.CreateFSub(x, operand(1));
      return builder_.CreateShuffleVector(difference, builder_.CreateFAdd(x, operand(1)), alternate);
    }
    if (operation == "round") {
      constexpr std::array<Intrinsic::ID, 4> modes = {Intrinsic::rint, Intrinsic::floor, Intrinsic::ceil,
                                                      Intrinsic::trunc};
      const std::uint64_t mode = cast<ConstantInt>(operand(call_.arg_size() - 1))->getZExtValue();
      return unary(modes[(mode & 4) != 0 ? 0 : mode & 3], operand(call_.arg_size() - 2));
    }
    if (operation.starts_with("blendv")) {
      return builder_.CreateSelect(sign_bits(operand(2)), operand(1), x);
    }
    return nullptr;
  }

  Value* x86_integer(StringRef operation) {
    if (operation == "movmsk" || operation == "pmovmskb") {
      Value* signs = sign_bits(operand(0));
      Value* mask = builder_.getInt32(0);
      for (unsigned index = 0; index < lanes(); ++index) {
        mask = builder_.CreateOr(mask,
                                 builder_.CreateShl(builder_.CreateZExt(lane(signs, index), type()), index));
      }
      return mask;
    }
    if (operation == "cvttps2dq" || operation == "cvtps2dq") {
      // What does not fit, NaN included, becomes the lowest integer.
      Value* x = operation == "cvtps2dq" ? unary(Intrinsic::rint, operand(0)) : operand(0);
      Value* fits = builder_.CreateFCmpOLT(unary(Intrinsic::fabs, x), ConstantFP::get(x->getType(), 0x1p31));
      return builder_.CreateSelect(fits, builder_.CreateFPToSI(x, type()),
                                   ConstantInt::get(type(), APInt::getSignedMinValue(32)));
    }
    if (operation == "pslli" || operation == "psrli" || operation == "psrai") {
      return x86_shift(operation);
    }
    return nullptr;
  }

  /// A count past the width shifts every bit out.
  Value* x86_shift(StringRef operation) {
    Value* top = builder_.getInt32(type()->getScalarSizeInBits() - 1);
    Value* count = builder_.CreateBinaryIntrinsic(Intrinsic::umin, operand(1), top);
    count = builder_.CreateVectorSplat(lanes(), builder_.CreateZExtOrTrunc(count, type()->getScalarType()));
    if (operation == "psrai") {
      return builder_.CreateAShr(operand(0), count);
    }
    Value* shifted =
        operation == "pslli" ? builder_.CreateShl(operand(0), count) : builder_.CreateLShr(operand(0), count);
    return builder_.CreateSelect(builder_.CreateICmpUGT(operand(1), top), Constant::getNullValue(type()),
                                 shifted);
  }

  Value* sign_bits(Value* vector) {
    return builder_.CreateIsNeg(
        builder_.CreateBitCast(vector, VectorType::getInteger(cast<VectorType>(vector->getType()))));
  }

  /// The estimates become exact, which their refinement steps then leave alone.
  Value* neon_estimate(StringRef operation) {
    if (operation == "frecpe") {
      return reciprocal(operand(0));
    }
    if (operation == "frsqrte") {
      return reciprocal(unary(Intrinsic::sqrt, operand(0)));
    }
    if (operation != "frecps" && operation != "frsqrts") {
      return nullptr;
    }
    // The steps take zero times infinity to be zero.
    Value* product = builder_.CreateFMul(operand(0), operand(1));
    Value* is_invalid = builder_.CreateFCmpUNO(product, product);
    is_invalid = builder_.CreateAnd(is_invalid, builder_.CreateFCmpORD(operand(0), operand(1)));
    product = builder_.CreateSelect(is_invalid, ConstantFP::getZero(type()), product);
    if (operation == "frecps") {
      return builder_.CreateFSub(ConstantFP::get(type(), 2), product);
    }
    return builder_.CreateFMul(builder_.CreateFSub(ConstantFP::get(type(), 3), product),
                               ConstantFP::get(type(), 0.5));
  }

  Value* neon_binary(StringRef operation, Value* x, Value* y) {
    if (operation == "fadd") {
      return builder_.CreateFAdd(x, y);
    }
    if (operation == "add" || operation == "sadd" || operation == "uadd") {
      return builder_.CreateAdd(x, y);
    }
    const Intrinsic::ID id = StringSwitch<Intrinsic::ID>(operation)
                                 .Case("fmin", Intrinsic::minimum)
                                 .Case("fmax", Intrinsic::maximum)
                                 .Case("fminnm", Intrinsic::minnum)
                                 .Case("fmaxnm", Intrinsic::maxnum)
                                 .Case("smin", Intrinsic::smin)
                                 .Case("smax", Intrinsic::smax)
                                 .Case("umin", Intrinsic::umin)
                                 .Case("umax", Intrinsic::umax)
                                 .Default(Intrinsic::not_intrinsic);
    return id != Intrinsic::not_intrinsic ? builder_.CreateBinaryIntrinsic(id, x, y) : nullptr;
  }

  /// Combines all lanes pairwise, as the hardware does.
  Value* neon_across(StringRef operation) {
    if (call_.arg_size() != 1 || !operand(0)->getType()->isVectorTy() ||
        operand(0)->getType()->getScalarType() != type()) {
      return nullptr;
    }
    SmallVector<Value*> values;
    for (unsigned index = 0; index < lanes(); ++index) {
      values.push_back(lane(operand(0), index));
    }
    for (std::size_t next = 0; next + 1 < values.size() && values.back() != nullptr; next += 2) {
      values.push_back(neon_binary(operation, values[next], values[next + 1]));
    }
    return values.back();
  }

  CallInst& call_;
  IRBuilder<> builder_;
};

bool translate(CallInst& call) {
  if (call.isInlineAsm()) {
    return translate_assembly(call);
  }
  Translator translator(call);
  StringRef name = call.getCalledOperand()->getName();
  Value* result = nullptr;
  if (name.consume_front("llvm.x86.")) {
    result = translator.translate_x86(name);
  } else if (name.consume_front("llvm.aarch64.neon.")) {
    result = translator.translate_neon(name.split('.').first);
  }
  if (result != nullptr) {
    call.replaceAllUsesWith(result);
  }
  return result != nullptr || name == "llvm.aarch64.prefetch";
}

}  // namespace

void translate_host_simd(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (call != nullptr && translate(*call)) {
      call->eraseFromParent();
    }
  }
}

}  // namespace kiln::compiler
