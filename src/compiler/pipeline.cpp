#include "compiler/pipeline.hpp"

#include <map>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/TimeProfiler.h>

#include "compiler/bitcode.hpp"
#include "compiler/cache/archive.hpp"
#include "compiler/cache/fingerprint.hpp"
#include "compiler/derivative/derive.hpp"
#include "compiler/derivative/marks.hpp"
#include "compiler/derivative/scopes.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/images.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/code_addresses.hpp"
#include "compiler/passes/exceptions.hpp"
#include "compiler/passes/extract.hpp"
#include "compiler/passes/flatten.hpp"
#include "compiler/passes/host_addresses.hpp"
#include "compiler/passes/host_copies.hpp"
#include "compiler/passes/long_body.hpp"
#include "compiler/passes/math.hpp"
#include "compiler/passes/optional_code.hpp"
#include "compiler/passes/printf.hpp"
#include "compiler/passes/static_locals.hpp"
#include "compiler/passes/strip_host.hpp"
#include "compiler/passes/validate.hpp"
#include "compiler/preparation.hpp"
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
    if (!derivative::has_scopes(*extracted.module) && !sources.front()->wants_derivatives) {
      for (Function& function : *extracted.module) derivative::erase_rules(function);
    }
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
    Kernel kernel = isolated(nullptr);
    Function& entry = kernel.entry();
    const Simplified simplified = simplify_kernel(kernel, source_.is_linked);
    has_excuses_ = simplified.has_excuses;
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
    append_host_addresses(kernel, compiled_.host_data);
    HostPaths paths = find_host_paths(entry, simplified.argument_arrays, compiled_.host_data.block.addresses);
    if (!report(validate(entry))) return std::nullopt;

    bool has_failed = false;
    const auto on_error = [&](Error error, Target) {
      session_.reporter.report(std::move(error), entry.getContext());
      has_failed = true;
    };
    ImageMaker images(compiled_, session_.options, session_.cache, on_error);
    HostCopies copies(kernel, std::move(paths), compiled_);
    SmallVector<Target> sharing;
    for (const Target target : targets_in(source_.targets)) {
      if (const OwnForm* form = lowering_for(target).own_form) {
        images.lower(in_own_form(*form, kernel), target, /*dense=*/false);
      } else {
        sharing.push_back(target);
      }
    }
    copies.as_if_copied([&] { find_slots(kernel, simplified.arrays, compiled_); });
    if (copies.empty()) {
      images.lower_checked(kernel, sharing);
    } else {
      for (const bool on_host : {true, false}) {
        const auto targets = filter_to_vector(
            sharing, [&](Target target) { return lowering_for(target).runs_on_host == on_host; });
        if (targets.empty()) continue;
        Kernel redirected = copy_of(kernel);
        copies.redirect(redirected, on_host);
        images.lower_checked(redirected, {targets.begin(), targets.end()});
      }
    }

    if (has_failed) return std::nullopt;
    if (derivative::is_wanted(source_, kernel)) {
      compiled_.derivatives = derivative::derive(flattened_.entry(source_, nullptr), source_, compiled_,
                                                 session_.options, session_.cache);
    }
    compiled_.hash = content_hash(compiled_);
    return std::move(compiled_);
  }

 private:
  Kernel isolated(const OwnForm* form) const {
    Kernel kernel = isolate_kernel(flattened_.entry(source_, form), source_.facts, compiled_.symbol);
    if (derivative::has_scopes(*kernel.module)) {
      inline_kept_functions(kernel);
      derivative::expand_scopes(kernel.entry());
    }
    if (derivative::has_marks(*kernel.module)) derivative::finish_marks(kernel.entry());
    return kernel;
  }

  /// Returns whether there are none.
  bool report(ArrayRef<Problem> problems) {
    for (const Problem& problem : problems) session_.reporter.report(problem);
    return problems.empty();
  }

  Kernel in_own_form(const OwnForm& form, const Kernel& simplified) {
    Kernel kernel = isolated(&form);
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

  const KernelSource& source_;
  const Flattened& flattened_;
  Session& session_;
  CompiledKernel compiled_;
  /// Whether some of its optional code has become a failure.
  bool has_excuses_ = false;
};

/// For the whole result, which spares a kernel even its flattening. Unlike a job's key, it changes when the
/// kernel's lines move.
Digest key_of(const KernelSource& source, const Options& options, Fingerprints& fingerprints) {
  return digest_of(fingerprints.of(*source.entry), name_kernel(*source.entry).location, source.targets,
                   source.facts, source.is_linked, source.wants_derivatives, options,
                   emits_debug_info(*source.entry->getParent()));
}

/// Whether packing it loses nothing.
bool is_plain(const CompiledKernel& kernel) {
  return all_of(kernel.images, [](const Image& image) { return is_plain_data(image.lowered); }) &&
         all_of(kernel.derivatives.kernels,
                [](const DerivedKernel& each) { return is_plain(each.compiled); });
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
  derivative::declare_marks(*extracted.module);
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
    if (compiled && diagnostics.count() == said_before && is_plain(*compiled))
      cache.store(keys[number], pack(*compiled));
  }
  release_libraries(context);
  return results;
}

}  // namespace kiln::compiler
