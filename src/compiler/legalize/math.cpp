// Finds each math function in the target's library, or else links a body for it.
#include "compiler/passes/math.hpp"

#include <llvm/ADT/StringExtras.h>

#include "compiler/legalize/passes.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/link_math.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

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

bool takes_and_gives_scalars(const Function& function) {
  return all_of(function.getFunctionType()->subtypes(),
                [](const Type* type) { return type->isFloatingPointTy() || type->isIntegerTy(32); });
}

/// An identifier made from a C or a mangled name.
std::string readable_name(StringRef name, unsigned serial) {
  name.consume_front(math_prefix);
  if (name.consume_front("_Z")) name = name.drop_until(isDigit).drop_while(isDigit);
  return ("math" + Twine(serial) + "_" + name.drop_until(isAlpha).take_while(isAlnum)).str();
}

}  // namespace

Error resolve_math(Module& module, const Profile& profile) {
  if (!rename_to_library(module, profile)) return Error::success();
  run_passes(module, "strip-dead-prototypes");
  if (const std::string problem = link_math(module, Libclc::portable); !problem.empty())
    return createStringError(problem);
  unsigned serial = 0;
  for (Function& function : module) {
    if (!function.hasLocalLinkage()) continue;
    function.setName(readable_name(function.getName(), ++serial));
    function.removeFnAttr(Attribute::NoInline);
    if (!takes_and_gives_scalars(function)) function.addFnAttr(Attribute::AlwaysInline);
  }
  run_passes(module, "always-inline,globaldce,function(sroa<modify-cfg>)");
  return Error::success();
}

}  // namespace kiln::compiler
