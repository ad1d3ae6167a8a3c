// Runs LLVM's own passes and code generators on a kernel's module.
#pragma once

#include <string>

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CodeGen.h>
#include <llvm/Target/TargetMachine.h>

namespace kiln::compiler {

/// LLVM's pass builder and analyses, for one module. It assumes no C library, so it invents no calls to one.
class Optimizer {
 public:
  explicit Optimizer(const llvm::Module& module, llvm::TargetMachine* machine = nullptr);

  /// Runs a pipeline written as for `opt -passes`.
  void run(llvm::Module& module, llvm::StringRef pipeline);
  void run(llvm::Module& module, llvm::ModulePassManager& passes);
  void run(llvm::Function& function, llvm::FunctionPassManager& passes);
  llvm::FunctionPassManager function_passes(llvm::StringRef pipeline);

  /// Valid until the function changes. Each `run` starts by forgetting all results.
  template <class Analysis>
  typename Analysis::Result& analyze(llvm::Function& function) {
    return functions_.getResult<Analysis>(function);
  }

 private:
  llvm::PassBuilder builder_;
  llvm::LoopAnalysisManager loops_;
  llvm::FunctionAnalysisManager functions_;
  llvm::CGSCCAnalysisManager call_graphs_;
  llvm::ModuleAnalysisManager modules_;
};

/// Runs one pipeline with an `Optimizer` of its own.
void run_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* machine = nullptr);

/// Folds and removes what it can without moving or duplicating a barrier.
void clean_up(llvm::Module& module);

/// A code generator that lives as long as the process, or null if this LLVM lacks the target.
llvm::TargetMachine* target_machine(llvm::StringRef triple, llvm::StringRef cpu, llvm::StringRef features,
                                    llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Aggressive);

std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type);

}  // namespace kiln::compiler
