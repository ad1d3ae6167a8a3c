// The plugin's entry point: where the compiler joins clang's pipeline.
#include <memory>

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

#include "compiler/module_pass.hpp"
#include "compiler/named_passes.hpp"
#include "compiler/pipeline.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

void register_callbacks(PassBuilder& builder) {
  auto embedder = std::make_shared<Embedder>();
  // Before any host pass, which would not know that barriers are special. Both hooks also run at -O0.
  builder.registerPipelineStartEPCallback([embedder](ModulePassManager& passes, OptimizationLevel) {
    passes.addPass(KilnPass{[embedder](Module& host) { return compile_kernels(host, *embedder); }});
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
