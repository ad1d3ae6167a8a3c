// The plugin's entry point: where the compiler joins clang's pipeline.
#include <memory>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

#include "compiler/optimize.hpp"
#include "compiler/passes/static_locals.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/plugin/dump.hpp"
#include "compiler/plugin/embed.hpp"
#include "compiler/plugin/module_pass.hpp"
#include "compiler/plugin/named_passes.hpp"
#include "compiler/plugin/settings.hpp"
#include "compiler/plugin/variants.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Compiles each kernel of `host` that is not compiled yet. Returns whether there were any.
bool compile_module(Module& host, Embedder& embedder) {
  const std::vector<Descriptor> descriptors = find_descriptors(host);
  if (descriptors.empty()) return false;
  outline_initializers(host,
                       map_to_vector(descriptors, [](const Descriptor& each) { return each.source.entry; }));
  Cache cache = open_cache(host.getContext());
  std::vector<std::optional<CompiledKernel>> kernels =
      compile_kernels(map_to_vector(descriptors, [](const Descriptor& each) { return each.source; }),
                      options_for(host), cache);
  cache.prune();

  MapVector<GlobalVariable*, std::uint64_t> hashes;
  for (const auto [descriptor, kernel] : zip(descriptors, kernels)) {
    if (!kernel) continue;
    if (!dump_folder().empty()) dump(dump_folder(), descriptor, *kernel);
    hashes[descriptor.global] = kernel->hash;
  }
  name_variants(hashes);
  for (const auto [descriptor, kernel] : zip(descriptors, kernels)) {
    if (kernel) embedder.embed(descriptor, std::move(*kernel));
  }
  // Most of the file's functions served only kernels, and the host's first passes would still work on them.
  run_passes(host, "globaldce");
  return true;
}

void register_callbacks(PassBuilder& builder) {
  auto embedder = std::make_shared<Embedder>();
  // Before any host pass, which would not know that barriers are special. Both hooks also run at -O0.
  builder.registerPipelineStartEPCallback([embedder](ModulePassManager& passes, OptimizationLevel) {
    passes.addPass(KilnPass{[embedder](Module& host) { return compile_module(host, *embedder); }});
  });
  builder.registerOptimizerLastEPCallback(
      [embedder](ModulePassManager& passes, OptimizationLevel, ThinOrFullLTOPhase) {
        passes.addPass(KilnPass{[embedder](Module& host) { return embedder->link_host_code(host); }});
      });
  register_named_passes(builder);
}

}  // namespace
}  // namespace kiln::compiler

// NOLINTNEXTLINE(readability-identifier-naming): LLVM chose the name.
extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Kiln", KILN_VERSION, kiln::compiler::register_callbacks};
}
