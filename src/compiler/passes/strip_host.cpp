#include "compiler/passes/strip_host.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/vtables.hpp"
#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

bool serves_only_the_host(const CallInst& call) {
  switch (call.getIntrinsicID()) {
    case Intrinsic::prefetch:
    case Intrinsic::var_annotation:
    case Intrinsic::fake_use:
    case Intrinsic::sideeffect:
    case Intrinsic::donothing:
      return true;
    default:
      break;
  }
  // A handler that does not return is left to become a failure.
  const StringRef name = call.getCalledOperand()->getName();
  const bool is_handler = name.starts_with("__ubsan_handle_") || name == "__asan_handle_no_return";
  return isa<InstrProfInstBase>(call) || primitive_called(call) == Primitive::local_release ||
         (is_handler && !call.doesNotReturn());
}

/// Inlining turns `noalias` into a promise that barriers do not touch the memory, which is false.
AttributeList parameter_attributes(AttributeList attributes, unsigned count, LLVMContext& context) {
  attributes = attributes.removeFnAttributes(context);
  for (unsigned parameter = 0; parameter < count; ++parameter) {
    attributes = attributes.removeParamAttribute(context, parameter, Attribute::NoAlias);
  }
  return attributes;
}

void strip_call(CallInst& call) {
  if (isa<IntrinsicInst>(call)) {
    return;
  }
  if (primitive_called(call)) {
    // The declaration says all. `noundef` would be wrong: a shuffle carries the padding of structs.
    call.setAttributes({});
    return;
  }
  call.setAttributes(parameter_attributes(call.getAttributes(), call.arg_size(), call.getContext()));
  call.setDoesNotThrow();
  call.setTailCall(false);
  if (call.isIndirectCall()) {
    call.setConvergent();
  }
}

void strip_body(Function& function) {
  for (BasicBlock& block : function) {
    if (auto* invoke = dyn_cast<InvokeInst>(block.getTerminator())) {
      changeToCall(invoke);
    }
  }
  removeUnreachableBlocks(function);
  watch_vtable_reads(function);
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (auto* call = dyn_cast<CallInst>(&instruction)) {
      if (serves_only_the_host(*call)) {
        call->eraseFromParent();
      } else {
        strip_call(*call);
      }
    }
  }
  // At -O0 every function has `noinline`.
  const bool no_inline = function.hasFnAttribute(Attribute::NoInline) && !function.hasOptNone();
  const bool never_returns = function.doesNotReturn();
  function.setAttributes(
      parameter_attributes(function.getAttributes(), function.arg_size(), function.getContext()));
  if (never_returns) function.setDoesNotReturn();
  if (no_inline) function.addFnAttr(Attribute::NoInline);
  function.setDoesNotThrow();
  function.setConvergent();
}

}  // namespace

void strip_host(Module& module) {
  drop_type_tests(module);
  for (Function& function : module) {
    if (const std::optional<Primitive> primitive = primitive_of(function)) {
      declare(module, *primitive);
    } else if (!function.isDeclaration()) {
      strip_body(function);
    }
  }
}

}  // namespace kiln::compiler
