// Finds each exact or quick math function in the target's library, and links a body for the others.
#include "compiler/passes/math.hpp"

#include <llvm/ADT/StringExtras.h>

#include "compiler/legalize/passes.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/link_math.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

void use_quick_forms(Module& module) {
  for (const StringRef name : split(quick_math, ' ')) {
    Function* function = module.getFunction((math_prefix + name + "f").str());
    if (function == nullptr) continue;
    for (CallInst* call : calls_of(*function)) {
      if (!call->hasApproxFunc()) continue;
      call->setCalledFunction(module.getOrInsertFunction(
          (quick_prefix + name + "f").str(), function->getFunctionType(), function->getAttributes()));
    }
  }
}

/// Returns whether any function is not in the library.
bool rename_to_library(Module& module, const Profile& profile) {
  bool missing = false;
  for (Function& function : module) {
    StringRef name = function.getName();
    if (function.use_empty() || !name.consume_front(math_prefix)) continue;
    const bool is_soft = profile.soft_double && function.getArg(0)->getType()->isDoubleTy();
    const std::string in_library = ((is_soft ? StringRef(soft_double_prefix) : "kiln_") + name).str();
    if (profile.provides(in_library)) {
      function.setName(in_library);
    } else {
      missing = true;
    }
  }
  return missing;
}

}  // namespace

void resolve_math(Module& module, const Profile& profile) {
  use_quick_forms(module);
  if (!rename_to_library(module, profile)) return;
  run_passes(module, "strip-dead-prototypes");
  link_math(module);
  // Without the prefix they are no longer taken for functions that need a body. No language reserves such a
  // name.
  for (Function& function : module) {
    StringRef name = function.getName();
    if (!function.isDeclaration() && name.consume_front(math_prefix)) function.setName("math_" + name.str());
  }
}

}  // namespace kiln::compiler
