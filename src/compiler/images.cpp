#include "compiler/images.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/DebugInfo.h>

#include "compiler/bitcode.hpp"
#include "compiler/cache/archive.hpp"
#include "compiler/cache/fingerprint.hpp"
#include "compiler/clone.hpp"
#include "compiler/job.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/divergence.hpp"
#include "compiler/passes/failures.hpp"
#include "compiler/passes/features.hpp"
#include "compiler/passes/host_copies.hpp"
#include "compiler/passes/slots.hpp"
#include "compiler/targets/lowerings.hpp"

namespace kiln::compiler {

using namespace llvm;

Kernel copy_of(const Kernel& kernel) { return {KernelFacts(kernel), isolate(kernel.entry(), kernel.symbol)}; }

std::uint64_t content_hash(const CompiledKernel& compiled) {
  Packer content;
  content(compiled.location, compiled.pointer_slots, compiled.stride_slots, compiled.texts, compiled.features,
          compiled.host_data);
  for (const auto& [target, dense, image] : compiled.images) {
    content(target, dense, image.architecture, image.code, image.refusal);
    if (image.host_module) content(Fingerprints().of(external_definition(*image.host_module)));
  }
  for (const DerivedKernel& derived : compiled.derivatives.kernels) content(derived.compiled.hash);
  return content.digest().front();
}

void ImageMaker::lower_checked(Kernel& kernel, SmallVector<Target> targets) {
  const auto needs_checks = [](Target target) { return !lowering_for(target).notices_divergence; };
  if (any_of(targets, needs_checks) && items_cooperate(*kernel.module)) {
    if (Kernel checked = copy_of(kernel); check_divergence(checked.entry())) {
      lower_variants(checked, filter_to_vector(targets, needs_checks));
      erase_if(targets, needs_checks);
    }
  }
  lower_variants(kernel, targets);
}

void ImageMaker::lower_variants(Kernel& kernel, ArrayRef<Target> targets) {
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

std::string ImageMaker::listing_of(const Kernel& kernel) const {
  std::string text;
  if (options_.listings) raw_string_ostream(text) << *kernel.module;
  return text;
}

void ImageMaker::lower(const Kernel& kernel, Target target, bool dense) {
  if (kernel.argument_bytes > detail::max_passed_bytes && !lowering_for(target).runs_on_host) {
    Kernel spilled = copy_of(kernel);
    spill_arguments(spilled);
    return lower(spilled, target, dense);
  }
  Expected<std::vector<LoweredImage>> images = compile({kernel, options_, target}, cache_);
  if (!images) return on_error_(images.takeError(), target);
  for (LoweredImage& image : *images) compiled_.images.push_back({target, dense, std::move(image)});
}

}  // namespace kiln::compiler
