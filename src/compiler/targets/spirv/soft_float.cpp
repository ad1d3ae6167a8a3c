#include "compiler/targets/spirv/soft_float.hpp"

#include "compiler/bitcode.hpp"
#include "compiler/clone.hpp"
#include "compiler/legalize/passes.hpp"
#include "compiler/optimize.hpp"

namespace kiln::compiler::spirv {
namespace {

using namespace llvm;

#include "soft_float_x86_64.inc"

Function* body_for(LLVMContext& context, StringRef name) {
  return embedded_library(context, "soft_float", soft_float_x86_64).getFunction(("linked_" + name).str());
}

}  // namespace

bool has_soft_float(LLVMContext& context, StringRef name) { return body_for(context, name) != nullptr; }

void link_soft_float(Module& module) {
  const SmallVector<Function*> callees(make_pointer_range(module));
  Cloner cloner(module);
  for (Function* callee : callees) {
    Function* body = body_for(module.getContext(), callee->getName().split('.').first);
    if (body != nullptr && !callee->use_empty()) callee->replaceAllUsesWith(&cloner.clone(*body));
  }
  Optimizer optimizer(module);
  FunctionPassManager passes = optimizer.function_passes("lower-switch");
  for (Function& linked : drop_begin(module, callees.size())) {
    if (linked.isDeclaration()) continue;
    expand_intrinsics(linked);
    optimizer.run(linked, passes);
  }
}

}  // namespace kiln::compiler::spirv
