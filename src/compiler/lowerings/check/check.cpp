#include "compiler/lowerings/check/check.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/passes/local_memory.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/primitives.hpp"
#include "compiler/source_location.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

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

/// The host's calling convention widens a `bool`, and a failure unwinds through the kernel.
void call_the_host(Function& entry) {
  for (Function& function : *entry.getParent()) {
    if (StringRef name = function.getName(); name.consume_front(math_prefix)) {
      const bool is_private_to_apple =
          name.starts_with("exp10") && entry.getParent()->getTargetTriple().isOSDarwin();
      function.setName((is_private_to_apple ? "__" : "") + name.str());
    } else if (primitive_of(function)) {
      function.setAttributes({});
    }
  }
  for (CallInst* ballot : calls_to(*entry.getParent(), Primitive::subgroup_ballot)) {
    ballot->addParamAttr(0, Attribute::ZExt);
  }
  entry.removeFnAttr(Attribute::NoUnwind);
  entry.setUWTableKind(UWTableKind::Default);
}

}  // namespace

std::vector<LoweredImage> lower_for_check(Kernel kernel) {
  Function& entry = kernel.entry();
  std::vector<LoweredImage> images(1);
  images[0].local_bytes = local_memory_bytes(*kernel.module);
  fold_calls(*kernel.module, Primitive::exact_groups, 1);
  erase_calls(*kernel.module, Primitive::independent_iterations);
  acquire_local_memory(entry);
  call_the_host(entry);
  for (Instruction& instruction : instructions(entry)) {
    if (instruction.isAtomic()) {
      setAtomicSyncScopeID(&instruction, SyncScope::System);
    }
  }
  // Every kernel has this image and few runs use it, so a quick compile matters more than quick code.
  entry.addFnAttr(Attribute::OptimizeNone);
  entry.addFnAttr(Attribute::NoInline);
  images[0].host_module = std::move(kernel.module);
  return images;
}

void name_barriers(Module& module, Texts& texts) {
  unsigned count = 0;
  replace_calls(module, Primitive::barrier, [&](IRBuilder<>& builder, CallInst& call) {
    const DILocation* frame = user_frame(call.getDebugLoc().get());
    const std::string place = frame != nullptr ? describe(*frame) : "a line of Kiln's own";
    const std::string unique = place + "#" + std::to_string(count++);
    const std::uint64_t id = detail::text_id(unique.data(), unique.size());
    texts[id] = place;
    return builder.CreateCall(
        module.getOrInsertFunction("kiln_barrier_at", builder.getVoidTy(), builder.getInt64Ty()),
        {builder.getInt64(id)});
  });
}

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

}  // namespace kiln::compiler
