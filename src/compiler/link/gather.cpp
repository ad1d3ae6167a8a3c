#include "compiler/link/gather.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/host_addresses.hpp"
#include "compiler/passes/indirect_calls.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/passes/static_locals.hpp"
#include "compiler/passes/vtables.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

// Attributes, which a copy inherits.
constexpr StringLiteral source_attribute = "kiln-source";
constexpr StringLiteral symbol_attribute = "kiln-symbol";

constexpr char offset_separator = '+';

GlobalVariable& declare_variable(Module& module, const Twine& name, Type* type) {
  return *module.getOrInsertGlobal(name.str(), type);
}

/// A caller's `-ffinite-math-only` must not tell its callee that there are no NaNs.
void drop_float_promises(CallBase& call) {
  if (isa<FPMathOperator>(call)) call.copyFastMathFlags(FastMathFlags());
  call.removeRetAttr(Attribute::NoFPClass);
  for (unsigned argument = 0; argument < call.arg_size(); ++argument) {
    call.removeParamAttr(argument, Attribute::NoFPClass);
  }
}

void match_callee(CallBase& call, Function& callee) {
  if (call.getFunctionType() == callee.getFunctionType() ||
      signature_of(*call.getFunctionType()) != signature_of(*callee.getFunctionType())) {
    return;
  }
  auto* invoke = dyn_cast<InvokeInst>(&call);
  CallBase& plain = invoke != nullptr ? *changeToCall(invoke) : call;
  IRBuilder<> builder(&plain);
  replace(plain, call_directly(builder, plain, callee));
}

}  // namespace

Function& Gatherer::gather(Function& function) { return clone(function); }

Module& Gatherer::source_of(const Function& copy) const {
  return *sources_[copy.getFnAttributeAsParsedInteger(source_attribute)];
}

GlobalObject* Gatherer::definition_of(GlobalObject& global) {
  auto* function = dyn_cast<Function>(&global);
  return function != nullptr ? definition_of_function(*function)
                             : definition_of_variable(cast<GlobalVariable>(global));
}

GlobalObject* Gatherer::definition_of_function(Function& function) {
  if (function.isIntrinsic() || primitive_of(function) || is_c_math(function)) return nullptr;
  // A second copy would get another name, and not be known for what it is.
  if (function.getName() == "kiln_is_kernel_copy") return nullptr;
  // A file's own copy of an inline function has that file's flags.
  Function* definition = function.isDeclaration() || function.isInterposable() ? nullptr : &function;
  // A call that does not return is a failure already, and the body would only print and exit.
  if (definition == nullptr && !function.doesNotReturn()) {
    const std::string symbol =
        function.isDeclaration() ? program_.symbol_for(function.getName()) : function.getName().str();
    definition = dyn_cast_or_null<Function>(program_.definition_of(symbol));
  }
  if (definition == nullptr) return nullptr;
  sources_.insert(definition->getParent());
  definition->addFnAttr(source_attribute, utostr(find(sources_, definition->getParent()) - sources_.begin()));
  definition->addFnAttr(symbol_attribute, definition->getName());
  return Cloner::definition_of(*definition);
}

GlobalObject* Gatherer::definition_of_variable(GlobalVariable& variable) {
  GlobalVariable* definition = &variable;
  if (variable.isDeclaration() || variable.isInterposable()) {
    definition = dyn_cast_or_null<GlobalVariable>(program_.definition_of(variable.getName()));
  }
  if (definition != nullptr) sources_.insert(definition->getParent());
  if (definition != nullptr && definition->isConstant() && !is_vtable(variable)) {
    if (definition->hasLocalLinkage()) return definition;
    return constants_.try_emplace(definition->getName(), definition).first->second;
  }
  if (const std::string initializer = (initializer_prefix + variable.getName()).str();
      program_.defines(initializer)) {
    module_.getOrInsertFunction(initializer, Type::getVoidTy(module_.getContext()));
  }
  // The cloner finds this by its name. Only the definition knows the length of an array.
  if (variable.hasName() && !variable.isThreadLocal()) {
    const GlobalVariable& model = definition != nullptr ? *definition : variable;
    declare_variable(module_, variable.getName(), model.getValueType()).setAlignment(model.getAlign());
  }
  return nullptr;
}

GlobalVariable& Gatherer::address_point(const GlobalVariable& vtable, std::int64_t offset) {
  return declare_variable(module_, host_prefix + vtable.getName() + Twine(offset_separator) + Twine(offset),
                          Type::getInt8Ty(module_.getContext()));
}

void Gatherer::reconcile() {
  for (Function& function : module_) {
    for (CallBase* call : instructions_of<CallBase>(function)) {
      auto* callee = dyn_cast<Function>(call->getCalledOperand());
      if (callee != nullptr && !callee->isDeclaration() && &source_of(*callee) != &source_of(function)) {
        drop_float_promises(*call);
      }
      if (callee != nullptr) match_callee(*call, *callee);
    }
    // A second copy has had a number added to its name.
    const StringRef symbol = function.getFnAttribute(symbol_attribute).getValueAsString();
    if (Function* first = module_.getFunction(symbol); first != nullptr && first != &function) {
      function.replaceUsesWithIf(first, is_address);
    }
  }
  for (GlobalVariable& vtable : make_filter_range(module_.globals(), is_vtable)) {
    for (User* user : to_vector(vtable.users())) {
      APInt offset(64, 0);
      auto* place = dyn_cast<GEPOperator>(user);
      if (place != nullptr && place->accumulateConstantOffset(module_.getDataLayout(), offset)) {
        place->replaceAllUsesWith(&address_point(vtable, offset.getSExtValue()));
      }
    }
  }
}

void restore_vtables(Module& module) {
  Type* byte = Type::getInt8Ty(module.getContext());
  for (GlobalVariable& point : make_early_inc_range(module.globals())) {
    const auto [name, digits] = point.getName().rsplit(offset_separator);
    std::int64_t offset = 0;
    if (!point.isDeclaration() || digits.getAsInteger(10, offset)) continue;
    point.replaceAllUsesWith(
        ConstantExpr::getGetElementPtr(byte, &declare_variable(module, name, byte),
                                       ConstantInt::get(Type::getInt64Ty(module.getContext()), offset)));
    point.eraseFromParent();
  }
}

}  // namespace kiln::compiler
