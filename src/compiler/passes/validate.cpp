#include "compiler/passes/validate.hpp"

#include <optional>

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/failures.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/passes/printf.hpp"
#include "compiler/passes/vtables.hpp"
#include "compiler/primitives.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

using Reason = std::optional<std::string>;

constexpr std::string_view wide_atomic =
    "uses an atomic operation on a value that is wider than 64 bits or is not aligned to its size";

std::string quoted(const Value& value) { return "'" + readable_name(value.getName()) + "'"; }

// The endings of the reasons that hold only until the program is linked.
constexpr StringLiteral no_body =
    ", whose body is in none of the objects and static libraries that Kiln has compiled for this program";
constexpr StringLiteral no_target = "; its targets cannot be known";
constexpr StringLiteral no_value = ", which has no value in this file";

// Of those that hold until the kernel is given the host's addresses.
constexpr StringLiteral no_address = ", which belongs to the host, in a way that a launch cannot provide for";

Cure cure_for(StringRef reason) {
  if (reason.ends_with(no_address)) return Cure::launch;
  const bool may_link =
      reason.ends_with(no_body) || reason.ends_with(no_target) || reason.ends_with(no_value);
  return may_link ? Cure::link : Cure::none;
}

/// Whether it belongs to the C library or to Kiln's, which are compiled for the host alone.
bool is_host_library(const Function& function) {
  LibFunc known{};
  return function.getName().starts_with("_ZN4kiln") || function.getName().starts_with("_ZNK4kiln") ||
         TargetLibraryInfoImpl(function.getParent()->getTargetTriple()).getLibFunc(function, known);
}

bool is_portable(Intrinsic::ID intrinsic) {
  using namespace Intrinsic;
  // clang-format off
  static constexpr std::array portable = std::to_array<ID>({
      assume, lifetime_start, lifetime_end, experimental_noalias_scope_decl,
      Intrinsic::memcpy, memcpy_inline, Intrinsic::memmove, Intrinsic::memset, memset_inline, ptrmask,
      Intrinsic::abs, smin, smax, umin, umax, scmp, ucmp, bswap, bitreverse, ctpop, ctlz, cttz, fshl, fshr,
      sadd_sat, ssub_sat, uadd_sat, usub_sat, sadd_with_overflow, ssub_with_overflow, smul_with_overflow,
      uadd_with_overflow, usub_with_overflow, umul_with_overflow,
      Intrinsic::sqrt, Intrinsic::fabs, Intrinsic::floor, Intrinsic::ceil, Intrinsic::trunc, Intrinsic::rint,
      Intrinsic::nearbyint, Intrinsic::round, Intrinsic::roundeven, Intrinsic::copysign, Intrinsic::fma, fmuladd,
      Intrinsic::minnum, Intrinsic::maxnum, Intrinsic::minimum, Intrinsic::maximum,
      is_fpclass, fptosi_sat, fptoui_sat,
  });
  // clang-format on
  return is_contained(portable, intrinsic);
}

/// The name that the source has, although _FORTIFY_SOURCE turns `printf` into `__printf_chk`.
std::string name_in_source(const Function& callee) {
  StringRef name = callee.getName();
  return name.consume_front("__") && name.consume_back("_chk") ? name.str() : demangle(callee.getName());
}

Reason check_bodiless_call(const Function& callee) {
  const std::string name = name_in_source(callee);
  const auto is_any = [&](std::initializer_list<StringRef> names) { return is_contained(names, name); };
  if (name.starts_with("operator new") || name.starts_with("operator delete") ||
      is_any({"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free"})) {
    return "uses the heap, through " + quoted(callee) + "; use std::array, kiln::Local or a view of an Array";
  }
  if (name.starts_with("std::ostream::") || StringRef(name).contains("std::basic_ostream")) {
    return "prints through '" + name + "'; use kiln::print or printf";
  }
  if (name.starts_with("__cxa_guard_") || name == "__cxa_atexit") {
    return "has a static local variable that is initialized at run time; make it constexpr or pass it as an "
           "argument";
  }
  if (name == vtable_reader_name) {
    return ("uses dynamic_cast or a virtual base" + no_target).str();
  }
  // Passes leave such notes for the steps that find the host's data.
  if (StringRef(name).starts_with("kiln.")) return "uses data" + no_address.str();
  if (name == "__dynamic_cast") {
    return "uses dynamic_cast; devices have no run-time type information";
  }
  if (name.starts_with("__atomic_")) {
    return std::string(wide_atomic);
  }
  return "calls '" + name + "'" + (is_host_library(callee) ? ", which only the host can run" : no_body.str());
}

Reason check_call(const CallBase& call) {
  if (const auto* assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
    return ("uses inline assembly: \"" + StringRef(assembly->getAsmString()).split('\n').first + "\"").str();
  }
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr) {
    return ("makes an indirect call that is variadic, or whose type is not the function's" + no_target).str();
  }
  if (callee->isIntrinsic()) {
    const Intrinsic::ID id = callee->getIntrinsicID();
    // The variable that these serve is reported instead.
    if (is_portable(id) || id == Intrinsic::threadlocal_address || id == Intrinsic::stacksave ||
        id == Intrinsic::stackrestore) {
      return std::nullopt;
    }
    return "uses '" + callee->getName().str() + "', an operation that only the host's processor has";
  }
  if (may_stay(*callee)) return std::nullopt;
  if (!callee->isDeclaration()) {
    return "calls " + quoted(*callee) +
           (callee->isVarArg()
                ? ", which is variadic; use a parameter pack"
                : ", which is recursive and has a barrier, a collective or a Local; write it as a loop");
  }
  if (const Reason why = why_not_printed(call)) return "calls '" + name_in_source(*callee) + "', but " + *why;
  if (primitive_of(*callee) == Primitive::text && !is_literal(*call.getArgOperand(0))) {
    return "prints a string that is not a literal";
  }
  if (primitive_of(*callee) || callee->getName().starts_with(math_prefix)) {
    return std::nullopt;
  }
  return check_bodiless_call(*callee);
}

