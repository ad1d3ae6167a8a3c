#include "compiler/passes/math.hpp"

#include <array>
#include <string>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "kiln/detail/abi/records.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

struct MathFunction {
  StringLiteral name;
  /// The result and then the parameters: f(loating point) or i(nt).
  StringLiteral signature;
  Intrinsic::ID intrinsic = Intrinsic::not_intrinsic;
};

constexpr std::array<MathFunction, 56> functions = {{
    {"sqrt", "ff", Intrinsic::sqrt},
    {"fabs", "ff", Intrinsic::fabs},
    {"floor", "ff", Intrinsic::floor},
    {"ceil", "ff", Intrinsic::ceil},
    {"trunc", "ff", Intrinsic::trunc},
    {"rint", "ff", Intrinsic::rint},
    {"nearbyint", "ff", Intrinsic::rint},
    {"round", "ff", Intrinsic::round},
    {"roundeven", "ff", Intrinsic::roundeven},
    {"copysign", "fff", Intrinsic::copysign},
    {"fma", "ffff", Intrinsic::fma},
    {"fmin", "fff", Intrinsic::minnum},
    {"fmax", "fff", Intrinsic::maxnum},
    // clang-format off
    {"acos", "ff"}, {"acosh", "ff"}, {"asin", "ff"}, {"asinh", "ff"}, {"atan", "ff"}, {"atanh", "ff"},
    {"cbrt", "ff"}, {"cos", "ff"}, {"cosh", "ff"}, {"erf", "ff"}, {"erfc", "ff"}, {"exp", "ff"},
    {"exp2", "ff"}, {"exp10", "ff"}, {"expm1", "ff"}, {"lgamma", "ff"}, {"log", "ff"}, {"log10", "ff"},
    {"log1p", "ff"}, {"log2", "ff"}, {"logb", "ff"}, {"sin", "ff"}, {"sinh", "ff"}, {"tan", "ff"},
    {"tanh", "ff"}, {"tgamma", "ff"}, {"atan2", "fff"}, {"fmod", "fff"}, {"hypot", "fff"},
    {"nextafter", "fff"}, {"pow", "fff"}, {"remainder", "fff"}, {"ldexp", "ffi"}, {"ilogb", "if"},
    {"rsqrt", "ff"}, {"sinpi", "ff"}, {"cospi", "ff"}, {"j0", "ff"}, {"j1", "ff"}, {"jn", "fif"},
    {"y0", "ff"}, {"y1", "ff"}, {"yn", "fif"},
    // clang-format on
}};

FunctionType* type_of(const MathFunction& function, Type* real) {
  SmallVector<Type*> types;
  for (const char letter : function.signature) {
    types.push_back(letter == 'f' ? real : Type::getInt32Ty(real->getContext()));
  }
  return FunctionType::get(types.front(), ArrayRef(types).drop_front(), false);
}

const MathFunction* find_function(StringRef name) {
  const auto* found = find_if(functions, [&](const MathFunction& function) { return function.name == name; });
  return found != functions.end() ? found : nullptr;
}

/// The type of the first parameter that is a `float` or a `double`, or null.
Type* real_type(const Function& callee) {
  const auto types = callee.getFunctionType()->params();
  const auto* found =
      find_if(types, [](const Type* type) { return type->isFloatTy() || type->isDoubleTy(); });
  return found != types.end() ? *found : nullptr;
}

/// Without errno the front end emits intrinsics such as `llvm.sin.f32`, which share their C names.
const MathFunction* math_function(const Function& callee) {
  Type* real = real_type(callee);
  if (real == nullptr) {
    return nullptr;
  }
  StringRef name = callee.getName();
  if (name.consume_front("llvm.")) {
    name = name.split('.').first;
  } else if (callee.hasLocalLinkage() || (real->isFloatTy() && !name.consume_back("f"))) {
    return nullptr;
  }
  const MathFunction* function = find_function(name);
  return function != nullptr && type_of(*function, real) == callee.getFunctionType() ? function : nullptr;
}

Function* pure_version(Module& module, const MathFunction& function, Type* real) {
  if (function.intrinsic != Intrinsic::not_intrinsic) {
    return Intrinsic::getOrInsertDeclaration(&module, function.intrinsic, {real});
  }
  const std::string name = (math_prefix + function.name + (real->isFloatTy() ? "f" : "")).str();
  auto* pure = cast<Function>(module.getOrInsertFunction(name, type_of(function, real)).getCallee());
  mark_pure(*pure);
  return pure;
}

