#include "compiler/optimize.hpp"

#include <map>

#include <llvm/ADT/SmallString.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Support/TimeProfiler.h>

namespace kiln::compiler {

using namespace llvm;

namespace {

TargetLibraryInfoImpl no_library(const Module& module) {
  TargetLibraryInfoImpl library(module.getTargetTriple());
  library.disableAllFunctions();
  return library;
}

/// Shows the passes in `-ftime-trace`. Null without it.
PassInstrumentationCallbacks* tracing() {
  if (!timeTraceProfilerEnabled()) return nullptr;
  static TimeProfilingPassesHandler handler;
  static PassInstrumentationCallbacks* const callbacks = [] {
    auto* made = new PassInstrumentationCallbacks;
    handler.registerCallbacks(*made);
    return made;
  }();
  return callbacks;
}

}  // namespace

Optimizer::Optimizer(const Module& module, TargetMachine* machine)
    : builder_(machine, PipelineTuningOptions(), std::nullopt, tracing()) {
  functions_.registerPass([&] { return TargetLibraryAnalysis(no_library(module)); });
  builder_.registerModuleAnalyses(modules_);
  builder_.registerCGSCCAnalyses(call_graphs_);
  builder_.registerFunctionAnalyses(functions_);
  builder_.registerLoopAnalyses(loops_);
  builder_.crossRegisterProxies(loops_, functions_, call_graphs_, modules_);
}

void Optimizer::run(Module& module, StringRef pipeline) {
  ModulePassManager passes;
  if (Error error = builder_.parsePassPipeline(passes, pipeline)) {
    reportFatalInternalError(std::move(error));
  }
  run(module, passes);
}

void Optimizer::run(Module& module, ModulePassManager& passes) {
  functions_.clear();
  call_graphs_.clear();
  modules_.clear();
  passes.run(module, modules_);
}

void Optimizer::run(Function& function, FunctionPassManager& passes) {
  functions_.clear();
  passes.run(function, functions_);
}

FunctionPassManager Optimizer::function_passes(StringRef pipeline) {
  FunctionPassManager passes;
  if (Error error = builder_.parsePassPipeline(passes, pipeline)) {
    reportFatalInternalError(std::move(error));
  }
  return passes;
}

void run_passes(Module& module, StringRef pipeline, TargetMachine* machine) {
  Optimizer(module, machine).run(module, pipeline);
}

void clean_up(Module& module) {
  run_passes(module,
             "function(sroa<modify-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,adce),"
             "globaldce,strip-dead-prototypes");
}

TargetMachine* target_machine(StringRef triple, StringRef cpu, StringRef features, CodeGenOptLevel level) {
  // Never destroyed: LLVM's own statics may be gone by then.
  static auto& machines = *new std::map<std::string, TargetMachine*>;
  const std::string key = (triple + "/" + cpu + "/" + features + "/" + Twine(static_cast<int>(level))).str();
  const auto [found, is_new] = machines.try_emplace(key, nullptr);
  if (is_new) {
    std::string error;
    if (const llvm::Target* target = TargetRegistry::lookupTarget(Triple(triple), error)) {
      TargetOptions options;
      // Whatever syntax the host's own assembly is in.
      options.MCOptions.OutputAsmVariant = 0;
      found->second = target->createTargetMachine(Triple(triple), cpu, features, options, Reloc::PIC_,
                                                  std::nullopt, level);
    }
  }
  return found->second;
}

std::string generate_code(Module& module, TargetMachine& machine, CodeGenFileType type) {
  SmallString<0> code;
  {
    raw_svector_ostream stream(code);
    legacy::PassManager passes;
    passes.add(new TargetLibraryInfoWrapperPass(no_library(module)));
    if (machine.addPassesToEmitFile(passes, stream, nullptr, type)) {
      reportFatalInternalError("kiln: this LLVM cannot generate code for " +
                               Twine(machine.getTargetTriple().str()));
    }
    passes.run(module);
  }
  return std::string(code);
}

}  // namespace kiln::compiler
