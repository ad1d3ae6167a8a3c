#include "compiler/plugin/named_passes.hpp"

#include <llvm/ADT/StringMap.h>

#include "compiler/bitcode.hpp"
#include "compiler/clone.hpp"
#include "compiler/job.hpp"
#include "compiler/passes/alias_hints.hpp"
#include "compiler/passes/atomic_scopes.hpp"
#include "compiler/passes/exceptions.hpp"
#include "compiler/passes/extract.hpp"
#include "compiler/passes/failures.hpp"
#include "compiler/passes/features.hpp"
#include "compiler/passes/flatten.hpp"
#include "compiler/passes/host_simd.hpp"
#include "compiler/passes/local_memory.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/passes/pointer_slots.hpp"
#include "compiler/passes/simplify.hpp"
#include "compiler/passes/slots.hpp"
#include "compiler/passes/strip_host.hpp"
#include "compiler/passes/validate.hpp"
#include "compiler/plugin/module_pass.hpp"
#include "compiler/plugin/settings.hpp"
#include "compiler/primitives.hpp"
#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

using Step = std::function<void(Function& kernel)>;

std::uint32_t options_of(const Function& kernel) {
  return kernel.getFnAttributeAsParsedInteger("kiln-options");
}

/// Extraction would have left the primitives without their bodies.
void strip_unextracted(Module& module) {
  for (Function& function : module) {
    if (primitive_of(function)) {
      function.deleteBody();
      function.setComdat(nullptr);
    }
  }
  strip_host(module);
}

void print_slots(Function& kernel) {
  const auto print = [](StringRef name, ArrayRef<std::uint32_t> slots) {
    outs() << "; " << name << " slots: [";
    interleaveComma(slots, outs());
    outs() << "]\n";
  };
  const PointerSlots pointers = find_pointer_slots(kernel, indexed_arrays(kernel));
  using enum detail::SlotUse;
  for (const auto& [name, use] :
       {std::pair{"pointer", pointer}, {"read", reads}, {"written", writes}, {"stored", stored}}) {
    std::vector<std::uint32_t> offsets;
    for (const detail::PointerSlot& slot : pointers.slots) {
      if ((slot.uses & bit(use)) != 0) {
        offsets.push_back(slot.offset);
      }
    }
    print(name, offsets);
  }
  const std::vector<std::uint32_t> strides = take_stride_slots(kernel);
  print("stride", strides);
  assume_unit_strides(kernel, strides);
}

void print_failures(Function& kernel) {
  Texts texts;
  expand_failures(kernel, (options_of(kernel) & bit(KernelOption::bounds_checks)) != 0, texts);
  for (const auto& [id, text] : texts) {
    outs() << "; text " << static_cast<std::int64_t>(id) << ": " << text << "\n";
  }
}

void print_features(Function& kernel) {
  outs() << "; options: " << take_requests(*kernel.getParent(), options_of(kernel)) << "\n";
  outs() << "; features: " << find_features(kernel) << "\n";
}

void print_problems(Function& kernel) {
  for (const Problem& problem : validate(kernel)) {
    outs() << "; problem: " << problem.reason << "\n";
  }
}

Kernel portable_kernel(Function& entry) {
  Kernel kernel{
      {.symbol = entry.getName().str(),
       .argument_bytes = static_cast<std::uint32_t>(entry.getParamDereferenceableBytes(0)),
       .argument_alignment = static_cast<std::uint32_t>(entry.getParamAlign(0).valueOrOne().value()),
       .whole_groups = entry.hasFnAttribute("kiln-whole-groups"),
       .options = options_of(entry),
       .preferred = !entry.hasFnAttribute("kiln-strided")},
      isolate(entry, entry.getName())};
  SmallVector<StringRef> sizes;
  entry.getFnAttribute("kiln-group").getValueAsString().split(sizes, ',', -1, false);
  for (auto [text, size] : zip(sizes, kernel.group_size)) {
    text.getAsInteger(10, size);
  }
  for (const Function& function : *kernel.module) {
    if (const std::optional<Primitive> primitive = primitive_of(function)) {
      declare(*kernel.module, *primitive);
    }
  }
  return kernel;
}

void print_images(Function& entry, Target target) {
  Options options = options_for(*entry.getParent());
  options.host_ir = true;
  Cache none;
  Expected<std::vector<LoweredImage>> images = compile({portable_kernel(entry), options, target}, none);
  if (!images) {
    Reporter().report(images.takeError(), entry.getContext());
    return;
  }
  for (const LoweredImage& image : *images) {
    outs() << "; image: " << image.architecture << ", local bytes: " << image.local_bytes
           << ", item bytes: " << image.item_bytes << "\n";
    if (!image.refusal.empty()) {
      outs() << "; refusal: " << image.refusal << "\n";
    } else if (image.host_module) {
      outs() << *image.host_module;
    } else {
      outs() << image.code;
    }
  }
}

StringMap<Step> steps() {
  const auto on_module = [](void (*pass)(Module&)) {
    return [pass](Function& kernel) { pass(*kernel.getParent()); };
  };
  StringMap<Step> steps = {
      {"extract", [](Function& kernel) { outs() << *extract(*kernel.getParent(), {&kernel}).module; }},
      {"strip-host", on_module(strip_unextracted)},
      {"exceptions", on_module(exceptions_to_failures)},
      {"math", on_module(purify_math)},
      {"flatten", [](Function& kernel) { flatten(*kernel.getParent(), {&kernel}); }},
      {"host-simd", translate_host_simd},
      {"local-memory", on_module(assign_local_memory)},
      {"math-mode", [](Function& kernel) { apply_math_mode(kernel, options_of(kernel)); }},
      {"simplify", simplify},
      {"validate", print_problems},
      {"atomic-scopes", assign_atomic_scopes},
      {"alias-hints", apply_alias_hints},
      {"slots", print_slots},
      {"failures", print_failures},
      {"features", print_features},
  };
  for (const Target target : targets_in(~0U)) {
    steps[("lower-" + name_of(target)).str()] = [target](Function& kernel) { print_images(kernel, target); };
  }
  return steps;
}

bool add_named_pass(StringRef name, ModulePassManager& passes,
                    ArrayRef<PassBuilder::PipelineElement> /*inner*/) {
  const Step step = name.consume_front("kiln-") ? steps().lookup(name) : nullptr;
  if (!step) {
    return false;
  }
  passes.addPass(KilnPass([step](Module& module) {
    if (Function* kernel = module.getFunction("kernel")) {
      step(*kernel);
      release_libraries(module.getContext());
      outs().flush();
    } else {
      module.getContext().emitError("kiln: the module has no function named 'kernel'");
    }
    return true;
  }));
  return true;
}

}  // namespace

void register_named_passes(PassBuilder& builder) { builder.registerPipelineParsingCallback(add_named_pass); }

}  // namespace kiln::compiler
