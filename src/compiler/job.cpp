#include "compiler/job.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/cache/archive.hpp"
#include "compiler/cache/fingerprint.hpp"
#include "compiler/clone.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/passes/recursion.hpp"
#include "compiler/primitives.hpp"
#include "compiler/targets/host_code.hpp"
#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// A symbol ends in its kernel's line. Kernels are lowered under a name without it, so that they are still
/// found in the cache after they have moved. The length stays, so the real name can be written over it in any
/// image.
std::string without_line(StringRef symbol) {
  const StringRef stem = symbol.rtrim("0123456789");
  return stem.str() + std::string(symbol.size() - stem.size(), 'L');
}

void rename(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

/// A copy without the names that depend on the rest of the file.
Kernel anonymous_copy(const Kernel& kernel) {
  Kernel copy{KernelFacts(kernel), nullptr};
  copy.symbol = without_line(kernel.symbol);
  copy.module = isolate(kernel.entry(), copy.symbol);
  for (auto [number, constant] : enumerate(copy.module->globals())) {
    if (constant.hasLocalLinkage()) constant.setName("constant" + Twine(number));
  }
  for (auto [number, function] : enumerate(*copy.module)) {
    if (function.hasLocalLinkage()) function.setName("function" + Twine(number));
  }
  return copy;
}

/// Leaves the collectives as the headers write them.
void decline_folds(Module& module) {
  if (calls_to(module, Primitive::has_folds).empty()) return;
  fold_calls(module, Primitive::has_folds, 0);
  erase_calls(module, Primitive::group_fold);
  erase_calls(module, Primitive::subgroup_fold);
  for (Function& function : module) {
    if (!function.isDeclaration()) removeUnreachableBlocks(function);
  }
}

void finish_host_code(LoweredImage& image, const Options& options) {
  if (options.listings) raw_string_ostream(image.listing) << *image.host_module;
  if (options.host_ir || !can_assemble(*image.host_module)) return;
  image.code = host_assembly(*image.host_module);
  image.host_module.reset();
}

Expected<std::vector<LoweredImage>> find_or_lower(Kernel kernel, const Job& job, Cache& cache) {
  const Digest key = digest_of(Fingerprints().of(kernel.entry()), static_cast<KernelFacts&>(kernel),
                               job.options, job.target);
  if (const std::optional<std::string> found = cache.find(key))
    return unpack<std::vector<LoweredImage>>(*found);

  const TimeTraceScope trace("KilnLower", name_of(job.target));
  const DiagnosticCounter diagnostics(kernel.module->getContext());
  size_stacks(*kernel.module, kernel.options, lowering_for(job.target).runs_on_host);
  // Folds reorder sums as the instruction set suits, and strict math is the same on all.
  if (job.target != Target::cpu || kernel.has(KernelOption::strict_math)) decline_folds(*kernel.module);
  Expected<std::vector<LoweredImage>> images = lowering_for(job.target).lower(std::move(kernel), job.options);
  if (!images) return images;
  for (LoweredImage& image : *images) {
    if (image.host_module) finish_host_code(image, job.options);
  }
  if (diagnostics.count() == 0 && all_of(*images, is_plain_data)) cache.store(key, pack(*images));
  return images;
}

}  // namespace

Expected<std::vector<LoweredImage>> compile(const Job& job, Cache& cache) {
  const std::string& symbol = job.kernel.symbol;
  const std::string anonymous = without_line(symbol);
  Expected<std::vector<LoweredImage>> images = find_or_lower(anonymous_copy(job.kernel), job, cache);
  if (!images) {
    std::string message = toString(images.takeError());
    rename(message, anonymous, symbol);
    return createStringError(message);
  }
  const auto link = lowering_for(job.target).link;
  for (LoweredImage& image : *images) {
    for (std::string* text : {&image.code, &image.refusal, &image.listing}) rename(*text, anonymous, symbol);
    if (link == nullptr || image.code.empty()) continue;
    if (Error error = link(image.code).moveInto(image.code)) return error;
  }
  return images;
}

}  // namespace kiln::compiler
