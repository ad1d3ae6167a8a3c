#include "compiler/derivative/scopes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/derivative/forward.hpp"
#include "compiler/derivative/products.hpp"
#include "compiler/derivative/reals.hpp"
#include "compiler/derivative/shadows.hpp"

#include "compiler/optimize.hpp"
#include "compiler/passes/exceptions.hpp"
#include "compiler/passes/extract.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

/// These keep the types of arrays, which later passes over a kernel go by.
constexpr StringLiteral tidy_passes = "sroa<modify-cfg>,early-cse,instsimplify,adce";

void run_on(Function& function, const Twine& pipeline) {
  Optimizer optimizer(*function.getParent());
  FunctionPassManager passes = optimizer.function_passes(pipeline.str());
  optimizer.run(function, passes);
}

/// Gives the scope blocks of its own.
Scope scope_of(CallInst& begin) {
  Scope scope{&begin, {}};
  SmallPtrSet<BasicBlock*, 2> ends;
  for (User* user : begin.users()) {
    auto* mark = cast<Instruction>(user);
    if (mark_of(*mark) == Mark::scope_end) ends.insert(mark->getParent()->splitBasicBlock(mark));
  }
  scope.blocks.insert(begin.getParent()->splitBasicBlock(begin.getNextNode()));
  for (std::size_t next = 0; next < scope.blocks.size(); ++next) {
    for (BasicBlock* block : successors(scope.blocks[next])) {
      // An exception leaves the scope, and what catches it may lead anywhere.
      if (!ends.contains(block) && !block->isEHPad()) scope.blocks.insert(block);
    }
  }
  return scope;
}

SmallVector<Instruction*> instructions_in_scopes(Function& function) {
  SmallSetVector<BasicBlock*, 16> blocks;
  for (CallInst* begin : marks_in(function, Mark::scope_begin)) blocks.insert_range(scope_of(*begin).blocks);
  SmallVector<Instruction*> all;
  for (BasicBlock* block : blocks) append_range(all, make_pointer_range(*block));
  return all;
}

bool is_worth_inlining(const CallBase& call) {
  return !call.doesNotReturn() && !mark_of(call) && !isa<IntrinsicInst>(call) && !call.isInlineAsm();
}

/// The host's code, in which a scope's calls are inlined as far as the file has their bodies.
class HostInliner {
 public:
  explicit HostInliner(Function& function) : function_(function) {}

  void run() {
    constexpr int max_rounds = 64;
    constexpr unsigned most_instructions = 200'000;
    for (int round = 0; round < max_rounds && function_.getInstructionCount() < most_instructions; ++round) {
      if (inline_calls()) continue;
      run_on(function_, tidy_passes + ",simplifycfg");
      if (!inline_calls() && !branch_on_targets()) return;
    }
  }

 private:
  SmallVector<CallBase*> calls() const {
    SmallVector<CallBase*> found;
    for (Instruction* each : instructions_in_scopes(function_)) {
      if (auto* call = dyn_cast<CallBase>(each); call != nullptr && is_worth_inlining(*call))
        found.push_back(call);
    }
    return found;
  }

  bool inline_calls() {
    bool changed = false;
    for (CallBase* call : calls()) {
      auto* callee = dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases());
      if (callee == nullptr || callee == &function_ || callee->getFunctionType() != call->getFunctionType() ||
          is_c_math(*callee) || primitive_of(*callee))
        continue;
      if (callee->isDeclaration()) callee = copy_from_c_library(*callee);
      if (callee == nullptr || callee->isInterposable() || !isInlineViable(*callee).isSuccess()) continue;
      call->setCalledOperand(callee);
      InlineFunctionInfo info;
      changed |= InlineFunction(*call, info).isSuccess();
    }
    return changed;
  }

  /// Tries each function of the file that a call through a pointer may lead to.
  bool branch_on_targets() {
    bool changed = false;
    for (CallBase* call : calls()) {
      if (!call->isIndirectCall() || call->hasFnAttr(tried_attribute)) continue;
      for (Function& target : *function_.getParent()) {
        if (target.isIntrinsic() || &target == &function_ ||
            target.getFunctionType() != call->getFunctionType() || !target.hasAddressTaken())
          continue;
        promoteCallWithIfThenElse(*call, &target);
        changed = true;
      }
      call->addFnAttr(Attribute::get(call->getContext(), tried_attribute));
    }
    return changed;
  }

  static constexpr StringLiteral tried_attribute = "kiln-targets-tried";
  Function& function_;
};

