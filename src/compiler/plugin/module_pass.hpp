// Adapts a function to LLVM's pass manager.
#pragma once

#include <functional>
#include <utility>

#include <llvm/IR/PassManager.h>

namespace kiln::compiler {

class KilnPass : public llvm::PassInfoMixin<KilnPass> {
 public:
  /// `body` returns whether it changed the module.
  explicit KilnPass(std::function<bool(llvm::Module&)> body) : body_(std::move(body)) {}

  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) const {
    return body_(module) ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
  }

  // NOLINTNEXTLINE(readability-identifier-naming): LLVM chose the name.
  static bool isRequired() { return true; }

 private:
  std::function<bool(llvm::Module&)> body_;
};

}  // namespace kiln::compiler
