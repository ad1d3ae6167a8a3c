#include "compiler/passes/flatten.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/passes/indirect_calls.hpp"
#include "compiler/passes/own_copies.hpp"
#include "compiler/passes/recursion.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

// Each round can turn calls through pointers into direct ones. Only recursion through them needs more.
constexpr int max_rounds = 16;

void define_together(Function& kernel) {
  AllocaInst* variable = nullptr;
  for (CallInst* call : instructions_of<CallInst>(kernel)) {
    if (primitive_called(*call) != Primitive::together) continue;
    if (variable == nullptr) {
      IRBuilder<> builder(&kernel.getEntryBlock().front());
      variable = builder.CreateAlloca(builder.getInt32Ty());
      builder.SetInsertPointPastAllocas(&kernel);
      builder.CreateStore(builder.getInt32(0), variable);
    }
    replace(*call, variable);
  }
}

class Flattener {
 public:
  Flattener(Module& module, ArrayRef<Function*> entries)
      : optimizer_(module),
        simplify_(optimizer_.function_passes("lower-expect,sroa<modify-cfg>,early-cse,simplifycfg")) {
    for (Function* entry : entries) find_candidates(*entry, candidates_);
  }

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
    } while (++rounds < max_rounds && resolve_calls(function));
    resolve_own_copies(function, /*is_kernel=*/false);
    if (candidates_.contains(&function)) mark_if_it_may_stay(function);
    active_.erase(&function);
    done_.insert(&function);
  }

  void flatten_kernel(Function& entry) {
    flatten(entry);
    define_together(entry);
    if (!calls_what_may_stay(entry)) resolve_own_copies(entry, /*is_kernel=*/true);
    optimizer_.run(entry, simplify_);
  }

 private:
  /// Returns whether anything has changed.
  bool resolve_calls(Function& function) {
    const bool has_resolved = resolve_known_calls(function);
    return inline_calls(function) || has_resolved;
  }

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
      Function* body = recursive_.contains(&callee) ? loop_for(callee) : &callee;
      if (body != nullptr && !may_stay(*body) && isInlineViable(*body).isSuccess()) {
        call->setCalledFunction(body);
        InlineFunctionInfo info;
        changed |= InlineFunction(*call, info).isSuccess();
      }
    }
    return changed;
  }

  /// Null while the caller is itself part of the recursion, and where that cannot become a loop. Cycles that
  /// do not lead back to `function` are loops already, so all that it still calls is part of its own.
  Function* loop_for(Function& function) {
    if (const auto known = loops_.find(&function); known != loops_.end()) return known->second;
    SetVector<Function*> cycle;
    cycle.insert(&function);
    for (std::size_t next = 0; next < cycle.size(); ++next) {
      if (active_.contains(cycle[next])) return nullptr;
      for (const CallInst* call : instructions_of<CallInst>(*cycle[next])) {
        if (recursive_.contains(call->getCalledFunction())) cycle.insert(call->getCalledFunction());
      }
    }
    return loops_[&function] = remove_recursion(cycle.getArrayRef());
  }

  Optimizer optimizer_;
  FunctionPassManager simplify_;
  SmallPtrSet<Function*, 32> active_;
  SmallPtrSet<Function*, 32> done_;
  SmallPtrSet<Function*, 4> recursive_;
  DenseMap<Function*, Function*> loops_;
  SmallPtrSet<Function*, 32> candidates_;
};

}  // namespace

void flatten(Module& module, ArrayRef<Function*> entries) {
  Flattener flattener(module, entries);
  for (Function* entry : entries) {
    flattener.flatten_kernel(*entry);
  }
}

}  // namespace kiln::compiler