/// The operations that the front end emits inline, but whose code generation would call the C library.
Value* expand(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  const auto call = [&](StringRef name, ArrayRef<Value*> arguments) {
    return builder.CreateCall(
        pure_version(*instruction.getModule(), *find_function(name), arguments[0]->getType()), arguments);
  };
  Type* type = instruction.getNumOperands() > 0 ? instruction.getOperand(0)->getType() : nullptr;
  if (type == nullptr || !(type->isFloatTy() || type->isDoubleTy())) {
    return nullptr;
  }
  Value* x = instruction.getOperand(0);
  if (instruction.getOpcode() == Instruction::FRem) {
    return call("fmod", {x, instruction.getOperand(1)});
  }
  const auto pair = [&](Value* first, Value* second) {
    return builder.CreateInsertValue(
        builder.CreateInsertValue(PoisonValue::get(instruction.getType()), first, 0), second, 1);
  };
  const auto is_class = [&](FPClassTest test) { return builder.createIsFPClass(x, test); };
  const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  switch (intrinsic != nullptr ? intrinsic->getIntrinsicID() : Intrinsic::not_intrinsic) {
    case Intrinsic::lround:
    case Intrinsic::llround:
      return builder.CreateFPToSI(call("round", {x}), instruction.getType());
    case Intrinsic::lrint:
    case Intrinsic::llrint:
      return builder.CreateFPToSI(call("rint", {x}), instruction.getType());
    case Intrinsic::powi:
      return call("pow", {x, builder.CreateSIToFP(instruction.getOperand(1), type)});
    case Intrinsic::sincos: {
      Value* sine = call("sin", {x});
      return pair(sine, call("cos", {x}));
    }
    case Intrinsic::modf: {
      Value* whole = call("trunc", {x});
      Value* rest = builder.CreateFSub(x, whole);
      rest = builder.CreateSelect(is_class(fcInf), ConstantFP::getZero(type), rest);
      return pair(call("copysign", {rest, x}), whole);
    }
    case Intrinsic::frexp: {
      Value* exponent = builder.CreateAdd(call("ilogb", {x}), builder.getInt32(1));
      exponent = builder.CreateSelect(is_class(fcNormal | fcSubnormal), exponent, builder.getInt32(0));
      return pair(call("ldexp", {x, builder.CreateNeg(exponent)}), exponent);
    }
    default:
      return nullptr;
  }
}

/// On arm64 the C library of Linux has other values for `FP_ILOGB0` and `FP_ILOGBNAN`.
void adapt_ilogb(Module& module) {
  for (const StringRef name : {"ilogb", "ilogbf"}) {
    Function* function = module.getFunction((math_prefix + name).str());
    if (function == nullptr) {
      continue;
    }
    // A body of its own also reaches the calls that go through a pointer.
    Function* adapted =
        Function::Create(function->getFunctionType(), GlobalValue::InternalLinkage, "host_" + name, module);
    function->replaceAllUsesWith(adapted);
    IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", adapted));
    Value* x = adapted->getArg(0);
    Value* result = builder.CreateBinaryIntrinsic(Intrinsic::smax, builder.CreateCall(function, x),
                                                  builder.getInt32(-INT32_MAX));
    builder.CreateRet(builder.CreateSelect(builder.CreateFCmpUNO(x, x), builder.getInt32(INT32_MAX), result));
  }
}

void replace(Instruction& instruction, Value* replacement) {
  instruction.replaceAllUsesWith(replacement);
  instruction.eraseFromParent();
}

auto math_operations(Function& kernel) {
  return make_early_inc_range(make_filter_range(instructions(kernel), IsaPred<FPMathOperator>));
}

void forbid_contraction(Function& kernel) {
  for (Instruction& operation : math_operations(kernel)) {
    operation.copyFastMathFlags(FastMathFlags());
    const auto* intrinsic = dyn_cast<IntrinsicInst>(&operation);
    if (intrinsic != nullptr && intrinsic->getIntrinsicID() == Intrinsic::fmuladd) {
      IRBuilder<> builder(&operation);
      Value* product = builder.CreateFMul(operation.getOperand(0), operation.getOperand(1));
      replace(operation, builder.CreateFAdd(product, operation.getOperand(2)));
    }
  }
}

