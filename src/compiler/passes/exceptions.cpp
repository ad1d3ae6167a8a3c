#include "compiler/passes/exceptions.hpp"

#include <optional>
#include <string>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/primitives.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

StringRef string_argument(const CallInst& call, unsigned index) {
  StringRef text;
  const bool is_string = index < call.arg_size() && call.getArgOperand(index)->getType()->isPointerTy() &&
                         getConstantStringInfo(call.getArgOperand(index), text);
  return is_string ? text : StringRef();
}

std::string with_detail(const Twine& cause, StringRef detail) {
  return detail.empty() ? cause.str() : (cause + ": " + detail).str();
}

/// A throw allocates the exception, constructs it and then passes it, with its type, to `__cxa_throw`.
std::string cause_of_throw(const CallInst& allocation) {
  std::string type = "an exception";
  StringRef message;
  for (const User* user : allocation.users()) {
    const auto* call = dyn_cast<CallInst>(user);
    if (call == nullptr) {
      continue;
    }
    if (call->getCalledOperand()->getName() == "__cxa_throw") {
      type = demangle(call->getArgOperand(1)->getName());
      type.erase(0, StringRef("typeinfo for ").size());
    } else if (const StringRef literal = string_argument(*call, 1); !literal.empty()) {
      message = literal;
    }
  }
  return with_detail("threw " + type, message);
}

/// Why a call to `name`, which does not return, ends the item.
std::string cause_of_exit(const CallInst& call, StringRef name) {
  if (name == "__assert_fail") {
    return with_detail("assertion failed", string_argument(call, 0));
  }
  if (name == "__assert_rtn" || name.starts_with("std::__glibcxx_assert_fail")) {
    return with_detail("assertion failed", string_argument(call, 3));
  }
  if (name == "__chk_fail") {
    return "_FORTIFY_SOURCE found a buffer overflow";
  }
  if (name.consume_front("std::__throw_")) {
    name.consume_back("_fmt");
    const StringRef message = string_argument(call, 0);
    return with_detail("threw std::" + name, message.contains('%') ? message.split(": ").first : message);
  }
  return name.starts_with("llvm.") ? "reached a trap" : ("called " + name).str();
}

/// A program's own way to end, such as `[[noreturn]] void fatal(...)`, mostly says why on a stream first.
bool prints_last_words(const Function& function) {
  return function.doesNotReturn() && any_of(instructions(function), [](const Instruction& each) {
           const auto* call = dyn_cast<CallInst>(&each);
           const StringRef name = call != nullptr ? call->getCalledOperand()->getName() : "";
           return name.contains("basic_ostream") || name.starts_with("_ZNSo");
         });
}

using Functions = SmallPtrSet<const Function*, 4>;

std::optional<std::string> cause_of(const CallInst& call, const Functions& last_words) {
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || primitive_of(*callee) ||
      !(callee->isDeclaration() || last_words.contains(callee))) {
    return std::nullopt;
  }
  if (callee->getName() == "__cxa_allocate_exception") {
    return cause_of_throw(call);
  }
  if (callee->getName() == "__cxa_rethrow") {
    return "threw an exception";
  }
  if (!callee->doesNotReturn()) {
    return std::nullopt;
  }
  const std::string name = callee->isIntrinsic() ? callee->getName().str() : readable_name(callee->getName());
  return cause_of_exit(call, StringRef(name).split('(').first);
}

/// As in `std::array::at`, whose message formats the index and the size.
bool reports_an_index(const CallInst& call) {
  return call.getCalledFunction()->getName().contains("__throw_out_of_range_fmt") && call.arg_size() == 3 &&
         call.getArgOperand(1)->getType()->isIntegerTy(64) &&
         call.getArgOperand(2)->getType()->isIntegerTy(64);
}

CallInst* with_cause(CallInst* failure, StringRef cause) {
  failure->addFnAttr(Attribute::get(failure->getContext(), cause_attribute, cause));
  return failure;
}

void fail_at(CallInst& call, StringRef cause) {
  IRBuilder<> builder(&call);
  if (reports_an_index(call)) {
    Function& fail_index = declare(*call.getModule(), Primitive::fail_index);
    with_cause(builder.CreateCall(&fail_index, {call.getArgOperand(1), call.getArgOperand(2)}), cause);
  } else {
    create_failure(builder, cause);
  }
  changeToUnreachable(&call);
}

bool convert_first_exit(BasicBlock& block, const Functions& last_words) {
  for (Instruction& instruction : block) {
    auto* call = dyn_cast<CallInst>(&instruction);
    // The allocation stands for the whole throw, wherever its block is.
    if (call == nullptr || call->getCalledOperand()->getName() == "__cxa_throw") {
      continue;
    }
    if (const std::optional<std::string> cause = cause_of(*call, last_words)) {
      fail_at(*call, *cause);
      return true;
    }
  }
  return false;
}

}  // namespace

CallInst* create_failure(IRBuilderBase& builder, StringRef cause) {
  Function& fail = declare(*builder.GetInsertBlock()->getModule(), Primitive::fail);
  Constant* null = Constant::getNullValue(builder.getPtrTy());
  return with_cause(builder.CreateCall(&fail, {null, null, builder.getInt32(0)}), cause);
}

void exceptions_to_failures(Module& module) {
  Functions last_words;
  for (const Function& function : module) {
    if (prints_last_words(function)) last_words.insert(&function);
  }
  for (Function& function : module) {
    bool changed = false;
    for (BasicBlock& block : function) {
      changed |= convert_first_exit(block, last_words);
    }
    if (changed) {
      removeUnreachableBlocks(function);
    }
  }
}

}  // namespace kiln::compiler
