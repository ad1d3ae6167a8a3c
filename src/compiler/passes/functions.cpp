#include "compiler/passes/functions.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Transforms/IPO/ArgumentPromotion.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/passes/own_copies.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral may_stay_attribute = "kiln-may-stay";

// A call keeps a loop on the CPU from being vectorized, so only much inlining is too much.
constexpr std::uint64_t many_copies = 16;
constexpr std::uint64_t least_size = 60;
constexpr std::uint64_t most_inlined_size = 6000;
/// For a function that shrinks when it is inlined, or whose call would keep its caller's variables in memory.
constexpr std::uint64_t most_profitable_size = 24'000;

constexpr StringLiteral tidy_passes = "function(sroa<modify-cfg>,early-cse,simplifycfg),globaldce";

Function* defined_callee(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && !callee->isDeclaration() ? callee : nullptr;
}

using CalleeOf = Function* (*)(const Instruction&);

void add_callees_first(Function& function, CalleeOf callee_of, SmallPtrSetImpl<Function*>& seen,
                       SmallVectorImpl<Function*>& order) {
  if (!seen.insert(&function).second) return;
  for (const Instruction& instruction : instructions(function)) {
    if (Function* callee = callee_of(instruction)) add_callees_first(*callee, callee_of, seen, order);
  }
  order.push_back(&function);
}

SmallVector<Function*> callees_first(Function& function, CalleeOf callee_of) {
  SmallPtrSet<Function*, 32> seen;
  SmallVector<Function*> order;
  add_callees_first(function, callee_of, seen, order);
  return order;
}

/// Calls `stays(function, copies)` with how often inlining would copy each function, callers first.
void count_copies(Function& entry, CalleeOf callee_of, function_ref<bool(Function&, std::uint64_t)> stays) {
  DenseMap<const Function*, std::uint64_t> copies;
  const SmallVector<Function*> order = callees_first(entry, callee_of);
  for (Function* function : reverse(order)) {
    const std::uint64_t own = function == &entry || stays(*function, copies[function]) ? 1 : copies[function];
    for (const Instruction& instruction : instructions(*function)) {
      if (const Function* callee = callee_of(instruction))
        copies[callee] = SaturatingAdd(copies[callee], own);
    }
  }
}

/// In instructions, once the math functions are inlined too.
std::uint64_t size_of(const Function& function) {
  constexpr std::uint64_t call_size = 20;
  return function.getInstructionCount() + call_size * count_if(instructions(function), [](const auto& each) {
                                            return isa<CallInst>(each) && !isa<IntrinsicInst>(each) &&
                                                   !primitive_called(each);
                                          });
}

/// Lambdas, and the templates of Kiln and of the standard library, count on their arguments being folded.
bool is_written_for_inlining(const Function& function) {
  const std::string name = demangle(function.getName().split('.').first);
  return StringRef(name).contains("::operator()") ||
         any_of(std::array{"_ZN4kiln", "_ZNK4kiln", "_ZSt", "_ZNSt", "_ZNKSt"},
                [&](StringRef prefix) { return function.getName().starts_with(prefix); });
}

/// Requires that all that can be is passed by value.
bool is_better_inlined(const Function& function) {
  return !function.hasFnAttribute(Attribute::NoInline) &&
         any_of(function.args(), [](const Argument& each) { return each.getType()->isPointerTy(); }) &&
         function.getNumUses() * size_of(function) <= most_profitable_size;
}

bool is_plain_constant(const Constant& constant) {
  if (const auto* global = dyn_cast<GlobalValue>(&constant)) {
    const auto* variable = dyn_cast<GlobalVariable>(global);
    return variable != nullptr && variable->hasInitializer() &&
           !variable->getInitializer()->needsRelocation();
  }
  return all_of(constant.operand_values(), [](const Value* part) {
    return isa<Constant>(part) && is_plain_constant(*cast<Constant>(part));
  });
}