void allow_approximations(Function& kernel) {
  for (Instruction& operation : math_operations(kernel)) {
    // NaNs and infinities keep their meaning: assuming them away makes comparisons undefined.
    operation.setHasAllowContract(true);
    operation.setHasAllowReassoc(true);
    operation.setHasAllowReciprocal(true);
    operation.setHasApproxFunc(true);
    operation.setHasNoSignedZeros(true);
  }
}

/// One multiply-add for a sum or a difference and the first product in it that may fuse, or null.
Value* fuse(Instruction& sum) {
  const bool subtracts = sum.getOpcode() == Instruction::FSub;
  if ((!subtracts && sum.getOpcode() != Instruction::FAdd) || !sum.hasAllowContract()) return nullptr;
  for (const unsigned side : {0, 1}) {
    auto* product = dyn_cast<Instruction>(sum.getOperand(side));
    if (product == nullptr || product->getOpcode() != Instruction::FMul || !product->hasAllowContract())
      continue;
    IRBuilder<> builder(&sum);
    Value* factor = product->getOperand(0);
    Value* addend = sum.getOperand(1 - side);
    if (subtracts) {
      Value*& negated = side == 0 ? addend : factor;
      negated = builder.CreateFNeg(negated);
    }
    return builder.CreateIntrinsic(sum.getType(), Intrinsic::fmuladd,
                                   {factor, product->getOperand(1), addend});
  }
  return nullptr;
}

/// By default the front end has already chosen what fuses. `-ffp-contract=fast` leaves that to the code
/// generator, whose choice depends on the surrounding loop, so it is made here. Code that may be reassociated
/// has no one value to keep.
void fix_contraction(Function& kernel) {
  for (Instruction& operation : math_operations(kernel)) {
    if (Value* fused = operation.hasAllowReassoc() ? nullptr : fuse(operation)) replace(operation, fused);
  }
  for (Instruction& operation : math_operations(kernel)) {
    if (!operation.hasAllowReassoc()) operation.setHasAllowContract(false);
  }
}

}  // namespace

void mark_pure(Function& function) {
  function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setSpeculatable();
}

bool is_c_math(const Function& function) {
  return !function.isIntrinsic() && math_function(function) != nullptr;
}

void purify_math(Module& module) {
  for (Function& callee : module) {
    if (callee.getName().starts_with(math_prefix)) mark_pure(callee);
    const MathFunction* function = callee.isDeclaration() ? math_function(callee) : nullptr;
    if (function == nullptr) {
      continue;
    }
    Function* pure = pure_version(module, *function, real_type(callee));
    // An intrinsic has no address, so a function pointer to one needs a body to inline.
    if (pure->isIntrinsic() && callee.hasAddressTaken()) {
      IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", &callee));
      builder.CreateRet(builder.CreateCall(pure, SmallVector<Value*>(make_pointer_range(callee.args()))));
      callee.setLinkage(GlobalValue::InternalLinkage);
    } else if (pure != &callee) {
      callee.replaceAllUsesWith(pure);
    }
  }
  if (module.getTargetTriple().isAArch64() && !module.getTargetTriple().isOSDarwin()) adapt_ilogb(module);
  for (Function& function : module) {
    for (Instruction& instruction : make_early_inc_range(instructions(function))) {
      if (Value* replacement = expand(instruction)) {
        replace(instruction, replacement);
      }
    }
  }
}

Function& declare_math(Module& module, StringRef name, Type* real) {
  return *pure_version(module, *find_function(name), real);
}

SmallVector<CallInst*> calls_of(Function& function) {
  return map_to_vector(function.users(), CastTo<CallInst>);
}

void apply_math_mode(Function& kernel, std::uint32_t options) {
  const bool strict = (options & bit(detail::KernelOption::strict_math)) != 0;
  const bool fast = (options & bit(detail::KernelOption::fast_math)) != 0;
  if (strict) {
    forbid_contraction(kernel);
  } else if (fast) {
    allow_approximations(kernel);
  } else {
    fix_contraction(kernel);
  }
}

}  // namespace kiln::compiler
