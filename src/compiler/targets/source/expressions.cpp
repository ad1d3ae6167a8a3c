#include "compiler/targets/source/expressions.hpp"

#include <array>
#include <cstdio>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Support/FormatVariadic.h>

#include "compiler/legalize/passes.hpp"

namespace kiln::compiler::source {

using namespace llvm;

namespace {

unsigned width_of(const Type& type) { return type.getPrimitiveSizeInBits(); }
unsigned width_of(const Value& value) { return width_of(*value.getType()); }

std::string unsigned_type(unsigned width) {
  if (width == 1) return "bool";
  if (width <= 16) return width <= 8 ? "uchar" : "ushort";
  return width <= 32 ? "uint" : "ulong";
}

std::string signed_word(unsigned width) { return width <= 32 ? "int" : "long"; }

std::string unsigned_literal(std::uint64_t value, unsigned width) {
  return (value < 100'000 ? utostr(value) : "0x" + utohexstr(value, true)) + (width <= 32 ? "u" : "ul");
}

/// Only binary operators have a space outside all brackets.
std::string parenthesize(const std::string& text) {
  int depth = 0;
  for (const char c : text) {
    depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
    if (c == ' ' && depth == 0) return "(" + text + ")";
  }
  return text.front() == '-' ? "(" + text + ")" : text;
}

std::string cast_to(const std::string& type, const std::string& text) {
  return "(" + type + ")" + parenthesize(text);
}

const char* symbol_of(const BinaryOperator& operation) {
  switch (operation.getOpcode()) {
    case Instruction::Add:
    case Instruction::FAdd:
      return " + ";
    case Instruction::Sub:
    case Instruction::FSub:
      return " - ";
    case Instruction::Mul:
    case Instruction::FMul:
      return " * ";
    case Instruction::UDiv:
    case Instruction::SDiv:
    case Instruction::FDiv:
      return " / ";
    case Instruction::Shl:
      return " << ";
    case Instruction::LShr:
    case Instruction::AShr:
      return " >> ";
    case Instruction::And:
      return " & ";
    case Instruction::Or:
      return " | ";
    case Instruction::Xor:
      return " ^ ";
    default:
      return " % ";
  }
}

/// The operator for a predicate, whatever its signedness or its answer to NaN.
const char* symbol_of(CmpInst::Predicate predicate) {
  const StringRef name = CmpInst::getPredicateName(predicate).take_back(2);
  if (name == "eq" || name == "ne") return name == "eq" ? " == " : " != ";
  if (name.front() == 'l') return name == "lt" ? " < " : " <= ";
  return name == "gt" ? " > " : " >= ";
}

bool is_printable(const Value* value) {
  const Type& type = *value->getType();
  if (type.isIntegerTy()) return width_of(type) <= 64;
  return !type.isAggregateType() && !isa<ConstantExpr>(value);
}

}  // namespace

void Expressions::reject(const Instruction& instruction) {
  if (unsupported_ == nullptr) unsupported_ = &instruction;
}

std::string Expressions::type(const Type& type) {
  if (type.isVoidTy()) return "void";
  if (type.isFloatTy()) return "float";
  if (type.isDoubleTy() && !dialect_.profile.soft_double) return "double";
  if (type.isPointerTy())
    return dialect_.space(static_cast<AddressSpace>(type.getPointerAddressSpace())).str() + " uchar*";
  if (const auto* vector = dyn_cast<FixedVectorType>(&type)) {
    return this->type(*vector->getElementType()) + utostr(vector->getNumElements());
  }
  return unsigned_type(width_of(type));
}

std::string Expressions::value(const Value& value) {
  if (const auto found = names_.find(&value); found != names_.end()) return found->second;
  const auto* instruction = dyn_cast<Instruction>(&value);
  return instruction != nullptr ? compute(*instruction) : literal(cast<Constant>(value));
}

std::string Expressions::operand(const Value& value) { return parenthesize(this->value(value)); }

std::string Expressions::literal(const Constant& constant) {
  const Type& type = *constant.getType();
  if (type.isPointerTy()) return cast_to(this->type(type), "0");
  if (isa<UndefValue>(constant)) return literal(*Constant::getNullValue(constant.getType()));
  if (const auto* real = dyn_cast<ConstantFP>(&constant)) return float_literal(*real);
  if (type.isIntegerTy(1)) return constant.isNullValue() ? "false" : "true";
  const auto* integer = dyn_cast<ConstantInt>(&constant);
  return unsigned_literal(integer != nullptr ? integer->getLimitedValue() : 0, width_of(type));
}

std::string Expressions::float_literal(const ConstantFP& constant) {
  const APFloat& real = constant.getValueAPF();
  const Type& type = *constant.getType();
  std::string bits = unsigned_literal(real.bitcastToAPInt().getZExtValue(), width_of(type));
  if (this->type(type).front() == 'u') return bits;
  if (!real.isNormal() && !real.isZero()) return reinterpret(type, bits);
  // Enough digits to name exactly this number.
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.*g", type.isFloatTy() ? 9 : 17, real.convertToDouble());
  const std::string text = digits.data();
  return text + (text.find_first_of(".e") == std::string::npos ? ".0" : "") + (type.isFloatTy() ? "f" : "");
}

std::string Expressions::reinterpret(const Type& to, const std::string& text) {
  return formatv(dialect_.reinterpret.data(), type(to), text);
}

std::string Expressions::signed_operand(const Value& value) {
  if (value.getType()->isPointerTy()) return cast_to("long", this->value(value));
  const unsigned width = width_of(value);
  if (const auto* constant = dyn_cast<ConstantInt>(&value);
      constant != nullptr && !constant->isMinValue(true)) {
    return parenthesize(itostr(constant->getSExtValue()) + (width <= 32 ? "" : "l"));
  }
  if (width >= 8 && has_single_bit(width)) return cast_to(unsigned_type(width).substr(1), this->value(value));
  const std::string word = signed_word(width);
  const std::string spare = utostr((width <= 32 ? 32 : 64) - width);
  return "(" + cast_to(word, cast_to("u" + word, this->value(value)) + " << " + spare) + " >> " + spare + ")";
}

std::string Expressions::wrap(const Type& integer, const std::string& text) {
  const unsigned width = width_of(integer);
  if (width >= 8 && has_single_bit(width)) return cast_to(type(integer), text);
  return cast_to(type(integer), parenthesize(text) + " & " +
                                    unsigned_literal(maskTrailingOnes<std::uint64_t>(width), width));
}

std::string Expressions::signed_arithmetic(const BinaryOperator& operation) {
  const std::string a = signed_operand(*operation.getOperand(0));
  const Value& right = *operation.getOperand(1);
  const std::string b = operation.isShift() ? operand(right) : signed_operand(right);
  // In MSL `%` is undefined for negative operands.
  if (operation.getOpcode() == Instruction::SRem)
    return wrap(*operation.getType(), a + " - " + a + " / " + b + " * " + b);
  return wrap(*operation.getType(), a + symbol_of(operation) + b);
}

std::string Expressions::arithmetic(const BinaryOperator& operation) {
  const Instruction::BinaryOps opcode = operation.getOpcode();
  if (is_contained({Instruction::SDiv, Instruction::SRem, Instruction::AShr}, opcode))
    return signed_arithmetic(operation);
  if (opcode == Instruction::FRem) reject(operation);
  const Type& type = *operation.getType();
  const unsigned width = width_of(type);
  const auto* constant = dyn_cast<ConstantInt>(operation.getOperand(1));
  if (width == 1 && opcode == Instruction::Xor && constant != nullptr && constant->isOne()) {
    return negation(*operation.getOperand(0));
  }
  const std::string a = operand(*operation.getOperand(0));
  std::string rest = symbol_of(operation);
  if (opcode == Instruction::Add && constant != nullptr && constant->isNegative()) {
    rest = " - " + unsigned_literal((-constant->getValue()).getZExtValue(), width);
  } else {
    rest += operand(*operation.getOperand(1));
  }
  if (!type.isIntegerTy() || width == 32 || width == 64 || operation.isBitwiseLogicOp()) return a + rest;
  // Left to themselves, narrow operands would be promoted to a signed type.
  return wrap(type, (width <= 16 ? cast_to("uint", a) : a) + rest);
}

std::string Expressions::comparison(CmpInst::Predicate predicate, const CmpInst& test) {
  const auto side = [&](unsigned i) {
    return CmpInst::isSigned(predicate) ? signed_operand(*test.getOperand(i)) : operand(*test.getOperand(i));
  };
  const std::string a = side(0);
  const std::string b = side(1);
  if (predicate == CmpInst::FCMP_TRUE || predicate == CmpInst::FCMP_FALSE)
    return predicate == CmpInst::FCMP_TRUE ? "true" : "false";
  if (predicate == CmpInst::FCMP_ONE) return "(" + a + " < " + b + ") | (" + a + " > " + b + ")";
  if (predicate == CmpInst::FCMP_ORD) {
    const auto* other = dyn_cast<ConstantFP>(test.getOperand(1));
    return other != nullptr && !other->isNaN() ? a + " == " + a
                                               : "(" + a + " == " + a + ") & (" + b + " == " + b + ")";
  }
  if (CmpInst::isUnordered(predicate) && predicate != CmpInst::FCMP_UNE) {
    return "!(" + comparison(CmpInst::getInversePredicate(predicate), test) + ")";
  }
  return a + symbol_of(predicate) + b;
}

std::string Expressions::negation(const Value& condition) {
  const auto* test = dyn_cast<CmpInst>(&condition);
  if (test != nullptr && !is_named(condition)) return comparison(test->getInversePredicate(), *test);
  return "!" + operand(condition);
}

std::string Expressions::choice(const SelectInst& select) {
  const std::string condition = operand(*select.getCondition());
  const std::string if_true = operand(*select.getTrueValue());
  const std::string if_false = operand(*select.getFalseValue());
  if (if_true == "true") return condition + " || " + if_false;
  if (if_false == "false") return condition + " && " + if_true;
  return condition + " ? " + if_true + " : " + if_false;
}

std::string Expressions::conversion(const CastInst& cast) {
  const Value& x = *cast.getOperand(0);
  const Type& to = *cast.getType();
  switch (cast.getOpcode()) {
    case Instruction::BitCast:
      return type(to) == type(*x.getType()) ? value(x) : reinterpret(to, value(x));
    case Instruction::Trunc:
    case Instruction::FPToUI:
      return wrap(to,
                  x.getType()->isIntegerTy() ? value(x) : cast_to("u" + signed_word(width_of(to)), value(x)));
    case Instruction::FPToSI:
      return wrap(to, cast_to(signed_word(width_of(to)), value(x)));
    case Instruction::SExt:
      return wrap(to, signed_operand(x));
    case Instruction::SIToFP:
      return cast_to(type(to), signed_operand(x));
    case Instruction::PtrToInt:
    case Instruction::PtrToAddr:
      return width_of(to) == 64 ? cast_to("ulong", value(x)) : wrap(to, cast_to("ulong", value(x)));
    default:
      return cast_to(type(to), value(x));
  }
}

// Memory has no types, so every access is through a type that may alias any other.
std::string Expressions::place(const Instruction& access) {
  const Value& address = *getLoadStorePointerOperand(&access);
  const std::string name = type(*getLoadStoreType(&access));
  if (!is_contained(memory_types_, name)) memory_types_.push_back(name);
  const AddressSpace space = space_of(address);
  return formatv("*({0}{1}{2} mem_{3}*){4}", access.isVolatile() ? "volatile " : "",
                 coherent_ && space == AddressSpace::global ? dialect_.coherent : "", dialect_.space(space),
                 name, operand(address));
}

std::string Expressions::memory_types() const {
  std::string text;
  for (const std::string& name : memory_types_)
    text += "typedef " + name + " __attribute__((may_alias)) mem_" + name + ";\n";
  return text;
}

std::string Expressions::stored(const Value& value) {
  const auto* vector = dyn_cast<FixedVectorType>(value.getType());
  if (vector == nullptr || is_named(value)) return this->value(value);
  SmallVector<std::string> elements;
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
    const Value* element =
        findScalarElement(const_cast<Value*>(&value), lane);  // NOLINT(*-const-cast): it only reads.
    if (element == nullptr) return compute(cast<Instruction>(value));
    elements.push_back(cast_to(type(*element->getType()), this->value(*element)));
  }
  return formatv(dialect_.vector.data(), type(*vector), join(elements, ", "));
}

std::string Expressions::call(const CallInst& call) {
  const Function& callee = *call.getCalledFunction();
  const std::string name = callee_name(call).str();
  if (callee.isDeclaration() && !dialect_.library->defines(name)) reject(call);
  return name + "(" + join(map_to_vector(call.args(), [&](const Value* x) { return value(*x); }), ", ") + ")";
}

std::string Expressions::compute(const Instruction& instruction) {
  if (!is_printable(&instruction) || !all_of(instruction.operand_values(), is_printable)) {
    reject(instruction);
    return "0";
  }
  const auto argument = [&](unsigned i) { return operand(*instruction.getOperand(i)); };
  if (isa<LoadInst>(instruction)) return place(instruction);
  if (isa<StoreInst>(instruction)) return place(instruction) + " = " + stored(*instruction.getOperand(0));
  if (const auto* lane = dyn_cast<ExtractElementInst>(&instruction);
      lane != nullptr && isa<ConstantInt>(lane->getIndexOperand())) {
    return argument(0) + "." + "xyzw"[cast<ConstantInt>(lane->getIndexOperand())->getZExtValue() % 4];
  }
  if (!instruction.getType()->isVectorTy()) {
    if (const auto* operation = dyn_cast<BinaryOperator>(&instruction)) return arithmetic(*operation);
    if (const auto* test = dyn_cast<CmpInst>(&instruction)) return comparison(test->getPredicate(), *test);
    if (const auto* cast = dyn_cast<CastInst>(&instruction)) return conversion(*cast);
    if (const auto* called = dyn_cast<CallInst>(&instruction)) return call(*called);
    if (isa<GetElementPtrInst>(instruction))
      return argument(0) + " + " + signed_operand(*instruction.getOperand(1));
    if (const auto* select = dyn_cast<SelectInst>(&instruction)) return choice(*select);
    if (isa<UnaryOperator>(instruction)) return "-" + argument(0);
    if (isa<FreezeInst>(instruction)) return argument(0);
  }
  reject(instruction);
  return "0";
}

}  // namespace kiln::compiler::source
