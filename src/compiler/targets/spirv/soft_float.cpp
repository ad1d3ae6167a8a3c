#include "compiler/targets/spirv/soft_float.hpp"

#include "compiler/bitcode.hpp"
#include "compiler/clone.hpp"
#include "compiler/legalize/legalize.hpp"
#include "compiler/optimize.hpp"

namespace kiln::compiler::spirv {
namespace {

using namespace llvm;

#include "soft_float_x86_64.inc"

}  // namespace

void link_soft_float(Module& module) {
  const Module& library = embedded_library(module.getContext(), "soft_float", soft_float_x86_64);
  const SmallVector<Function*> callees(make_pointer_range(module));
  Cloner cloner(module);
  for (Function* callee : callees) {
    Function* body = library.getFunction(("linked_" + callee->getName().split('.').first).str());
    if (body != nullptr && !callee->use_empty()) callee->replaceAllUsesWith(&cloner.clone(*body));
  }
  Optimizer optimizer(module);
  FunctionPassManager passes = optimizer.function_passes("lower-switch");
  for (Function& linked : drop_begin(module, callees.size())) {
    if (linked.isDeclaration()) continue;
    source::expand_intrinsics(linked);
    optimizer.run(linked, passes);
  }
}

}  // namespace kiln::compiler::spirv
