#include "compiler/passes/flatten.hpp"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/own_copies.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

// Each round can turn calls through pointers into direct ones. Only recursion through them needs more.
constexpr int max_rounds = 16;

class Flattener {
 public:
  explicit Flattener(Module& module)
      : optimizer_(module),
        simplify_(optimizer_.function_passes("lower-expect,sroa<modify-cfg>,early-cse,simplifycfg")) {}

  void flatten(Function& function) {
    if (done_.contains(&function)) {
      return;
    }
    if (!active_.insert(&function).second) {
      recursive_.insert(&function);
      return;
    }
    inline_calls(function);
    int rounds = 0;
    do {
      optimizer_.run(function, simplify_);
    } while (++rounds < max_rounds && inline_calls(function));
    resolve_own_copies(function, /*is_kernel=*/false);
    active_.erase(&function);
    done_.insert(&function);
  }

  void flatten_kernel(Function& entry) {
    flatten(entry);
    resolve_own_copies(entry, /*is_kernel=*/true);
    optimizer_.run(entry, simplify_);
  }

 private:
  bool inline_calls(Function& function) {
    SmallVector<CallInst*> calls;
    for (Instruction& instruction : instructions(function)) {
      auto* call = dyn_cast<CallInst>(&instruction);
      if (call != nullptr && call->getCalledFunction() != nullptr &&
          !call->getCalledFunction()->isDeclaration()) {
        calls.push_back(call);
      }
    }
    bool changed = false;
    for (CallInst* call : calls) {
      Function& callee = *call->getCalledFunction();
      flatten(callee);
      if (!recursive_.contains(&callee) && isInlineViable(callee).isSuccess()) {
        InlineFunctionInfo info;
        changed |= InlineFunction(*call, info).isSuccess();
      }
    }
    return changed;
  }

  Optimizer optimizer_;
  FunctionPassManager simplify_;
  SmallPtrSet<Function*, 32> active_;
  SmallPtrSet<Function*, 32> done_;
  SmallPtrSet<Function*, 4> recursive_;
};

}  // namespace

void flatten(Module& module, ArrayRef<Function*> entries) {
  Flattener flattener(module);
  for (Function* entry : entries) {
    flattener.flatten_kernel(*entry);
  }
}

}  // namespace kiln::compiler
