#include "compiler/targets/cpu/math.hpp"

#include <string>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/VFABIDemangler.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/link_math.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/targets/cpu/widen.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

/// Longer functions gain too little from being inlined into scalar code to pay for compiling them.
constexpr unsigned longest_inlined_scalar = 64;

/// After inlining: shares what `sin` and `cos` have in common, and takes what is constant out of loops.
constexpr StringRef inlined_passes =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";

/// Longer functions are worth a test of whether any lane needs them.
constexpr unsigned longest_unguarded = 48;

/// A function on vectors is named after the scalar one, with a dot and the number of lanes. If it is masked,
/// its name ends in this, and its last parameter says which lanes need it.
constexpr StringLiteral masked_suffix = ".masked";

StringRef scalar_name(const Function& function) { return function.getName().split('.').first; }

Function& declare_vector_form(Function& model, unsigned lanes, bool masked) {
  auto types = map_to_vector(model.getFunctionType()->subtypes(), [&](Type* type) -> Type* {
    return FixedVectorType::get(type->getScalarType(), lanes);
  });
  if (model.getName().ends_with(masked_suffix)) types.pop_back();
  if (masked) types.push_back(FixedVectorType::get(Type::getInt1Ty(model.getContext()), lanes));
  FunctionCallee form = model.getParent()->getOrInsertFunction(
      (scalar_name(model) + "." + Twine(lanes) + (masked ? StringRef(masked_suffix) : "")).str(),
      FunctionType::get(types.front(), ArrayRef(types).drop_front(), false),
      AttributeList::get(model.getContext(), model.getAttributes().getFnAttrs(), {}, {}));
  return *cast<Function>(form.getCallee());
}

/// What describes the forms of a function to the vectorizer.
SmallVector<std::string> vector_forms(Function& scalar, const InstructionSet& set, bool masked) {
  SmallVector<std::string> mappings;
  for (unsigned lanes = 2; lanes <= set.vector_bits / 32; lanes *= 2) {
    mappings.push_back(formatv("_ZGV_LLVM_{0}{1}{2}_{3}({4})", masked ? "M" : "N", lanes,
                               std::string(scalar.arg_size(), 'v'), scalar.getName(),
                               declare_vector_form(scalar, lanes, masked).getName()));
  }
  return mappings;
}

/// The lanes that are turned off get an argument for which no function takes a rare or a long path.
void remove_mask(CallInst& call, bool is_guarded) {
  const unsigned lanes = cast<FixedVectorType>(call.getType())->getNumElements();
  Value* mask = call.getArgOperand(call.arg_size() - 1);
  IRBuilder<> builder(&call);
  SmallVector<Value*> arguments(drop_end(call.args()));
  for (Value*& x : arguments) {
    Type* type = x->getType();
    if (getSplatValue(x) != nullptr && type->isFPOrFPVectorTy()) continue;
    x = builder.CreateSelect(
        mask, x, type->isFPOrFPVectorTy() ? ConstantFP::get(type, 0.75) : ConstantInt::get(type, 0));
  }
  BasicBlock* before = call.getParent();
  if (is_guarded) {
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(builder.CreateFreeze(builder.CreateOrReduce(mask)), &call, false));
  }
  Instruction* result =
      builder.CreateCall(&declare_vector_form(*call.getCalledFunction(), lanes, false), arguments);
  if (is_guarded) {
    PHINode* either = IRBuilder<>(&call).CreatePHI(call.getType(), 2);
    either->addIncoming(Constant::getNullValue(call.getType()), before);
    either->addIncoming(result, result->getParent());
    result = either;
  }
  replace(call, result);
}

void inline_calls(ArrayRef<CallInst*> calls, Function& body) {
  for (CallInst* call : calls) {
    call->setCalledFunction(&body);
    InlineFunctionInfo info;
    InlineFunction(*call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
  }
  body.eraseFromParent();
}

/// Whether constants make most of the function vanish.
bool folds(const CallInst& call) {
  const bool is_power = call.getCalledOperand()->getName().drop_front(math_prefix.size()).starts_with("pow");
  return all_of(drop_begin(call.args(), is_power ? 1 : 0), IsaPred<Constant>);
}

}  // namespace

bool calls_math(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName().starts_with(math_prefix);
}

