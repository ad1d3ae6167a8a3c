// Replaces arithmetic on the floating-point types that a target lacks: 16-bit floats compute in `float`, and
// `double` in the library of soft_float.cpp.
#include "compiler/legalize/passes.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

bool is_double(const Value* value) { return value->getType()->isDoubleTy(); }
bool is_short(const Value* value) { return value->getType()->is16bitFPTy(); }

bool computes_with(const Instruction& instruction, bool (*has_type)(const Value*)) {
  const bool only_moves = isa<BitCastInst>(instruction) ||
                          !isa<BinaryOperator, UnaryOperator, FCmpInst, CastInst, CallInst>(instruction);
  return !only_moves && (has_type(&instruction) || any_of(instruction.operand_values(), has_type));
}

StringRef format_of(const Type& type) {
  if (type.is16bitFPTy()) return type.isHalfTy() ? "f16" : "bf16";
  return type.isFloatTy() ? "f32" : "f64";
}

/// Calls a library function that takes and gives floats as their bits.
Value* call_on_bits(IRBuilder<>& builder, const Twine& name, Type* result, ArrayRef<Value*> arguments) {
  const auto bits = map_to_vector(arguments, [&](Value* argument) { return bits_of(builder, argument); });
  return builder.CreateBitCast(
      call_library(builder, name, builder.getIntNTy(result->getPrimitiveSizeInBits()), bits), result);
}

Value* convert(IRBuilder<>& builder, Value* x, Type* to) {
  if (x->getType() == to) return x;
  return call_on_bits(builder, "kiln_" + format_of(*x->getType()) + "_to_" + format_of(*to), to, x);
}

Value* negate(IRBuilder<>& builder, Value* x) {
  Value* bits =
      builder.CreateXor(bits_of(builder, x), APInt::getSignMask(x->getType()->getPrimitiveSizeInBits()));
  return builder.CreateBitCast(bits, x->getType());
}

Value* compute_in_float(IRBuilder<>& builder, Instruction& instruction) {
  Value* x = instruction.getOperand(0);
  if (isa<UnaryOperator>(instruction)) return negate(builder, x);
  // Going through float would round twice.
  if (isa<FPTruncInst>(instruction)) return convert(builder, x, instruction.getType());
  if (isa<FPExtInst>(instruction))
    return builder.CreateFPExt(convert(builder, x, builder.getFloatTy()), instruction.getType());
  Instruction* wide = instruction.clone();
  for (Use& operand : wide->operands()) {
    if (is_short(operand)) operand.set(convert(builder, operand, builder.getFloatTy()));
  }
  builder.Insert(wide);
  if (!is_short(wide)) return wide;
  wide->mutateType(builder.getFloatTy());
  return convert(builder, wide, instruction.getType());
}

Value* convert_in_software(IRBuilder<>& builder, CastInst& cast) {
  Value* x = cast.getOperand(0);
  Type* to = cast.getType();
  if (std::max(to->getScalarSizeInBits(), x->getType()->getScalarSizeInBits()) > 64) return nullptr;
  if (to->isIntegerTy())
    return builder.CreateTrunc(call_on_bits(builder, "kiln_f64_to_integer", builder.getInt64Ty(), x), to);
  if (!x->getType()->isIntegerTy()) return convert(builder, x, to);
  const bool is_signed = isa<SIToFPInst>(cast);
  return call_on_bits(builder, is_signed ? "kiln_f64_from_signed" : "kiln_f64_from_unsigned", to,
                      builder.CreateIntCast(x, builder.getInt64Ty(), is_signed));
}

Value* compute_in_software(IRBuilder<>& builder, Instruction& instruction) {
  if (auto* cast = dyn_cast<CastInst>(&instruction)) return convert_in_software(builder, *cast);
  if (isa<UnaryOperator>(instruction)) return negate(builder, instruction.getOperand(0));
  // Functions take a `double` as its bits already.
  if (isa<CallInst>(instruction)) return nullptr;
  const SmallVector<Value*> operands(instruction.operand_values());
  if (auto* comparison = dyn_cast<FCmpInst>(&instruction)) {
    // A predicate is the set of relations for which it holds.
    Value* relation = call_on_bits(builder, "kiln_f64_compare", builder.getInt32Ty(), operands);
    return builder.CreateIsNotNull(builder.CreateAnd(relation, comparison->getPredicate()));
  }
  return call_on_bits(builder, soft_double_prefix + StringRef(instruction.getOpcodeName()).drop_front(),
                      instruction.getType(), operands);
}

void soften(Function& function, bool (*has_type)(const Value*),
            Value* (*compute)(IRBuilder<>&, Instruction&)) {
  for (Instruction* instruction : instructions_of(function)) {
    if (!computes_with(*instruction, has_type)) continue;
    IRBuilder<> builder(instruction);
    if (Value* result = compute(builder, *instruction)) replace(*instruction, result);
  }
}

}  // namespace

bool computes_with_double(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    const Function* callee = kept_callee(instruction);
    return computes_with(instruction, is_double) || (callee != nullptr && computes_with_double(*callee)) ||
           (update != nullptr && update->isFloatingPointOperation() && is_double(update));
  });
}

void soften_floats(Function& function, bool soft_double) {
  soften(function, is_short, compute_in_float);
  if (soft_double) soften(function, is_double, compute_in_software);
}

}  // namespace kiln::compiler
