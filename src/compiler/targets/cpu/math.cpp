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

/// Declares a vector form of `scalar`, and returns the entry that describes it to the vectorizer.
std::string declare_vector_form(Function& scalar, StringRef c_name, char abi, unsigned bits) {
  const unsigned lanes = bits / scalar.getReturnType()->getScalarSizeInBits();
  const std::string prefix =
      std::string("_ZGV") + abi + "N" + std::to_string(lanes) + std::string(scalar.arg_size(), 'v') + "_";
  const std::string name = prefix + c_name.str();
  Type* vector = FixedVectorType::get(scalar.getReturnType(), lanes);
  auto* type = FunctionType::get(vector, SmallVector<Type*, 2>(scalar.arg_size(), vector), false);
  Function::Create(type, GlobalValue::ExternalLinkage, name, scalar.getParent())
      ->addFnAttrs(AttrBuilder(scalar.getContext(), scalar.getAttributes().getFnAttrs()));
  return prefix + scalar.getName().str() + "(" + name + ")";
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

void offer_vector_math(Module& module, const InstructionSet& set) {
  const Triple& triple = module.getTargetTriple();
  if (triple.getArch() != Triple::x86_64 || !triple.isOSLinux() || !triple.isGNUEnvironment()) return;
  widen_logarithms(module);
  for (const StringRef c_name : vector_functions) {
    Function* scalar = module.getFunction((math_prefix + c_name).str());
    if (scalar == nullptr) continue;
    // The lanes that a condition turns off are computed too.
    scalar->addFnAttr(Attribute::Speculatable);
    SmallVector<std::string> forms;
    for (const auto& [abi, bits] : vector_abis) {
      if (bits <= set.vector_bits) forms.push_back(declare_vector_form(*scalar, c_name, abi, bits));
    }
    for (User* user : scalar->users()) VFABI::setVectorVariantNames(cast<CallInst>(user), forms);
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
    function.setName(c_name.str());
  }
}

}  // namespace kiln::compiler::cpu