Reason check_global(const GlobalValue& global) {
  const StringRef name = global.getName();
  if (name.starts_with("_ZTV") || name.starts_with("_ZTI")) {
    return "uses the " + demangle(name) + "; devices have no run-time type information";
  }
  const auto* variable = dyn_cast<GlobalVariable>(&global);
  if (variable == nullptr) {
    return "takes the address of the function " + quoted(global) + "; pass a lambda instead";
  }
  // A guard variable is reported through the call that goes with it.
  if (variable->hasInitializer() || is_local_memory(*variable) || name.starts_with("_ZGV") ||
      name == "__dso_handle") {
    return std::nullopt;
  }
  if (variable->isThreadLocal()) {
    return "uses the thread_local variable " + quoted(global) + "; pass it as an argument";
  }
  if (variable->isConstant()) {
    return "uses the constant " + quoted(global) + no_value.str();
  }
  return "uses the global variable " + quoted(global) + no_address.str();
}

/// Looks through constant expressions and the contents of constant tables.
Reason check_constant(const Constant& root) {
  SetVector<const Constant*> constants;
  constants.insert(&root);
  for (std::size_t next = 0; next < constants.size(); ++next) {
    if (const auto* global = dyn_cast<GlobalValue>(constants[next])) {
      if (Reason reason = check_global(*global)) {
        return reason;
      }
    }
    for (const Value* operand : constants[next]->operand_values()) {
      if (const auto* constant = dyn_cast<Constant>(operand)) {
        constants.insert(constant);
      }
    }
  }
  return std::nullopt;
}

bool is_long_double(const Value* value) {
  const Type* type = value->getType()->getScalarType();
  return type->isX86_FP80Ty() || type->isFP128Ty() || type->isPPC_FP128Ty();
}

Reason check_instruction(const Instruction& instruction) {
  if (is_long_double(&instruction) || any_of(instruction.operand_values(), is_long_double)) {
    return "uses long double, which devices lack; use double";
  }
  if (instruction.isAtomic() && !isa<FenceInst>(instruction) &&
      instruction.getDataLayout().getTypeSizeInBits(instruction.getAccessType()) > 64) {
    return std::string(wide_atomic);
  }
  if (const auto* alloca = dyn_cast<AllocaInst>(&instruction); alloca && !alloca->isStaticAlloca()) {
    return "has an array whose size is known only at run time; use std::array or kiln::local_memory";
  }
  if (isa<IndirectBrInst>(instruction)) {
    return "uses a computed goto";
  }
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (Reason reason = call != nullptr ? check_call(*call) : std::nullopt) {
    return reason;
  }
  for (const Use& operand : call != nullptr ? call->args() : instruction.operands()) {
    const auto* constant = dyn_cast<Constant>(operand);
    if (Reason reason = constant != nullptr ? check_constant(*constant) : std::nullopt) {
      return reason;
    }
  }
  return std::nullopt;
}

/// Without template arguments, which can fill a screen.
StringRef name_of(const DILocation& frame) {
  const StringRef name = frame.getScope()->getSubprogram()->getName();
  return name.starts_with("operator<") ? name : name.split('<').first;
}

/// The frames from the fault out to the kernel's body, without the frames of Kiln's own that call the body.
std::string call_chain(const DILocation* location) {
  SmallVector<const DILocation*> frames;
  for (; location != nullptr; location = location->getInlinedAt()) {
    frames.push_back(location);
  }
  if (any_of(frames, user_frame)) {
    while (is_library_file(file_of(*frames.back()->getScope()))) {
      frames.pop_back();
    }
  }
  std::string chain;
  for (const DILocation* frame : frames) {
    chain +=
        (Twine(chain.empty() ? "\n  in " : "\n  called from ") + name_of(*frame) + " at " + describe(*frame))
            .str();
  }
  return chain;
}

}  // namespace

std::vector<Problem> validate(const Function& kernel) {
  std::vector<Problem> problems;
  // A recursive function is not inlined, and may hold more problems.
  for (const Function& function : *kernel.getParent()) {
    if (function.isVarArg()) {
      continue;
    }
    for (const Instruction& instruction : instructions(function)) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      if (call != nullptr && call->getCalledFunction() == &function) {
        continue;
      }
      if (Reason reason = check_instruction(instruction)) {
        problems.push_back({.instruction = &instruction, .reason = *reason, .cure = cure_for(*reason)});
      }
    }
  }
  return problems;
}

void Reporter::report(const Problem& problem) {
  const DILocation* location = problem.instruction->getDebugLoc().get();
  const DILocation* frame = user_frame(location);
  if (!reported_.insert(problem.reason + (frame != nullptr ? describe(*frame) : "")).second) {
    return;
  }
  const std::string message = "kiln: a kernel " + problem.reason + call_chain(location);
  const Function& function = *problem.instruction->getFunction();
  function.getContext().diagnose(
      DiagnosticInfoUnsupported(function, message, DebugLoc(frame != nullptr ? frame : location)));
}

void Reporter::report(Error error, LLVMContext& context) {
  const std::string message = "kiln: " + toString(std::move(error));
  if (reported_.insert(message).second) context.emitError(message);
}

}  // namespace kiln::compiler
