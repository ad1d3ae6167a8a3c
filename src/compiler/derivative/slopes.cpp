#include "compiler/derivative/slopes.hpp"

#include <array>
#include <numbers>

#include <llvm/ADT/StringMap.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/math.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;
using namespace PatternMatch;
namespace numbers = std::numbers;

/// A number in the code that is being written, for rules that read as formulas.
struct Real {
  Emitter* emit;
  Value* value;

  Real with(Value* other) const { return {emit, other}; }
  Real constant(double number) const { return with(ConstantFP::get(value->getType(), number)); }
  Real operator-() const { return with(emit->CreateFNeg(value)); }
  friend Real operator+(Real a, Real b) { return a.with(a.emit->CreateFAdd(a.value, b.value)); }
  friend Real operator-(Real a, Real b) { return a.with(a.emit->CreateFSub(a.value, b.value)); }
  friend Real operator*(Real a, Real b) { return a.with(a.emit->CreateFMul(a.value, b.value)); }
  friend Real operator/(Real a, Real b) { return a.with(a.emit->CreateFDiv(a.value, b.value)); }
  friend Real operator+(double a, Real b) { return b.constant(a) + b; }
  friend Real operator-(double a, Real b) { return b.constant(a) - b; }
  friend Real operator*(double a, Real b) { return b.constant(a) * b; }
  friend Real operator/(double a, Real b) { return b.constant(a) / b; }
};

Real call(StringRef name, Real like, ArrayRef<Value*> arguments) {
  Type* type = like.value->getType();
  SmallVector<Type*> parameters;
  for (const Value* argument : arguments) parameters.push_back(argument->getType());
  FunctionCallee callee =
      like.emit->module().getOrInsertFunction((math_prefix + name + (type->isFloatTy() ? "f" : "")).str(),
                                              FunctionType::get(type, parameters, false));
  mark_pure(*cast<Function>(callee.getCallee()));
  return like.with(like.emit->CreateCall(callee, arguments));
}

Real call(StringRef name, Real x) { return call(name, x, x.value); }
Real exact(Intrinsic::ID function, Real x) { return x.with(x.emit->CreateUnaryIntrinsic(function, x.value)); }
Real root(Real x) { return exact(Intrinsic::sqrt, x); }
Real length(Real a, Real b) { return call("hypot", a, {a.value, b.value}); }
Real pick(Value* condition, Real a, Real b) {
  return a.with(a.emit->CreateSelect(condition, a.value, b.value));
}
Value* compare(CmpInst::Predicate predicate, Real a, double b) {
  return a.emit->CreateFCmp(predicate, a.value, a.constant(b).value);
}
Real unit_like(Real x) { return x.with(x.emit->CreateCopySign(x.constant(1).value, x.value)); }
Real sign(Real x) { return pick(compare(CmpInst::FCMP_OEQ, x, 0), x.constant(0), unit_like(x)); }

/// Zero if either is.
Real times(Real a, Real b) {
  return a.with(a.emit->mark(Mark::product, a.value->getType(), {a.value, b.value}));
}

