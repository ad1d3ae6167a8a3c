#include "compiler/passes/link_math.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/bitcode.hpp"
#include "compiler/clone.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

#include "math_estimating.inc"
#include "math_fused.inc"
#include "math_unfused.inc"

constexpr StringLiteral estimate_prefix = "kiln_estimate_";

/// Beyond this many instructions in all copies of one function, they would cost more time in the compiler and
/// in the instruction cache than calls do.
constexpr unsigned most_inlined_instructions = 8000;
/// A call takes about as long as this many.
constexpr unsigned cost_of_call = 40;

class MathCloner final : public Cloner {
 public:
  MathCloner(Module& destination, bool with_rare_paths)
      : Cloner(destination), destination_(destination), with_rare_paths_(with_rare_paths) {}

  Function& link(Function& source) {
    const std::size_t known = destination_.size();
    Function& copy = clone(source);
    // The library was built for some other processor, and that would keep it from being inlined.
    for (Function& function : drop_begin(destination_, known)) {
      for (const StringRef attribute :
           {"target-cpu", "target-features", "tune-cpu", "min-legal-vector-width"}) {
        function.removeFnAttr(attribute);
      }
    }
    if (Function* any_lane = destination_.getFunction(any_lane_name)) {
      for (CallInst* call : calls_of(*any_lane)) replace(*call, call->getArgOperand(0));
    }
    return copy;
  }

 protected:
  GlobalObject* definition_of(GlobalObject& global) override {
    const auto* function = dyn_cast<Function>(&global);
    return function != nullptr && is_rare_math(*function) && !with_rare_paths_
               ? nullptr
               : Cloner::definition_of(global);
  }

 private:
  Module& destination_;
  bool with_rare_paths_;
};

/// Returns the functions that took the place of declarations.
SmallVector<Function*> link_all(Module& module, MathForm form) {
  MathCloner cloner(module, /*with_rare_paths=*/true);
  SmallVector<Function*> linked;
  for (Function* declaration : unlinked_math(module)) {
    Function* source = find_math(module.getContext(), form, declaration->getName());
    if (source == nullptr) continue;
    linked.push_back(&cloner.link(*source));
    declaration->replaceAllUsesWith(linked.back());
    linked.back()->takeName(declaration);
    declaration->eraseFromParent();
  }
  return linked;
}

void use_quick_forms(Module& module) {
  for (Function* function : unlinked_math(module)) {
    const std::string name =
        (math_prefix + "quick_" + function->getName().drop_front(math_prefix.size())).str();
    if (find_math(module.getContext(), MathForm::estimating, name) == nullptr) continue;
    for (CallInst* call : calls_of(*function)) {
      if (call->hasApproxFunc()) {
        call->setCalledFunction(
            module.getOrInsertFunction(name, function->getFunctionType(), function->getAttributes()));
      }
    }
  }
}

void implement_estimates(Module& module, Estimate estimate) {
  for (Function& function : make_early_inc_range(module)) {
    StringRef name = function.getName();
    if (!name.consume_front(estimate_prefix)) continue;
    if (function.getReturnType()->isFloatTy()) name = name.drop_back();
    for (CallInst* call : calls_of(function)) {
      IRBuilder<> builder(call);
      replace(*call, estimate(builder, name, call->getArgOperand(0)));
    }
    function.eraseFromParent();
  }
}

Module& library_in(LLVMContext& context, MathForm form) {
  if (form == MathForm::estimating) return embedded_library(context, "math_estimating", math_estimating);
  return form == MathForm::fused ? embedded_library(context, "math_fused", math_fused)
                                 : embedded_library(context, "math_unfused", math_unfused);
}

}  // namespace

Function* find_math(LLVMContext& context, MathForm form, StringRef name) {
  Function* function = library_in(context, form).getFunction(name);
  if (function != nullptr) cantFail(function->materialize());
  return function;
}

SmallVector<Function*> unlinked_math(Module& module) {
  return filter_to_vector(make_pointer_range(module), [](const Function* function) {
    return function->isDeclaration() && !function->use_empty() &&
           function->getName().starts_with(math_prefix);
  });
}

Function& copy_math(Module& module, Function& source) {
  return MathCloner(module, /*with_rare_paths=*/false).link(source);
}

void link_math(Module& module) { link_all(module, MathForm::fused); }

void fold_reciprocal_roots(Module& module, bool in_float) {
  using namespace PatternMatch;
  for (Function& function : module) {
    for (BinaryOperator* division : instructions_of<BinaryOperator>(function)) {
      Type* type = division->getType();
      Value* a = nullptr;
      Value* x = nullptr;
      if (!(type->isDoubleTy() || (type->isFloatTy() && in_float)) ||
          !match(division, m_FDiv(m_Value(a), m_Sqrt(m_Value(x)))) || !division->hasAllowReciprocal() ||
          !division->hasApproxFunc()) {
        continue;
      }
      IRBuilder<> builder(division);
      builder.setFastMathFlags(division->getFastMathFlags());
      replace(*division, builder.CreateFMul(a, builder.CreateCall(&declare_math(module, "rsqrt", type), x)));
    }
  }
}

void link_math(const Kernel& kernel, Estimate estimate) {
  Module& module = *kernel.module;
  fold_reciprocal_roots(module, /*in_float=*/true);
  if (!unlinked_math(module).empty()) {
    // A call can still leave a loop as a whole, which a body with branches cannot.
    run_passes(module, "function(loop-mssa(licm),early-cse)");
    use_quick_forms(module);
  }
  for (Function* function : link_all(module, MathForm::estimating)) {
    const unsigned size = function->getInstructionCount();
    const bool is_inlined =
        size <= cost_of_call || size * function->getNumUses() <= most_inlined_instructions;
    function->addFnAttr(is_inlined ? Attribute::AlwaysInline : Attribute::NoInline);
  }
  implement_estimates(module, estimate);
  if (!kernel.has(KernelOption::fast_math)) return;
  for (Function& function : module) {
    if (!function.isDeclaration()) function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
  }
}

}  // namespace kiln::compiler