bool is_self_contained(const CallInst& call) {
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr) return false;
  if (callee->isIntrinsic()) return !callee->isTargetIntrinsic();
  const std::optional<Primitive> primitive = primitive_of(*callee);
  if (!primitive) return may_stay(*callee) || callee->getName().starts_with(math_prefix);
  if (primitive == Primitive::fail) return all_of(call.args(), IsaPred<Constant>);
  return is_contained({Primitive::fail_index, Primitive::check_index, Primitive::last_stride,
                       Primitive::read_only, Primitive::no_alias},
                      *primitive);
}

bool is_self_contained(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  if (instruction.isAtomic() || (call != nullptr && !is_self_contained(*call))) return false;
  return all_of(call != nullptr ? call->args() : instruction.operands(), [](const Use& operand) {
    return !isa<Constant>(operand) || is_plain_constant(*cast<Constant>(operand));
  });
}

bool holds_pointer(const Type* type) {
  return type->isPointerTy() || any_of(type->subtypes(), holds_pointer);
}

bool hides_pointer(const Instruction& instruction) {
  if (isa<StoreInst, ReturnInst, PtrToIntInst>(instruction)) {
    return instruction.getNumOperands() > 0 && holds_pointer(instruction.getOperand(0)->getType());
  }
  return isa<LoadInst, IntToPtrInst, ExtractValueInst>(instruction) && holds_pointer(instruction.getType());
}

/// Pointer arithmetic, as a view does it, rather than a step to a member or into a member that is an array.
bool steps_over_elements(const Value& address) {
  const auto* step = dyn_cast<GetElementPtrInst>(&address);
  return step != nullptr && !isa<Constant>(step->getOperand(1));
}

/// Whether the function takes `pointer` for the start of an array of any length.
bool is_indexed(const Value& pointer) {
  return any_of(pointer.uses(), [](const Use& use) {
    const auto& user = *cast<Instruction>(use.getUser());
    const Function* callee = kept_callee(user);
    return callee != nullptr ? is_indexed(*callee->getArg(use.getOperandNo())) : steps_over_elements(user);
  });
}

/// An object that could be the host's is read by the kernel itself, which can have those parts copied.
bool may_pass(const Value& pointer, const Argument& parameter, const Function& kernel) {
  const Value* address = &pointer;
  for (; isa<GetElementPtrInst>(address); address = cast<User>(address)->getOperand(0)) {
    if (steps_over_elements(*address)) break;
  }
  const Value* object = getUnderlyingObject(address, 0);
  if (const auto* own = dyn_cast<Argument>(object)) return own->getParent() != &kernel;
  if (const auto* constant = dyn_cast<Constant>(object)) return is_plain_constant(*constant);
  return isa<AllocaInst>(object) || primitive_called(*object) == Primitive::local_acquire ||
         steps_over_elements(*address) || is_indexed(parameter);
}

bool shows_its_effects(const Function& function, const Function& kernel) {
  const auto passes_well = [&](const User* call) {
    return all_of(function.args(), [&](const Argument& parameter) {
      return !holds_pointer(parameter.getType()) ||
             (parameter.getType()->isPointerTy() &&
              may_pass(*call->getOperand(parameter.getArgNo()), parameter, kernel));
    });
  };
  return none_of(instructions(function), hides_pointer) && all_of(function.users(), passes_well);
}

void inline_everywhere(Function& function) {
  for (User* call : to_vector(function.users())) {
    InlineFunctionInfo info;
    InlineFunction(*cast<CallInst>(call), info);
  }
  function.eraseFromParent();
}

/// Has callers load what a function reads of the structs that it is given, such as the members of a view.
void pass_by_value(Module& module) {
  Optimizer optimizer(module);
  optimizer.run(module, tidy_passes);
  optimizer.run(module, "cgscc(function-attrs),deadargelim");
  ModulePassManager passes;
  passes.addPass(createModuleToPostOrderCGSCCPassAdaptor(ArgumentPromotionPass(/*MaxElements=*/0)));
  optimizer.run(module, passes);
  optimizer.run(module, tidy_passes);
}

