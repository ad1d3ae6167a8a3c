#include "compiler/passes/extract.hpp"

#include "compiler/bitcode.hpp"
#include "compiler/clone.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

#include "c_library_aarch64.inc"
#include "c_library_x86_64.inc"

/// Takes a C library function that kernels may call from math/, built for the host's calling convention.
Function* from_c_library(const Function& declaration) {
  LLVMContext& context = declaration.getContext();
  const Module& library = declaration.getParent()->getTargetTriple().isAArch64()
                              ? embedded_library(context, "c_library_aarch64", c_library_aarch64)
                              : embedded_library(context, "c_library_x86_64", c_library_x86_64);
  Function* function = library.getFunction(declaration.getName());
  return function != nullptr && function->getFunctionType() == declaration.getFunctionType() ? function
                                                                                             : nullptr;
}

class KernelCloner final : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  GlobalObject* definition_of(GlobalObject& global) override {
    if (auto* variable = dyn_cast<GlobalVariable>(&global)) {
      return variable->isConstant() && variable->hasDefinitiveInitializer() ? variable : nullptr;
    }
    auto* function = cast<Function>(&global);
    if (primitive_of(*function) || is_c_math(*function) || function->isInterposable()) {
      return nullptr;
    }
    // The C library's headers may give a body that only checks its arguments and calls the real function.
    if (function->isDeclarationForLinker() && !function->isIntrinsic()) {
      if (Function* replacement = from_c_library(*function)) {
        function = replacement;
      }
    }
    return Cloner::definition_of(*function);
  }
};

}  // namespace

Function* copy_from_c_library(Function& declaration) {
  Function* function = from_c_library(declaration);
  if (function == nullptr || function->isDeclaration()) return nullptr;
  return &Cloner(*declaration.getParent()).clone(*function);
}

Extracted extract(Module& host, ArrayRef<Function*> entries) {
  Extracted extracted{.module = module_like(host), .entries = {}};
  KernelCloner cloner(*extracted.module);
  for (Function* entry : entries) {
    extracted.entries.push_back(&cloner.clone(*entry));
  }
  return extracted;
}

}  // namespace kiln::compiler
