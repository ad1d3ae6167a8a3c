#include "compiler/pipeline.hpp"

#include <map>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/TimeProfiler.h>

#include "compiler/bitcode.hpp"
#include "compiler/cache/archive.hpp"
#include "compiler/cache/fingerprint.hpp"
#include "compiler/clone.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/job.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/alias_hints.hpp"
#include "compiler/passes/atomic_scopes.hpp"
#include "compiler/passes/code_addresses.hpp"
#include "compiler/passes/divergence.hpp"
#include "compiler/passes/exceptions.hpp"
#include "compiler/passes/extract.hpp"
#include "compiler/passes/failures.hpp"
#include "compiler/passes/features.hpp"
#include "compiler/passes/flatten.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/passes/host_addresses.hpp"
#include "compiler/passes/host_copies.hpp"
#include "compiler/passes/host_simd.hpp"
#include "compiler/passes/local_memory.hpp"
#include "compiler/passes/long_body.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/passes/optional_code.hpp"
#include "compiler/passes/pointer_slots.hpp"
#include "compiler/passes/printf.hpp"
#include "compiler/passes/simplify.hpp"
#include "compiler/passes/slots.hpp"
#include "compiler/passes/static_locals.hpp"
#include "compiler/passes/strip_host.hpp"
#include "compiler/passes/validate.hpp"
#include "compiler/passes/vtables.hpp"
#include "compiler/source_location.hpp"
#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Names a kernel after its file and line. A symbol keeps only letters and digits, whatever the file is
/// called.
CompiledKernel name_kernel(const Function& entry) {
  const DISubprogram* body = kernel_body(entry);
  const std::string file = body != nullptr ? file_of(*body) : entry.getParent()->getSourceFileName();
  const std::string line = body != nullptr ? std::to_string(body->getLine()) : "0";
  CompiledKernel named;
  named.location = file + ":" + line;
  // Not "kiln_", or a file called math_x.cpp would name a math function.
  named.symbol = "kernel_";
  std::string name = sys::path::filename(file).take_front(64).str();
  // Each of Kiln's algorithms has a cpu.hpp and a gpu.hpp.
  if (is_kiln_header(file)) name = (sys::path::filename(sys::path::parent_path(file)) + "_" + name).str();
  for (const char letter : name) {
    named.symbol += isAlnum(letter) ? letter : '_';
  }
  named.symbol += "_" + line;
  return named;
}

/// The flattened copies of some kernels, in each form that their targets start from.
class Flattened {
 public:
  explicit Flattened(ArrayRef<const KernelSource*> sources) {
    add(nullptr, sources);
    for (const Target target : targets_in(~0U)) {
      if (const OwnForm* form = lowering_for(target).own_form) {
        add(form,
            filter_to_vector(sources, [&](const KernelSource* each) { return each->targets & bit(target); }));
      }
    }
  }

  /// A null `form` stands for the one that most targets share.
  Function& entry(const KernelSource& source, const OwnForm* form) const {
    return *entries_.at({&source, form});
  }

 private:
  void add(const OwnForm* form, ArrayRef<const KernelSource*> sources) {
    if (sources.empty()) return;
    const TimeTraceScope trace("KilnFlatten");
    Module& host = *sources.front()->entry->getParent();
    Extracted extracted =
        prepare_to_flatten(map_to_vector(sources, [](const KernelSource* each) { return each->entry; }));
    if (form != nullptr) {
      form->flatten(*extracted.module, extracted.entries, host);
    } else {
      mark_array_references(*extracted.module);
      flatten(*extracted.module, extracted.entries);
    }
    for (const auto [source, entry] : zip(sources, extracted.entries)) entries_[{source, form}] = entry;
    modules_.push_back(std::move(extracted.module));
  }

  std::vector<std::unique_ptr<Module>> modules_;
  std::map<std::pair<const KernelSource*, const OwnForm*>, Function*> entries_;
};

