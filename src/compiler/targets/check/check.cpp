// The `check` image: the kernel as one host function that runs one item and calls the runtime's primitives.
// It starts from a form of its own, because simplifying merges, moves and invents accesses.
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/legalize/passes.hpp"
#include "compiler/matrix_unit.hpp"
#include "compiler/passes/flatten.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/passes/local_memory.hpp"
#include "compiler/passes/recursion.hpp"
#include "compiler/primitives.hpp"
#include "compiler/source_location.hpp"
#include "compiler/targets/check/accesses.hpp"
#include "compiler/targets/check/divisions.hpp"
#include "compiler/targets/check/stack.hpp"
#include "compiler/targets/check/variables.hpp"
#include "compiler/targets/lowerings.hpp"
#include "kiln/detail/abi/check.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral native_double_attribute = "kiln-native-double";

void acquire_local_memory(Function& entry) {
  Module& module = *entry.getParent();
  std::uint64_t site = 0;
  for (GlobalVariable& local : make_early_inc_range(module.globals())) {
    if (!is_local_memory(local)) {
      continue;
    }
    convertUsersOfConstantsToInstructions({&local});
    IRBuilder<> builder(&entry.getEntryBlock().front());
    local.replaceAllUsesWith(builder.CreateCall(
        &declare(module, Primitive::local_acquire),
        {builder.getInt64(local.getValueType()->getArrayNumElements()),
         builder.getInt64(local.getAlign().valueOrOne().value()), builder.getInt64(site++)}));
    local.eraseFromParent();
  }
}

/// Gives each barrier and subgroup operation an id of its own, so that `check` can tell when items wait at
/// different ones.
void name_collectives(Module& module, Texts& texts) {
  unsigned count = 0;
  for (const Primitive collective : {Primitive::barrier, Primitive::subgroup_barrier,
                                     Primitive::subgroup_shuffle, Primitive::subgroup_ballot}) {
    replace_calls(module, collective, [&](IRBuilder<>& builder, CallInst& call) {
      const std::string line = place_of(call);
      const std::string unique = line + "#" + std::to_string(count++);
      const std::uint64_t id = detail::text_id(unique.data(), unique.size());
      texts[id] = line;
      SmallVector<Value*> arguments(call.args());
      arguments.push_back(builder.getInt64(id));
      return call_runtime(builder, call.getCalledFunction()->getName().str() + "_at", call.getType(),
                          arguments);
    });
  }
}

/// Binds the primitives to the runtime, whose exceptions may unwind through the
/// kernel.
void call_the_host(Function& entry) {
  for (Function& function : *entry.getParent()) {
    if (primitive_of(function)) function.setAttributes({});
  }
  for (Function* function : callees_first(entry)) {
    // What was inferred of a function held before it called the runtime.
    for (const auto kind :
         {Attribute::NoUnwind, Attribute::Memory, Attribute::WillReturn, Attribute::NoSync}) {
      function->removeFnAttr(kind);
    }
    function->setUWTableKind(UWTableKind::Default);
    // Every kernel has this image and few runs use it, so a quick compile matters more than quick code.
    function->addFnAttr(Attribute::OptimizeNone);
    function->addFnAttr(Attribute::NoInline);
  }
}

void flatten_as_written(Module& module, ArrayRef<Function*> entries, const Module& host) {
  preserve_accesses(module);
  if (describes_variables(host)) pin_variables(module);
  flatten(module, entries);
  unpin_variables(module);
}

/// Gives `kernel` the sanitizers and frame pointers that the program is being built with.
void inherit_host_attributes(Function& kernel, const Function& host_entry) {
  for (const Attribute::AttrKind sanitizer : {Attribute::SanitizeAddress, Attribute::SanitizeThread,
                                              Attribute::SanitizeMemory, Attribute::SanitizeHWAddress}) {
    if (host_entry.hasFnAttribute(sanitizer)) {
      kernel.addFnAttr(sanitizer);
    }
  }
  if (host_entry.hasFnAttribute("frame-pointer")) {
    kernel.addFnAttr(host_entry.getFnAttribute("frame-pointer"));
  }
}

/// Has each index, access, division, failure, barrier and subgroup operation give the runtime its source
/// line.
void instrument(Kernel& whole, const OwnForm::Context& context, Texts& texts) {
  Function& kernel = whole.entry();
  // Whether it needs `double` is up to the form that GPUs get.
  if (!context.options.soft_double && computes_with_double(context.simplified.entry())) {
    kernel.addFnAttr(native_double_attribute);
  }
  size_stacks(*whole.module, whole.options, /*on_host=*/true);
  for (Function* function : callees_first(kernel)) {
    guard_stack(*function);
    guard_divisions(*function);
    inherit_host_attributes(*function, context.host_entry);
  }
  decline_matrix_units(*kernel.getParent());
  check_accesses(kernel, texts);
  name_failures(kernel, texts);
  name_collectives(*kernel.getParent(), texts);
  // The image takes over the entry's debug information, which it cannot if another kernel has the same entry.
  if (!emits_debug_info(*context.host_entry.getParent()) || context.host_entry.getNumUses() > 1) {
    StripDebugInfo(*whole.module);
  }
}

Expected<std::vector<LoweredImage>> lower_for_check(Kernel kernel, const Options& /*options*/) {
  Function& entry = kernel.entry();
  std::vector<LoweredImage> images(1);
  images[0].local_bytes = local_memory_bytes(*kernel.module);
  if (entry.hasFnAttribute(native_double_attribute)) {
    images[0].architecture = detail::check_native_double;
  }
  fold_calls(*kernel.module, Primitive::exact_groups, 1);
  fold_calls(*kernel.module, Primitive::long_body, 0);
  acquire_local_memory(entry);
  call_the_host(entry);
  for (Instruction& instruction : instructions(entry)) {
    if (instruction.isAtomic()) {
      setAtomicSyncScopeID(&instruction, SyncScope::System);
    }
  }
  images[0].host_module = std::move(kernel.module);
  return images;
}

constexpr OwnForm as_written = {.flatten = flatten_as_written, .finish = instrument};

}  // namespace

const Lowering check_lowering = {.extension = "check.ll",
                                 .lower = lower_for_check,
                                 .runs_on_host = true,
                                 .notices_divergence = true,
                                 .own_form = &as_written};

}  // namespace kiln::compiler
