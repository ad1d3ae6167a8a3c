#include "compiler/pipeline.hpp"

#include <optional>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/Support/xxhash.h>

#include "compiler/bitcode.hpp"
#include "compiler/clone.hpp"
#include "compiler/dump.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/alias_hints.hpp"
#include "compiler/passes/atomic_scopes.hpp"
#include "compiler/passes/divergence.hpp"
#include "compiler/passes/exceptions.hpp"
#include "compiler/passes/extract.hpp"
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
#include "compiler/source_location.hpp"
#include "compiler/targets/check/accesses.hpp"
#include "compiler/targets/check/check.hpp"
#include "compiler/targets/check/variables.hpp"
#include "compiler/targets/lowerings.hpp"
#include "compiler/variants.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Names a kernel after its file and line. A symbol keeps only letters and digits, whatever the file is
/// called.
void name_kernel(CompiledKernel& compiled, const Function& entry) {
  const DISubprogram* body = kernel_body(entry);
  const std::string file = body != nullptr ? file_of(*body) : entry.getParent()->getSourceFileName();
  const std::string line = body != nullptr ? std::to_string(body->getLine()) : "0";
  compiled.location = file + ":" + line;
  // Not "kiln_", or a file called math_x.cpp would name a math function.
  compiled.symbol = "kernel_";
  for (const char letter : sys::path::filename(file).take_front(64)) {
    compiled.symbol += isAlnum(letter) ? letter : '_';
  }
  compiled.symbol += "_" + line;
}

Kernel isolate_kernel(Function& flattened, const Descriptor& descriptor, const std::string& symbol) {
  translate_host_simd(flattened);
  Kernel kernel{{.symbol = symbol,
                 .argument_bytes = descriptor.argument_bytes,
                 .argument_alignment = descriptor.argument_alignment,
                 .group_size = descriptor.group_size,
                 .whole_groups = descriptor.whole_groups,
                 .options = descriptor.options},
                isolate(flattened, symbol)};
  AttrBuilder attributes(flattened.getContext());
  attributes.addAttribute(Attribute::NoAlias).addAttribute(Attribute::ReadOnly);
  attributes.addDereferenceableAttr(kernel.argument_bytes).addAlignmentAttr(kernel.argument_alignment);
  kernel.entry().addParamAttrs(0, attributes);
  assign_local_memory(*kernel.module);
  kernel.options = take_requests(*kernel.module, kernel.options);
  apply_math_mode(kernel.entry(), kernel.options);
  return kernel;
}

Kernel copy_of(const Kernel& kernel) { return {KernelFacts(kernel), isolate(kernel.entry(), kernel.symbol)}; }

std::uint64_t content_hash(const Kernel& kernel, const Descriptor& descriptor,
                           const CompiledKernel& compiled) {
  std::string content;
  raw_string_ostream stream(content);
  kernel.module->print(stream, nullptr);
  stream << descriptor.global->getName() << compiled.location << kernel.options << descriptor.targets;
  for (const auto& [id, text] : compiled.texts) {
    stream << id;
  }
  for (const Image& image : compiled.images) {
    stream << image.lowered.architecture << image.lowered.code;
  }
  return xxh3_64bits(content);
}

bool runs_on_check(const Descriptor& descriptor) { return (descriptor.targets & bit(Target::check)) != 0; }

class KernelCompiler {
 public:
  KernelCompiler(const Descriptor& descriptor, Function& flattened, std::string file_stem,
                 CompiledKernel named)
      : descriptor_(descriptor),
        file_stem_(std::move(file_stem)),
        compiled_(std::move(named)),
        kernel_(isolate_kernel(flattened, descriptor, compiled_.symbol)) {}

  /// `literal` is the kernel as it was flattened for `check`, or null if it does not run there.
  std::optional<CompiledKernel> compile(Function* literal, Reporter& reporter) && {
    Function& entry = kernel_.entry();
    const ArrayLengths arrays = indexed_arrays(entry);
    simplify(entry);

    const std::vector<Problem> problems = validate(entry);
    for (const Problem& problem : problems) {
      reporter.report(problem);
    }
    if (!problems.empty()) {
      return std::nullopt;
    }

    if (literal != nullptr) {
      lower_for_check(*literal);
    }
    assign_atomic_scopes(entry);
    apply_alias_hints(entry);
    PointerSlots pointers = find_pointer_slots(entry, arrays);
    compiled_.pointer_slots = std::move(pointers.slots);
    compiled_.features = pointers.features;
    compiled_.stride_slots = take_stride_slots(entry);
    lower_for_other_targets();
    compiled_.hash = content_hash(kernel_, descriptor_, compiled_);
    return std::move(compiled_);
  }

 private:
  void lower_for_check(Function& literal) {
    Kernel checked = isolate_kernel(literal, descriptor_, compiled_.symbol);
    run_passes(*checked.module, "function(lower-constant-intrinsics),globaldce");
    // It may hold what no device can run, in code that only simplifying removes.
    if (!validate(checked.entry()).empty()) {
      checked = copy_of(kernel_);
    }
    instrument_for_check(checked.entry(), kernel_.entry(), compiled_.texts);
    // The host's entry is about to go; if another kernel shares it, that one takes its debug information.
    if (descriptor_.entry->getNumUses() > 1) {
      StripDebugInfo(*checked.module);
    }
    inherit_host_attributes(checked.entry(), *descriptor_.entry);
    lower(checked, bit(Target::check), false);
  }