Kernel copy_of(const Kernel& kernel) { return {KernelFacts(kernel), isolate(kernel.entry(), kernel.symbol)}; }

/// Stands for the kernel's content at run time.
std::uint64_t content_hash(const CompiledKernel& compiled) {
  Packer content;
  content(compiled.location, compiled.pointer_slots, compiled.stride_slots, compiled.texts, compiled.features,
          compiled.host_data);
  for (const auto& [target, dense, image] : compiled.images) {
    content(target, dense, image.architecture, image.code, image.refusal);
    if (image.host_module) content(Fingerprints().of(external_definition(*image.host_module)));
  }
  return content.digest().front();
}

/// What the kernels of one compile share.
struct Session {
  const Options& options;
  Cache& cache;
  Reporter reporter;
};

class KernelCompiler {
 public:
  KernelCompiler(const KernelSource& source, const Flattened& flattened, Session& session)
      : source_(source), flattened_(flattened), session_(session), compiled_(name_kernel(*source.entry)) {}

  std::optional<CompiledKernel> compile() && {
    const TimeTraceScope trace("KilnKernel", compiled_.location);
    Kernel kernel = isolate_kernel(nullptr);
    Function& entry = kernel.entry();
    const ArrayLengths arrays = indexed_arrays(entry);
    const Spans argument_arrays = mark_array_bounds(entry);
    simplify(entry);
    expand_printing(entry);
    forget_known_vtable_reads(*kernel.module);
    use_host_code_addresses(entry);
    has_excuses_ = excuse_optional_code(entry, source_.is_linked);
    if (!source_.is_linked) {
      std::vector<Problem> problems = validate(entry);
      if (any_of(problems, [](const Problem& each) { return each.cure == Cure::link; })) {
        erase_if(problems, [](const Problem& each) { return each.cure != Cure::none; });
        if (!report(problems)) return std::nullopt;
        compiled_.awaits_link = true;
        compiled_.hash = digest_of(Fingerprints().of(*source_.entry), session_.options).front();
        return std::move(compiled_);
      }
    }
    compiled_.features = decide_long_body(entry);
    append_host_addresses(kernel);
    HostPaths paths = find_host_paths(entry, argument_arrays, compiled_.host_data.block.addresses);
    if (!report(validate(entry))) return std::nullopt;

    HostCopies copies(kernel, std::move(paths), compiled_);
    SmallVector<Target> sharing;
    for (const Target target : targets_in(source_.targets)) {
      if (const OwnForm* form = lowering_for(target).own_form) {
        lower(in_own_form(*form, kernel), target, /*dense=*/false);
      } else {
        sharing.push_back(target);
      }
    }
    copies.as_if_copied([&] { find_slots(kernel, arrays); });
    if (copies.empty()) {
      lower_for(kernel, sharing);
    } else {
      for (const bool on_host : {true, false}) {
        const auto targets = filter_to_vector(
            sharing, [&](Target target) { return lowering_for(target).runs_on_host == on_host; });
        if (targets.empty()) continue;
        Kernel redirected = copy_of(kernel);
        copies.redirect(redirected, on_host);
        lower_for(redirected, {targets.begin(), targets.end()});
      }
    }

    if (has_failed_) return std::nullopt;
    compiled_.hash = content_hash(compiled_);
    return std::move(compiled_);
  }

 private:
  Kernel isolate_kernel(const OwnForm* form) const {
    Function& flattened = flattened_.entry(source_, form);
    translate_host_simd(flattened);
    Kernel kernel{source_.facts, isolate(flattened, compiled_.symbol)};
    kernel.symbol = compiled_.symbol;
    AttrBuilder attributes(flattened.getContext());
    attributes.addAttribute(Attribute::NoAlias).addAttribute(Attribute::ReadOnly);
    attributes.addDereferenceableAttr(kernel.argument_bytes).addAlignmentAttr(kernel.argument_alignment);
    kernel.entry().addParamAttrs(0, attributes);
    settle_calls(kernel.entry());
    assign_local_memory(*kernel.module);
    kernel.options = take_requests(*kernel.module, kernel.options);
    for (Function* function : callees_first(kernel.entry())) apply_math_mode(*function, kernel.options);
    return kernel;
  }

