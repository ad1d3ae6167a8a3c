// The plugin's entry point: where the compiler joins clang's pipeline.
#include <memory>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

#include "compiler/derivative/marks.hpp"
#include "compiler/derivative/scopes.hpp"
#include "compiler/optimize.hpp"
#include "compiler/passes/static_locals.hpp"
#include "compiler/passes/vtables.hpp"
#include "compiler/pipeline.hpp"
#include "compiler/plugin/carry.hpp"
#include "compiler/plugin/dump.hpp"
#include "compiler/plugin/embed.hpp"
#include "compiler/plugin/module_pass.hpp"
#include "compiler/plugin/named_passes.hpp"
#include "compiler/plugin/settings.hpp"
#include "compiler/plugin/variants.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Compiles the kernels that need no other file, and returns the others.
std::vector<Unfinished> compile_kernels_of(Module& host, ArrayRef<Descriptor> descriptors,
                                           Embedder& embedder) {
  if (descriptors.empty()) return {};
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
  std::vector<Unfinished> unfinished;
  for (const auto [descriptor, kernel] : zip(descriptors, kernels)) {
    if (kernel && kernel->awaits_link) {
      unfinished.push_back({descriptor, kernel->symbol});
    } else if (kernel) {
      complete(descriptor, embedder.embed(host, descriptor.global->getComdat(), std::move(*kernel)));
    }
  }
  return unfinished;
}

bool compile_module(Module& host, Embedder& embedder) {
  // The link step sees only the module.
  if (asks_for_gradients()) derivative::ask_for_gradients(host);
  const std::vector<Descriptor> descriptors = find_descriptors(host);
  outline_initializers(host,
                       map_to_vector(descriptors, [](const Descriptor& each) { return each.source.entry; }));
  Carrier carrier(host);
  carrier.add_unit(compile_kernels_of(host, descriptors, embedder));
  drop_type_tests(host);
  // Most of the file's functions served only kernels, and the host's first passes would still work on them.
  if (!descriptors.empty()) run_passes(host, "globaldce");
  derivative::expand_host_marks(host);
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