void offer_vector_math(Module& module, const InstructionSet& set) {
  // For `float`, the code generator has an estimate of its own.
  fold_reciprocal_roots(module, /*in_float=*/false);
  for (Function& function : module) {
    const auto calls = filter_to_vector(instructions_of<CallInst>(function),
                                        [](CallInst* call) { return calls_math(*call); });
    if (calls.empty()) continue;
    const DominatorTree dominators(function);
    const LoopInfo loops(dominators);
    for (CallInst* call : calls) {
      const Loop* loop = loops.getLoopFor(call->getParent());
      const BasicBlock* latch = loop != nullptr ? loop->getLoopLatch() : nullptr;
      const bool is_conditional = latch != nullptr && !dominators.dominates(call->getParent(), latch);
      VFABI::setVectorVariantNames(call, vector_forms(*call->getCalledFunction(), set, is_conditional));
    }
  }
}

void bind_math(Module& module, const KernelFacts& kernel, const InstructionSet& set) {
  // With strict math, all sets of x86-64 give the results of the one that cannot fuse.
  const bool has_two_forms = module.getTargetTriple().isX86();
  const bool is_strict = (kernel.options & bit(KernelOption::strict_math)) != 0;
  const MathForm form = set.has_fma && !(has_two_forms && is_strict) ? MathForm::fused : MathForm::unfused;
  for (Function* function : unlinked_math(module)) {
    if (!function->getName().ends_with(masked_suffix)) continue;
    const unsigned size = find_math(module.getContext(), form, scalar_name(*function))->getInstructionCount();
    for (CallInst* call : calls_of(*function)) remove_mask(*call, size > longest_unguarded);
  }
  const SmallVector<Function*> needed = unlinked_math(module);
  const auto is_wide = [](const Function* function) { return function->getReturnType()->isVectorTy(); };
  // What is left of a vector loop's calls runs a few times only.
  SmallVector<std::string> vectorized;
  for (const Function* wide : make_filter_range(needed, is_wide))
    vectorized.push_back(scalar_name(*wide).str());

  bool has_inlined = false;
  for (Function* function : needed) {
    Function* source = find_math(module.getContext(), form, scalar_name(*function));
    SmallVector<CallInst*> calls = calls_of(*function);
    for (CallInst* call : calls) call->removeFnAttr(VFABI::MappingsAttrName);
    if (is_wide(function)) {
      widen(*source, *function);
      inline_calls(calls, *function);
    } else {
      const bool is_hot = kernel.preferred && !set.is_rare && !is_contained(vectorized, function->getName());
      if (!is_hot || source->getInstructionCount() > longest_inlined_scalar) {
        erase_if(calls, [](const CallInst* call) { return !folds(*call); });
      }
      if (!calls.empty()) inline_calls(calls, copy_math(module, *source));
    }
    has_inlined |= !calls.empty();
  }
  if (has_inlined) {
    run_passes(module, inlined_passes, target_machine(module.getTargetTriple().str(), set.cpu, set.features));
  }
  if (!has_two_forms || form != MathForm::fused) return;
  for (Function* function : unlinked_math(module)) {
    function->setName((math_prefix + "fused_" + function->getName().drop_front(math_prefix.size())).str());
  }
}

void flush_subnormals(Function& function) {
  const bool is_x86 = function.getParent()->getTargetTriple().isX86();
  IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  // x86 moves its control register only to and from memory.
  Value* place = is_x86 ? builder.CreateAlloca(builder.getInt32Ty()) : nullptr;
  if (is_x86) builder.CreateIntrinsic(Intrinsic::x86_sse_stmxcsr, {place});
  Value* before = is_x86 ? static_cast<Value*>(builder.CreateLoad(builder.getInt32Ty(), place))
                         : builder.CreateIntrinsic(Intrinsic::aarch64_get_fpcr, {});
  const auto set_mode = [&](Value* mode) {
    if (is_x86) builder.CreateStore(mode, place);
    builder.CreateIntrinsic(is_x86 ? Intrinsic::ID{Intrinsic::x86_sse_ldmxcsr} : Intrinsic::aarch64_set_fpcr,
                            {is_x86 ? place : mode});
  };
  // FTZ and DAZ on x86, and FZ on arm64.
  set_mode(builder.CreateOr(before, is_x86 ? 0x8040 : 1 << 24));
  for (ReturnInst* exit : instructions_of<ReturnInst>(function)) {
    builder.SetInsertPoint(exit);
    set_mode(before);
  }
}

}  // namespace kiln::compiler::cpu