  void lower_for_other_targets() {
    std::uint32_t targets = descriptor_.targets & ~bit(Target::check);
    // The CPU's loops over items notice by themselves when items part ways.
    if (const std::uint32_t gpus = targets & ~bit(Target::cpu);
        gpus != 0 && items_cooperate(*kernel_.module)) {
      if (Kernel guarded = copy_of(kernel_); check_divergence(guarded.entry())) {
        lower_variants(guarded, gpus);
        targets &= ~gpus;
      }
    }
    lower_variants(kernel_, targets);
  }

  void lower_variants(Kernel& kernel, std::uint32_t targets) {
    expand_failures(kernel.entry(), kernel.has(KernelOption::bounds_checks), compiled_.texts);
    StripDebugInfo(*kernel.module);
    clean_up(*kernel.module);
    compiled_.features |= find_features(kernel.entry());
    if (targets != 0 && !compiled_.stride_slots.empty()) {
      Kernel dense = copy_of(kernel);
      assume_unit_strides(dense.entry(), compiled_.stride_slots);
      clean_up(*dense.module);
      dump(file_stem_ + ".dense.ll", *dense.module);
      lower(dense, targets, true);
      kernel.preferred = false;
    }
    dump(file_stem_ + ".ll", *kernel.module);
    lower(kernel, targets, false);
  }

  void lower(const Kernel& kernel, std::uint32_t targets, bool dense) {
    for (const Lowering& lowering : lowerings()) {
      if ((targets & bit(lowering.target)) == 0) {
        continue;
      }
      const TimeTraceScope trace("KilnLower", lowering.name);
      for (LoweredImage& image : lowering.lower(copy_of(kernel))) {
        const std::string file = file_stem_ + (dense ? ".dense" : "") +
                                 (image.architecture.empty() ? "" : "." + image.architecture) + "." +
                                 lowering.extension.str();
        if (!image.refusal.empty()) {
          dump(file + ".refused", image.refusal, kernel.module->getContext());
        } else if (image.host_module && lowering.target != Target::check) {
          dump(file, *image.host_module);
        } else if (!image.code.empty()) {
          dump(file, image.code, kernel.module->getContext());
        }
        compiled_.images.push_back({.target = lowering.target, .dense = dense, .lowered = std::move(image)});
      }
    }
  }

  const Descriptor& descriptor_;
  std::string file_stem_;
  CompiledKernel compiled_;
  Kernel kernel_;
};

/// `check` has a version of its own, which makes each access that the source makes, and no other.
enum class Form : std::uint8_t { portable, literal };

Extracted extract_and_flatten(Module& host, ArrayRef<Descriptor> descriptors, Form form) {
  const TimeTraceScope trace("KilnFlatten");
  Extracted extracted =
      extract(host, map_to_vector(descriptors, [](const Descriptor& found) { return found.entry; }));
  strip_host(*extracted.module);
  exceptions_to_failures(*extracted.module);
  purify_math(*extracted.module);
  if (form == Form::literal) {
    preserve_accesses(*extracted.module);
    if (describes_variables(host)) {
      pin_variables(*extracted.module);
    }
  }
  flatten(*extracted.module, extracted.entries);
  unpin_variables(*extracted.module);
  return extracted;
}

}  // namespace

bool compile_kernels(Module& host, Embedder& embedder) {
  const std::vector<Descriptor> descriptors = find_descriptors(host);
  if (descriptors.empty()) {
    return false;
  }
  const Extracted extracted = extract_and_flatten(host, descriptors, Form::portable);
  const Extracted literal =
      extract_and_flatten(host, filter_to_vector(descriptors, runs_on_check), Form::literal);
  auto next_literal = literal.entries.begin();
  Reporter reporter;
  std::vector<std::pair<const Descriptor*, CompiledKernel>> kernels;
  MapVector<GlobalVariable*, std::uint64_t> hashes;
  for (const auto& [descriptor, flattened] : zip(descriptors, extracted.entries)) {
    CompiledKernel named;
    name_kernel(named, *descriptor.entry);
    const TimeTraceScope trace("KilnKernel", named.location);
    // Kernels from one line differ in their descriptors' names.
    const std::uint64_t id = xxh3_64bits(host.getSourceFileName() + descriptor.global->getName().str());
    std::string file_stem = named.symbol + "_" + utohexstr(id >> 40, true, 6);
    Function* for_check = runs_on_check(descriptor) ? *next_literal++ : nullptr;
    KernelCompiler compiler(descriptor, *flattened, std::move(file_stem), std::move(named));
    if (std::optional<CompiledKernel> compiled = std::move(compiler).compile(for_check, reporter)) {
      hashes[descriptor.global] = compiled->hash;
      kernels.emplace_back(&descriptor, std::move(*compiled));
    }
  }
  name_variants(hashes);
  for (auto& [descriptor, compiled] : kernels) embedder.embed(*descriptor, std::move(compiled));
  release_libraries();
  return true;
}

}  // namespace kiln::compiler
