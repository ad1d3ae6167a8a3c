#include "compiler/passes/link_math.hpp"

#include "compiler/bitcode.hpp"
#include "compiler/clone.hpp"
#include "compiler/passes/math.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

#include "gpu_math_x86_64.inc"
#include "libclc_amdgcn.inc"
#include "libclc_portable.inc"

// What math/gpu_math.cpp calls libclc's own version of a function.
constexpr StringLiteral libclc_prefix = "kiln_libclc_";

/// OpenCL overloads one name by type, so `sinf` is `_Z3sinf` and `pow` is `_Z3powdd`.
std::string opencl_name(const Function& function, StringRef c_name) {
  const bool is_float = function.getArg(0)->getType()->isFloatTy();
  const StringRef name = is_float ? c_name.drop_back() : c_name;
  std::string mangled = ("_Z" + Twine(name.size()) + name).str();
  for (const Argument& parameter : function.args()) {
    if (parameter.getType()->isIntegerTy()) {
      mangled += 'i';
    } else {
      mangled += is_float ? 'f' : 'd';
    }
  }
  return mangled;
}

class MathCloner final : public Cloner {
 public:
  MathCloner(Module& destination, const Module& libclc)
      : Cloner(destination),
        libclc_(libclc),
        own_(embedded_library(destination.getContext(), "gpu_math", gpu_math_x86_64)) {}

 protected:
  GlobalObject* definition_of(GlobalObject& global) override {
    StringRef name = global.getName();
    if (name.starts_with(math_prefix)) {
      if (Function* own = own_.getFunction(name); own != nullptr && !own->isDeclaration()) {
        return Cloner::definition_of(*own);
      }
    }
    if (name.consume_front(math_prefix) || name.consume_front(libclc_prefix)) {
      Function* function = libclc_.getFunction(opencl_name(cast<Function>(global), name));
      return function != nullptr ? Cloner::definition_of(*function) : nullptr;
    }
    return Cloner::definition_of(global);
  }

 private:
  const Module& libclc_;
  const Module& own_;
};

bool is_math(const Function& function) {
  return function.isDeclaration() && function.getName().starts_with(math_prefix);
}

}  // namespace

std::string link_math(Module& module, Libclc build) {
  const SmallVector<Function*> needed(make_pointer_range(make_filter_range(module, is_math)));
  if (needed.empty()) {
    return "";
  }
  const bool is_portable = build == Libclc::portable;
  const auto bytes = is_portable ? ArrayRef(libclc_portable) : ArrayRef(libclc_amdgcn);
  if (bytes.size() == 1) {
    module.getContext().emitError(
        "kiln: a kernel uses <cmath> on a GPU, but this Kiln was built without libclc 22; install that and "
        "build "
        "Kiln again, or compile with --kiln-targets=cpu");
    return "Kiln was built without libclc";
  }
  MathCloner cloner(module,
                    embedded_library(module.getContext(), is_portable ? "libclc" : "libclc_amdgcn", bytes));
  for (Function* declaration : needed) {
    Function& definition = cloner.clone(*declaration);
    if (definition.isDeclaration()) {
      return ("libclc has no " + declaration->getName().drop_front(math_prefix.size())).str();
    }
    declaration->replaceAllUsesWith(&definition);
  }
  // The libraries were built for other processors, and that would keep them from being inlined.
  for (Function& function : module) {
    for (const StringRef attribute : {"target-cpu", "target-features", "tune-cpu", "frame-pointer"}) {
      function.removeFnAttr(attribute);
    }
  }
  return "";
}

}  // namespace kiln::compiler