  /// Returns whether there are none.
  bool report(ArrayRef<Problem> problems) {
    for (const Problem& problem : problems) session_.reporter.report(problem);
    return problems.empty();
  }

  void append_host_addresses(Kernel& kernel) {
    HostData& data = compiled_.host_data;
    data.initializers = take_initializers(*kernel.module);
    data.symbols = host_symbols_of(kernel.entry());
    data.block.addresses = alignTo(kernel.argument_bytes, sizeof(void*));
    if (data.symbols.empty()) return;
    resize_arguments(kernel, data.block.addresses + data.symbols.size() * sizeof(void*),
                     std::max<std::uint32_t>(kernel.argument_alignment, alignof(void*)));
    load_host_addresses(kernel, data.symbols, data.block.addresses);
  }

  void find_slots(const Kernel& kernel, const ArrayLengths& arrays) {
    Function& entry = kernel.entry();
    assign_atomic_scopes(entry);
    apply_alias_hints(entry);
    PointerSlots pointers = find_pointer_slots(entry, arrays);
    compiled_.pointer_slots = std::move(pointers.slots);
    compiled_.features |= pointers.features;
    compiled_.stride_slots = take_stride_slots(entry);
    compiled_.host_data.finds_arrays = kernel.has(KernelOption::uses_arrays) &&
                                       (pointers.features != 0 || !compiled_.host_data.pieces.empty());
  }

  void lower_for(Kernel& kernel, SmallVector<Target> targets) {
    lower_with_divergence_checks(kernel, targets);
    lower_variants(kernel, targets);
  }

  Kernel in_own_form(const OwnForm& form, const Kernel& simplified) {
    Kernel kernel = isolate_kernel(&form);
    run_passes(*kernel.module, "function(lower-constant-intrinsics),globaldce");
    expand_printing(kernel.entry());
    name_code_addresses(*kernel.module);
    if (has_excuses_) excuse_optional_code(kernel.entry(), source_.is_linked, /*may_simplify=*/false);
    unmark_optional_code(*kernel.module);
    take_initializers(*kernel.module);
    resize_arguments(kernel, simplified.argument_bytes, simplified.argument_alignment);
    load_host_addresses(kernel, compiled_.host_data.symbols, compiled_.host_data.block.addresses);
    // It may hold what no device can run, in code that only simplifying removes.
    if (!validate(kernel.entry()).empty()) kernel = copy_of(simplified);
    form.finish(kernel, {simplified, *source_.entry, session_.options}, compiled_.texts);
    return kernel;
  }

  /// If the kernel needs such checks, lowers it for the targets that need them too, and takes those off the
  /// list.
  void lower_with_divergence_checks(const Kernel& kernel, SmallVectorImpl<Target>& targets) {
    const auto needs_checks = [](Target target) { return !lowering_for(target).notices_divergence; };
    if (none_of(targets, needs_checks) || !items_cooperate(*kernel.module)) return;
    if (Kernel checked = copy_of(kernel); check_divergence(checked.entry())) {
      lower_variants(checked, filter_to_vector(targets, needs_checks));
      erase_if(targets, needs_checks);
    }
  }

