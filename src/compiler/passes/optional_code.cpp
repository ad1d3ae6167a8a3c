#include "compiler/passes/optional_code.hpp"

#include <map>

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/exceptions.hpp"
#include "compiler/passes/validate.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral begin_name = "kiln.optional.begin";
constexpr StringLiteral end_name = "kiln.optional.end";

CallInst* call_marker(IRBuilder<>& builder, StringRef name, Type* result, Value& argument) {
  Module& module = *builder.GetInsertBlock()->getModule();
  auto* marker = cast<Function>(module.getOrInsertFunction(name, result, argument.getType()).getCallee());
  marker->setOnlyAccessesInaccessibleMemory();
  marker->setDoesNotThrow();
  marker->setWillReturn();
  marker->addFnAttr(Attribute::NoMerge);
  return builder.CreateCall(marker, &argument);
}

bool calls(const Instruction& instruction, StringRef name) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() == name;
}

/// Which parts of a kernel are optional.
class OptionalParts {
 public:
  explicit OptionalParts(Function& kernel) {
    required_.insert(&kernel);
    for (std::size_t next = 0; next < required_.size(); ++next) {
      for (const CallInst* call : instructions_of<CallInst>(*required_[next])) {
        Function* callee = call->getCalledFunction();
        if (callee != nullptr && !callee->isDeclaration() && enclosure_of(*call) == nullptr) {
          required_.insert(callee);
        }
      }
    }
  }

  /// The name of the target that `instruction` belongs to, or nothing if it is required.
  std::string target_of(const Instruction& instruction) {
    StringRef name;
    if (const CallInst* beginning = enclosure_of(instruction)) {
      getConstantStringInfo(beginning->getArgOperand(0), name);
    } else if (!is_contained(required_, instruction.getFunction())) {
      name = instruction.getFunction()->getName();
    }
    return readable_name(name);
  }

 private:
  struct Enclosures {
    DominatorTree dominators;
    SmallVector<CallInst*> beginnings;
  };

  /// The innermost beginning that has been passed, and whose end has not.
  const CallInst* enclosure_of(const Instruction& instruction) {
    auto& function = const_cast<Function&>(*instruction.getFunction());
    const auto [entry, is_new] = enclosures_.try_emplace(&function);
    DominatorTree& dominators = entry->second.dominators;
    if (is_new) {
      dominators.recalculate(function);
      copy_if(instructions_of<CallInst>(function), std::back_inserter(entry->second.beginnings),
              [](const CallInst* call) { return calls(*call, begin_name); });
    }
    const auto precedes = [&](const Value* mark) { return dominators.dominates(mark, &instruction); };
    const CallInst* innermost = nullptr;
    for (const CallInst* beginning : entry->second.beginnings) {
      if (precedes(beginning) && none_of(beginning->users(), precedes) &&
          (innermost == nullptr || dominators.dominates(innermost, beginning))) {
        innermost = beginning;
      }
    }
    return innermost;
  }

  SetVector<Function*> required_;
  std::map<const Function*, Enclosures> enclosures_;
};

}  // namespace

Value* begin_optional_code(IRBuilder<>& builder, const Function& target) {
  return call_marker(builder, begin_name, builder.getInt32Ty(),
                     *builder.CreateGlobalString(target.getName()));
}

void end_optional_code(IRBuilder<>& builder, Value& beginning) {
  call_marker(builder, end_name, builder.getVoidTy(), beginning);
}

bool excuse_optional_code(Function& kernel, bool is_linked, bool may_simplify) {
  Module& module = *kernel.getParent();
  if (module.getFunction(begin_name) == nullptr) return false;
  SmallVector<std::pair<WeakVH, std::string>> excused;
  OptionalParts parts(kernel);
  for (const Problem& problem : validate(kernel)) {
    auto& instruction = const_cast<Instruction&>(*problem.instruction);
    if (calls(instruction, begin_name) || calls(instruction, end_name) || problem.cure == Cure::launch ||
        (problem.cure == Cure::link && !is_linked)) {
      continue;
    }
    if (const std::string target = parts.target_of(instruction); !target.empty()) {
      excused.emplace_back(&instruction, "reached '" + target + "', which " + problem.reason);
    }
  }
  for (const auto& [handle, cause] : excused) {
    // A failure takes the rest of its block with it.
    auto* instruction = cast_or_null<Instruction>(handle);
    if (instruction == nullptr) continue;
    if (isa<PHINode>(instruction)) instruction = &*instruction->getParent()->getFirstNonPHIIt();
    IRBuilder<> builder(instruction);
    create_failure(builder, cause);
    changeToUnreachable(instruction);
  }
  unmark_optional_code(module);
  if (may_simplify) {
    clean_up(module);
  } else {
    run_passes(module, "function(unreachableblockelim),globaldce");
  }
  return !excused.empty();
}

void unmark_optional_code(Module& module) {
  for (const StringRef name : {end_name, begin_name}) {
    Function* marker = module.getFunction(name);
    if (marker == nullptr) continue;
    for (User* user : make_early_inc_range(marker->users())) {
      replace(*cast<Instruction>(user), PoisonValue::get(Type::getInt32Ty(module.getContext())));
    }
    marker->eraseFromParent();
  }
}

}  // namespace kiln::compiler
