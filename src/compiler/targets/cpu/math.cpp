// The vector forms are glibc's libmvec, which `-lm` links wherever a program needs it.
#include "compiler/targets/cpu/math.hpp"

#include <string>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/VFABIDemangler.h>

#include "compiler/passes/math.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

/// Every glibc since 2.22 has these.
constexpr StringRef vector_functions[] = {"exp",  "expf", "log",  "logf", "sin",
                                          "sinf", "cos",  "cosf", "pow",  "powf"};

/// The letters by which the x86-64 vector function ABI tells the register widths apart.
constexpr std::pair<char, unsigned> vector_abis[] = {{'b', 128}, {'d', 256}, {'e', 512}};

/// The vector form of a math function for one width of register.
struct VectorForm {
  Function* function;
  /// What describes it to the vectorizer.
  std::string mapping;
};

/// From the narrowest to the widest that the instruction set has.
SmallVector<VectorForm> declare_vector_forms(Function& scalar, const InstructionSet& set) {
  SmallVector<VectorForm> forms;
  for (const auto& [abi, bits] : vector_abis) {
    if (bits > set.vector_bits) break;
    const unsigned lanes = bits / scalar.getReturnType()->getScalarSizeInBits();
    const std::string prefix =
        std::string("_ZGV") + abi + "N" + std::to_string(lanes) + std::string(scalar.arg_size(), 'v') + "_";
    const std::string name = prefix + scalar.getName().drop_front(math_prefix.size()).str();
    Type* vector = FixedVectorType::get(scalar.getReturnType(), lanes);
    auto* type = FunctionType::get(vector, SmallVector<Type*, 2>(scalar.arg_size(), vector), false);
    auto* function = cast<Function>(scalar.getParent()->getOrInsertFunction(name, type).getCallee());
    function->addFnAttrs(AttrBuilder(scalar.getContext(), scalar.getAttributes().getFnAttrs()));
    forms.push_back({function, prefix + scalar.getName().str() + "(" + name + ")"});
  }
  return forms;
}

/// The math functions of the module that have vector forms.
SmallVector<Function*> vectorizable_functions(const Module& module) {
  const Triple& triple = module.getTargetTriple();
  SmallVector<Function*> found;
  if (triple.getArch() != Triple::x86_64 || !triple.isOSLinux() || !triple.isGNUEnvironment()) return found;
  for (const StringRef c_name : vector_functions) {
    Function* scalar = module.getFunction((math_prefix + c_name).str());
    if (scalar != nullptr) found.push_back(scalar);
  }
  return found;
}

/// Makes each call of `narrow` with the first lanes of `wide`. The others get 1, on which no function is
/// slow.
void widen_calls(Function& narrow, Function& wide) {
  Type* type = wide.getReturnType();
  Constant* ones = ConstantFP::get(type, 1.0);
  for (User* user : make_early_inc_range(narrow.users())) {
    auto* call = cast<CallInst>(user);
    const bool is_vector = call->getType()->isVectorTy();
    IRBuilder<> builder(call);
    Value* first = builder.getInt64(0);
    SmallVector<Value*, 2> arguments;
    for (Value* x : call->args()) {
      arguments.push_back(is_vector ? builder.CreateInsertVector(type, ones, x, first)
                                    : builder.CreateInsertElement(ones, x, first));
    }
    Value* result = builder.CreateCall(&wide, arguments);
    call->replaceAllUsesWith(is_vector ? builder.CreateExtractVector(call->getType(), result, first)
                                       : builder.CreateExtractElement(result, first));
    call->eraseFromParent();
  }
}

/// `lgamma` also writes a global, which threads would race for; `lgamma_r` writes where it is told.
void bind_lgamma(Function& function, StringRef c_name) {
  Type* type = function.getReturnType();
  const FunctionCallee reentrant = function.getParent()->getOrInsertFunction(
      c_name.str() + "_r", type, type, PointerType::getUnqual(function.getContext()));
  for (User* user : make_early_inc_range(function.users())) {
    auto* call = cast<CallInst>(user);
    IRBuilder<> builder(&call->getFunction()->getEntryBlock().front());
    Value* sign = builder.CreateAlloca(builder.getInt32Ty());
    builder.SetInsertPoint(call);
    call->replaceAllUsesWith(builder.CreateCall(reentrant, {call->getArgOperand(0), sign}));
    call->eraseFromParent();
  }
}

/// libmvec's `logf` is off by more than the three units in the last place that Kiln promises, so unless a
/// call allows approximations it goes through the `double` one.
void widen_logarithms(Module& module) {
  Function* narrow = module.getFunction((math_prefix + "logf").str());
  if (narrow == nullptr) return;
  Type* real = Type::getDoubleTy(module.getContext());
  const FunctionCallee wide =
      module.getOrInsertFunction((math_prefix + "log").str(), narrow->getAttributes(), real, real);
  for (User* user : make_early_inc_range(narrow->users())) {
    auto* call = cast<CallInst>(user);
    if (call->hasApproxFunc()) continue;
    IRBuilder<> builder(call);
    Value* result = builder.CreateCall(wide, builder.CreateFPExt(call->getArgOperand(0), real));
    call->replaceAllUsesWith(builder.CreateFPTrunc(result, call->getType()));
    call->eraseFromParent();
  }
}

}  // namespace

bool has_vector_math(const Module& module) {
  return any_of(vectorizable_functions(module), [](const Function* scalar) { return !scalar->use_empty(); });
}

void offer_vector_math(Module& module, const InstructionSet& set) {
  if (!has_vector_math(module)) return;
  widen_logarithms(module);
  for (Function* scalar : vectorizable_functions(module)) {
    // The lanes that a condition turns off are computed too.
    scalar->addFnAttr(Attribute::Speculatable);
    SmallVector<std::string> mappings;
    for (const VectorForm& form : declare_vector_forms(*scalar, set)) mappings.push_back(form.mapping);
    for (User* user : scalar->users()) VFABI::setVectorVariantNames(cast<CallInst>(user), mappings);
  }
}

void unify_vector_math(Module& module, const InstructionSet& set) {
  for (Function* scalar : vectorizable_functions(module)) {
    const SmallVector<VectorForm> forms = declare_vector_forms(*scalar, set);
    Function& widest = *forms.back().function;
    widen_calls(*scalar, widest);
    for (const VectorForm& form : drop_end(forms)) widen_calls(*form.function, widest);
  }
}

void bind_math(Module& module) {
  for (Function& function : module) {
    StringRef c_name = function.getName();
    if (!c_name.consume_front(math_prefix)) continue;
    if (c_name.starts_with("lgamma")) {
      bind_lgamma(function, c_name);
      continue;
    }
    for (User* user : function.users()) cast<CallInst>(user)->removeFnAttr(VFABI::MappingsAttrName);
    // The program shares this declaration, and for it these functions do set errno.
    function.setAttributes({});
    function.setDoesNotThrow();
    function.setName(c_library_name(c_name, module.getTargetTriple()));
  }
}

}  // namespace kiln::compiler::cpu