  /// Brings the kernel into portable form, and lowers it once for dense views and once for any.
  void lower_variants(Kernel& kernel, ArrayRef<Target> targets) {
    expand_failures(kernel.entry(), kernel.has(KernelOption::bounds_checks), compiled_.texts);
    StripDebugInfo(*kernel.module);
    clean_up(*kernel.module);
    compiled_.features |= find_features(kernel.entry());
    if (!targets.empty() && !compiled_.stride_slots.empty()) {
      const Kernel dense = copy_of(kernel);
      // The strides in a piece are among the arguments only once the piece is known to be copied.
      for (int round = compiled_.host_data.pieces.empty() ? 1 : 2; round > 0; --round) {
        assume_unit_strides(dense.entry(), compiled_.stride_slots);
        clean_up(*dense.module);
      }
      compiled_.dense_listing = listing_of(dense);
      for (const Target target : targets) lower(dense, target, /*dense=*/true);
      kernel.preferred = false;
    }
    compiled_.listing = listing_of(kernel);
    for (const Target target : targets) lower(kernel, target, /*dense=*/false);
  }

  std::string listing_of(const Kernel& kernel) const {
    std::string text;
    if (session_.options.listings) raw_string_ostream(text) << *kernel.module;
    return text;
  }

  void lower(const Kernel& kernel, Target target, bool dense) {
    if (kernel.argument_bytes > detail::max_passed_bytes && !lowering_for(target).runs_on_host) {
      Kernel spilled = copy_of(kernel);
      spill_arguments(spilled);
      return lower(spilled, target, dense);
    }
    Expected<std::vector<LoweredImage>> images =
        compiler::compile({kernel, session_.options, target}, session_.cache);
    if (!images) {
      session_.reporter.report(images.takeError(), kernel.module->getContext());
      has_failed_ = true;
      return;
    }
    for (LoweredImage& image : *images) compiled_.images.push_back({target, dense, std::move(image)});
  }

  const KernelSource& source_;
  const Flattened& flattened_;
  Session& session_;
  CompiledKernel compiled_;
  bool has_failed_ = false;
  /// Whether some of its optional code has become a failure.
  bool has_excuses_ = false;
};

/// For the whole result, which spares a kernel even its flattening. Unlike a job's key, it changes when the
/// kernel's lines move.
Digest key_of(const KernelSource& source, const Options& options, Fingerprints& fingerprints) {
  return digest_of(fingerprints.of(*source.entry), name_kernel(*source.entry).location, source.targets,
                   source.facts, source.is_linked, options, emits_debug_info(*source.entry->getParent()));
}

}  // namespace

Extracted prepare_to_flatten(ArrayRef<Function*> entries) {
  Module& host = *entries.front()->getParent();
  Extracted extracted = extract(host, entries);
  strip_host(*extracted.module);
  mark_as_kernel_copy(*extracted.module);
  remove_initializations(*extracted.module, host);
  exceptions_to_failures(*extracted.module);
  purify_math(*extracted.module);
  return extracted;
}

std::vector<std::optional<CompiledKernel>> compile_kernels(ArrayRef<KernelSource> sources,
                                                           const Options& options, Cache& cache) {
  std::vector<std::optional<CompiledKernel>> results(sources.size());
  if (sources.empty()) return results;
  Fingerprints fingerprints;
  SmallVector<Digest> keys;
  SmallVector<const KernelSource*> missed;
  for (const auto [source, result] : zip(sources, results)) {
    keys.push_back(key_of(source, options, fingerprints));
    if (const std::optional<std::string> found = cache.find(keys.back())) {
      result = unpack<CompiledKernel>(*found);
    } else {
      missed.push_back(&source);
    }
  }

  LLVMContext& context = sources.front().entry->getContext();
  const DiagnosticCounter diagnostics(context);
  const Flattened flattened(missed);
  Session session{options, cache, {}};
  for (const KernelSource* source : missed) {
    const std::size_t number = source - sources.begin();
    const unsigned said_before = diagnostics.count();
    const std::optional<CompiledKernel>& compiled = results[number] =
        KernelCompiler(*source, flattened, session).compile();
    if (compiled && diagnostics.count() == said_before &&
        all_of(compiled->images, [](const Image& image) { return is_plain_data(image.lowered); })) {
      cache.store(keys[number], pack(*compiled));
    }
  }
  release_libraries(context);
  return results;
}

}  // namespace kiln::compiler