/// By reflection below 1/2, by recurrence up to past 10, and then by Stirling's series.
Real digamma(Real given) {
  constexpr int shift = 10;
  Value* is_reflected = compare(CmpInst::FCMP_OLT, given, 0.5);
  const Real x = pick(is_reflected, 1 - given, given);
  Real skipped = 1 / x;
  for (int k = 1; k < shift; ++k) skipped = skipped + 1 / (k + x);
  const Real inverse = 1 / (shift + x);
  const Real square = inverse * inverse;
  Real series = x.constant(1.0 / 12);
  for (const double coefficient : {-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
    series = coefficient + square * series;
  const Real direct = call("log", shift + x) - 0.5 * inverse - square * series - skipped;
  return pick(is_reflected, direct - numbers::pi * (call("cospi", given) / call("sinpi", given)), direct);
}

/// One operation, and the number of the operand whose slope is wanted.
struct Point {
  Real y;
  std::array<Real, 4> x;
  unsigned along;

  Real bessel(StringRef name, Value* order, int change) const {
    Value* argument = x[x[0].value->getType()->isIntegerTy() ? 1 : 0].value;
    return call(name, y, {y.emit->plus(order, change), argument});
  }
  Real bessel_slope(StringRef name, Value* order) const {
    const Real before = bessel(name, order, -1);
    return 0.5 * (before - bessel(name, order, 1));
  }
  /// An operand over the square of the length of the first two.
  Real over_norm(Real part) const {
    const Real inverse = 1 / length(x[0], x[1]);
    return times(times(part, inverse), inverse);
  }
};

using Rule = Real (*)(const Point& p);

Real slope_of_remainder(const Point& p) {
  return p.along == 0 ? p.y.constant(1) : -exact(Intrinsic::round, (p.x[0] - p.y) / p.x[1]);
}

Real slope_of_power(const Point& p) {
  if (p.along == 1) return times(p.y, call("log", p.x[0]));
  if (match(p.x[1].value, m_SpecificFP(2))) return 2 * p.x[0];
  return times(p.x[1], call("pow", p.y, {p.x[0].value, (-1 + p.x[1]).value}));
}

Real slope_of_multiply_add(const Point& p) { return p.along == 2 ? p.y.constant(1) : p.x[1 - p.along]; }

/// Of the real part of (x0 + i x1) / (x2 + i x3).
Real slope_of_quotient(const Point& p) {
  const Real inverse = 1 / length(p.x[2], p.x[3]);
  const Real above = p.along < 2 ? p.x[p.along + 2] : p.x[p.along - 2] - (2 * p.y) * p.x[p.along];
  return (above * inverse) * inverse;
}

const StringMap<Rule>& rules() {
  using P = const Point&;
  static const StringMap<Rule> table = {
      {"fadd", [](P p) { return p.y.constant(1); }},
      {"fsub", [](P p) { return p.y.constant(p.along == 0 ? 1 : -1); }},
      {"fneg", [](P p) { return p.y.constant(-1); }},
      {"fmul", [](P p) { return p.x[1 - p.along]; }},
      {"fdiv", [](P p) { return p.along == 0 ? 1 / p.x[1] : -times(p.y, 1 / p.x[1]); }},
      {"fma", slope_of_multiply_add},
      {"fmuladd", slope_of_multiply_add},
      {"frem", slope_of_remainder},
      {"fmod", slope_of_remainder},
      {"remainder", slope_of_remainder},
      {"fabs", [](P p) { return sign(p.x[0]); }},
      {"copysign", [](P p) { return sign(p.x[0]) * unit_like(p.x[1]); }},
      {"nextafter", [](P p) { return p.y.constant(1); }},
      {"ldexp", [](P p) { return call("ldexp", p.y, {p.y.constant(1).value, p.x[1].value}); }},
      {"sqrt", [](P p) { return 0.5 * (1 / p.y); }},
      {"rsqrt", [](P p) { return (-0.5 * p.y) * (p.y * p.y); }},
      {"cbrt", [](P p) { return (1.0 / 3) / (p.y * p.y); }},
      {"hypot", [](P p) { return times(p.x[p.along], 1 / p.y); }},
      {"pow", slope_of_power},
      {"exp", [](P p) { return p.y; }},
      {"exp2", [](P p) { return numbers::ln2 * p.y; }},
      {"exp10", [](P p) { return numbers::ln10 * p.y; }},
      {"expm1", [](P p) { return call("exp", p.x[0]); }},
      {"log", [](P p) { return 1 / p.x[0]; }},
      {"log2", [](P p) { return numbers::log2e / p.x[0]; }},
      {"log10", [](P p) { return numbers::log10e / p.x[0]; }},
      {"log1p", [](P p) { return 1 / (1 + p.x[0]); }},
      {"sin", [](P p) { return call("cos", p.x[0]); }},
      {"cos", [](P p) { return -call("sin", p.x[0]); }},
      {"tan", [](P p) { return 1 + p.y * p.y; }},
      {"sinpi", [](P p) { return numbers::pi * call("cospi", p.x[0]); }},
      {"cospi", [](P p) { return -numbers::pi * call("sinpi", p.x[0]); }},
      {"asin", [](P p) { return 1 / root((1 - p.x[0]) * (1 + p.x[0])); }},
      {"acos", [](P p) { return -1 / root((1 - p.x[0]) * (1 + p.x[0])); }},
      {"atan", [](P p) { return 1 / (1 + p.x[0] * p.x[0]); }},
      {"atan2", [](P p) { return p.over_norm(p.along == 0 ? p.x[1] : -p.x[0]); }},
      {"sinh", [](P p) { return call("cosh", p.x[0]); }},
      {"cosh", [](P p) { return call("sinh", p.x[0]); }},
      {"tanh", [](P p) { return (1 - p.y) * (1 + p.y); }},
      {"asinh", [](P p) { return 1 / length(p.x[0], p.y.constant(1)); }},
      {"acosh", [](P p) { return 1 / (root(-1 + p.x[0]) * root(1 + p.x[0])); }},
      {"atanh", [](P p) { return 1 / ((1 - p.x[0]) * (1 + p.x[0])); }},
      {"erf", [](P p) { return (2 * numbers::inv_sqrtpi) * call("exp", -(p.x[0] * p.x[0])); }},
      {"erfc", [](P p) { return (-2 * numbers::inv_sqrtpi) * call("exp", -(p.x[0] * p.x[0])); }},
      {"erfinv", [](P p) { return (0.5 / numbers::inv_sqrtpi) * call("exp", p.y * p.y); }},
      {"lgamma", [](P p) { return digamma(p.x[0]); }},
      {"tgamma", [](P p) { return p.y * digamma(p.x[0]); }},
      {"j0", [](P p) { return -call("j1", p.x[0]); }},
      {"y0", [](P p) { return -call("y1", p.x[0]); }},
      {"j1", [](P p) { return p.bessel_slope("jn", p.y.emit->getInt32(1)); }},
      {"y1", [](P p) { return p.bessel_slope("yn", p.y.emit->getInt32(1)); }},
      {"jn", [](P p) { return p.bessel_slope("jn", p.x[0].value); }},
      {"yn", [](P p) { return p.bessel_slope("yn", p.x[0].value); }},
      {"i0", [](P p) { return call("i1", p.x[0]); }},
      {"i1",
       [](P p) {
         const Real ratio = p.y / p.x[0];
         return call("i0", p.x[0]) - pick(compare(CmpInst::FCMP_OEQ, p.x[0], 0), p.y.constant(0.5), ratio);
       }},
      // The real parts of a complex logarithm, product and quotient.
      {"real_log", [](P p) { return p.over_norm(p.x[p.along]); }},
      {"real_product", [](P p) { return p.along % 2 == 0 ? p.x[p.along ^ 2] : -p.x[p.along ^ 2]; }},
      {"real_quotient", slope_of_quotient},
  };
  return table;
}

/// That of an instruction, an intrinsic or a math function, without the type; or else nothing.
StringRef name_of(const Instruction& operation) {
  const auto* call = dyn_cast<CallBase>(&operation);
  if (call == nullptr) return operation.getOpcodeName();
  const Function* callee = call->getCalledFunction();
  if (callee == nullptr) return "";
  if (mark_of(operation) == Mark::product) return "fmul";
  StringRef name = callee->getName();
  if (name.consume_front("llvm.")) return name.split('.').first;
  // The host's code calls the C library by its own names.
  if (!name.consume_front(math_prefix) && !is_c_math(*callee)) return "";
  if (any_of(call->args(), [](const Value* each) { return each->getType()->isFloatTy(); }))
    name.consume_back("f");
  return name;
}

bool is_extremum(StringRef name) {
  return is_contained({"minnum", "maxnum", "minimum", "maximum", "fmin", "fmax"}, name);
}

bool is_identity(const Instruction& operation) {
  return isa<FPExtInst, FPTruncInst, FreezeInst>(operation) || mark_of(operation) == Mark::seed;
}

Term make_term(Emitter& emit, Instruction& operation, unsigned along) {
  Value* operand = operation.getOperand(along);
  if (is_identity(operation)) return {operand};
  if (mark_of(operation) == Mark::attach) return {operand, along == 1 ? operation.getOperand(2) : nullptr};
  const StringRef name = name_of(operation);
  if (isa<SelectInst>(operation) || is_extremum(name)) {
    Value* first = isa<SelectInst>(operation) ? operation.getOperand(0)
                                              : emit.CreateFCmpUEQ(&operation, operation.getOperand(0));
    // `fmin` and `fmax` pass over a NaN.
    if (is_extremum(name))
      first = emit.CreateAnd(first, emit.CreateFCmpORD(operation.getOperand(0), &operation));
    return {operand, nullptr, along == (isa<SelectInst>(operation) ? 1 : 0) ? first : emit.CreateNot(first)};
  }
  Point point{{&emit, &operation}, {}, along};
  for (const auto [x, value] : zip(point.x, operation.operand_values())) x = {&emit, value};
  Value* slope = rules().at(name)(point).value;
  return {operand, match(slope, m_FPOne()) ? nullptr : slope};
}

}  // namespace

bool has_slopes(const Instruction& operation) {
  if (is_identity(operation) || isa<SelectInst>(operation) || mark_of(operation) == Mark::attach) return true;
  const StringRef name = name_of(operation);
  return is_extremum(name) || rules().contains(name);
}

bool depends_on(const Use& operand) {
  const auto& user = *cast<Instruction>(operand.getUser());
  const unsigned number = operand.getOperandNo();
  if (isa<CmpInst, FPToSIInst, FPToUIInst, GetElementPtrInst, IntToPtrInst, AllocaInst>(user)) return false;
  if (isa<SelectInst>(user)) return number != 0;
  if (const std::optional<Mark> mark = mark_of(user)) {
    return mark == Mark::product || (mark == Mark::attach && number < 2) ||
           (mark == Mark::seed && number == 1) || (mark == Mark::shuffle && number == 0);
  }
  if (const std::optional<Primitive> primitive = primitive_called(user))
    return number == 0 &&
           is_contained({Primitive::subgroup_shuffle, Primitive::group_fold, Primitive::subgroup_fold},
                        *primitive);
  const StringRef name = name_of(user);
  if (name == "copysign" || name == "nextafter" || name == "ldexp") return number == 0;
  return !is_contained({"floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven", "logb", "ilogb",
                        "lround", "llround", "lrint", "llrint", "is", "fptosi", "fptoui"},
                       name) ||
         isa<TruncInst>(user);
}

Terms make_terms(Instruction& operation, function_ref<bool(const Value&)> wanted) {
  Emitter emit(Emitter::after(operation));
  emit.SetCurrentDebugLocation(operation.getDebugLoc());
  // A slope may share work with the operation only if the two have the same flags.
  if (isa<FPMathOperator>(operation)) emit.setFastMathFlags(operation.getFastMathFlags());
  Terms terms;
  for (const Use& operand : operation.operands()) {
    if (is_real(operand->getType()) && depends_on(operand) && wanted(*operand))
      terms.push_back(make_term(emit, operation, operand.getOperandNo()));
  }
  return terms;
}

Value* scaled(Emitter& emit, Value* derivative, Value* slope, Value* condition, Type* type) {
  if (derivative == nullptr || match(derivative, m_AnyZeroFP()) ||
      (slope != nullptr && match(slope, m_AnyZeroFP())))
    return nullptr;
  if (slope != nullptr) {
    derivative = match(derivative, m_FPOne()) ? slope
                 : match(slope, m_SpecificFP(-1))
                     ? emit.CreateFNeg(derivative)
                     : emit.mark(Mark::product, slope->getType(), {derivative, slope});
  }
  if (condition != nullptr)
    derivative = emit.CreateSelect(condition, derivative, nothing(derivative->getType()));
  return emit.CreateFPCast(derivative, type);
}

}  // namespace kiln::compiler::derivative