/// The hints speak of the kernel's arguments, so only the kernel may hold them.
void move_hints_to_callers(Function& function) {
  for (CallInst* hint : instructions_of<CallInst>(function)) {
    const std::optional<Primitive> primitive = primitive_called(*hint);
    if (primitive != Primitive::last_stride && primitive != Primitive::read_only &&
        primitive != Primitive::no_alias) {
      continue;
    }
    const auto* parameter = dyn_cast<Argument>(hint->getArgOperand(0));
    if (parameter != nullptr && primitive == Primitive::last_stride) {
      for (User* call : function.users()) {
        Use& stride = call->getOperandUse(parameter->getArgNo());
        stride = IRBuilder<>(cast<CallInst>(call)).CreateCall(hint->getCalledFunction(), stride.get());
      }
    }
    replace(*hint, hint->getArgOperand(0));
  }
}

}  // namespace

void find_candidates(Function& entry, SmallPtrSetImpl<Function*>& candidates) {
  count_copies(entry, defined_callee, [&](Function& function, std::uint64_t copies) {
    // With -fno-inline every function has the mark, Kiln's own entry too.
    if (entry.hasFnAttribute(Attribute::NoInline)) function.removeFnAttr(Attribute::NoInline);
    if (copies >= many_copies || function.hasFnAttribute(Attribute::NoInline)) candidates.insert(&function);
    return false;
  });
}

void mark_if_it_may_stay(Function& function) {
  const bool is_worth_it = function.hasFnAttribute(Attribute::NoInline) || size_of(function) >= least_size;
  if (is_worth_it && isInlineViable(function).isSuccess() && !function.hasAddressTaken() &&
      any_of(instructions(function), IsaPred<ReturnInst>) &&
      all_of(instructions(function), [](const Instruction& each) { return is_self_contained(each); })) {
    function.addFnAttr(may_stay_attribute);
  }
}

bool may_stay(const Function& function) { return function.hasFnAttribute(may_stay_attribute); }

bool calls_what_may_stay(const Function& function) { return any_of(instructions(function), kept_callee); }

Function* kept_callee(const Instruction& instruction) {
  Function* callee = defined_callee(instruction);
  return callee != nullptr && may_stay(*callee) ? callee : nullptr;
}

SmallVector<Function*> callees_first(Function& kernel) { return callees_first(kernel, kept_callee); }

void settle_calls(Function& kernel) {
  if (!calls_what_may_stay(kernel)) return;
  Module& module = *kernel.getParent();
  SmallVector<Function*> cheap;
  count_copies(kernel, kept_callee, [&](Function& function, std::uint64_t copies) {
    const std::uint64_t most = is_written_for_inlining(function) ? most_profitable_size : most_inlined_size;
    const bool stays = function.hasFnAttribute(Attribute::NoInline) ||
                       (copies >= many_copies && copies > most / size_of(function));
    if (!stays) cheap.push_back(&function);
    return stays;
  });
  for (Function* function : reverse(cheap)) inline_everywhere(*function);

  for (bool changed = true; changed && calls_what_may_stay(kernel);) {
    pass_by_value(module);
    const SmallVector<Function*> order = callees_first(kernel);
    const auto* opaque = find_if(order, [&](const Function* each) {
      return each != &kernel && (!shows_its_effects(*each, kernel) || is_better_inlined(*each));
    });
    changed = opaque != order.end();
    if (changed) inline_everywhere(**opaque);
  }
  for (Function* function : callees_first(kernel)) {
    if (function == &kernel) continue;
    move_hints_to_callers(*function);
    function->addFnAttr(Attribute::NoInline);
    function->setNotConvergent();
    for (User* call : function->users()) cast<CallInst>(call)->setNotConvergent();
  }
  run_passes(module, tidy_passes);
  resolve_own_copies(kernel, /*is_kernel=*/true);
  run_passes(module, tidy_passes);
}

void inline_all_but_numeric(Function& kernel) {
  const auto is_number = [](const Type* type) {
    return type->isFloatTy() || type->isDoubleTy() || type->isIntegerTy(32) || type->isIntegerTy(64);
  };
  for (Function* function : callees_first(kernel)) {
    if (function != &kernel && !all_of(function->getFunctionType()->subtypes(), is_number)) {
      inline_everywhere(*function);
    }
  }
}

}  // namespace kiln::compiler