/// Brings the scopes of `kiln::derivative` into the user's functions, which know what is being
/// differentiated.
void inline_into_users(Module& host) {
  constexpr int max_depth = 8;
  for (int depth = 0; depth < max_depth && has_scopes(host); ++depth) {
    SmallSetVector<Function*, 8> holders;
    for (User* user : host.getFunction("kiln_scope_begin")->users()) {
      Function* holder = cast<Instruction>(user)->getFunction();
      if (holder->getName().starts_with("_ZN4kiln") || holder->getName().starts_with("_ZZN4kiln"))
        holders.insert(holder);
    }
    bool changed = false;
    for (Function* holder : holders) {
      for (User* user : to_vector(holder->users())) {
        auto* call = dyn_cast<CallBase>(user);
        InlineFunctionInfo info;
        if (call != nullptr && call->getCalledFunction() == holder)
          changed |= InlineFunction(*call, info).isSuccess();
      }
    }
    if (!changed) return;
    run_passes(host, "globaldce");
  }
}

SmallVector<CallInst*> failure_queries(Function& function) {
  SmallVector<CallInst*> calls = instructions_of<CallInst>(function);
  erase_if(calls,
           [](const CallInst* call) { return call->getCalledOperand()->getName() != "kiln_scope_failure"; });
  return calls;
}

/// Has each refusal in the host's code leave its text for `kiln_scope_failure`.
void note_failures(Function& function) {
  Emitter emit(Emitter::start_of(function));
  Value* none = Constant::getNullValue(emit.getPtrTy());
  AllocaInst* failure = emit.variable(none);
  for (CallInst* refusal : marks_in(function, Mark::refuse)) {
    emit.move_to(*refusal);
    const StringRef cause = refusal->getFnAttr(cause_attribute).getValueAsString();
    emit.set(failure, emit.CreateGlobalString((place_of(*refusal) + ": " + cause).str()));
    refusal->eraseFromParent();
  }
  for (CallInst* query : failure_queries(function)) {
    emit.move_to(*query);
    Value* cause = emit.get(failure);
    emit.set(failure, none);
    replace(*query, cause);
  }
}

void differentiate_scopes(Function& function) {
  const SmallVector<Instruction*> inside = instructions_in_scopes(function);
  const DenseSet<const Instruction*> wanted(inside.begin(), inside.end());
  type_accesses(function, [&](const Instruction& each) { return wanted.contains(&each); });
  run_on(function, "sroa<modify-cfg>,scalarizer<load-store>," + tidy_passes);
  trace_reals(function);
  run_on(function, tidy_passes);
  // A scope begins after all those that hold it.
  SmallVector<CallInst*> begins;
  for (BasicBlock* block : ReversePostOrderTraversal(&function)) {
    for (Instruction& each : *block) {
      if (mark_of(each) == Mark::scope_begin) begins.push_back(cast<CallInst>(&each));
    }
  }
  for (CallInst* begin : reverse(begins)) add_tangents(function, scope_of(*begin));
  run_on(function, tidy_passes + ",simplifycfg");
}

}  // namespace

void expand_scopes(Function& function) {
  for (CallInst* query : failure_queries(function)) replace(*query, Constant::getNullValue(query->getType()));
  differentiate_scopes(function);
}

void finish_marks(Function& function) {
  erase_rules(function);
  lower_products(function);
  lower_remaining_marks(function);
}

void expand_host_marks(Module& host) {
  if (!has_marks(host)) return;
  declare_marks(host);
  inline_into_users(host);
  SmallVector<Function*> holders;
  for (Function& function : host) {
    if (!marks_in(function, Mark::scope_begin).empty()) holders.push_back(&function);
  }
  // All are inlined before any is expanded, and all expanded before any mark goes, since one may call
  // another.
  for (Function* function : holders) {
    removeUnreachableBlocks(*function);
    HostInliner(*function).run();
  }
  for (Function* function : holders) {
    differentiate_scopes(*function);
    note_failures(*function);
  }
  for (Function& function : host) {
    if (none_of(instructions(function), [](const Instruction& each) { return mark_of(each).has_value(); }))
      continue;
    finish_marks(function);
  }
  run_passes(host, "globaldce,strip-dead-prototypes");
}

}  // namespace kiln::compiler::derivative
