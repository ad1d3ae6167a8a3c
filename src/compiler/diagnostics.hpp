// Watches what LLVM's passes say while a kernel is compiled.
#pragma once

#include <memory>

#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/LLVMContext.h>

namespace kiln::compiler {

/// Whether the user has asked what the optimizer does to kernels, as with `-Rpass=loop-vectorize`.
bool wants_remarks(const llvm::LLVMContext& context);

/// While it lives, it counts the errors and warnings on their way to the context's own handler. A result that
/// came with one must not be cached, since a later compile would be silent.
class DiagnosticCounter {
 public:
  explicit DiagnosticCounter(llvm::LLVMContext& context);
  DiagnosticCounter(const DiagnosticCounter&) = delete;
  DiagnosticCounter& operator=(const DiagnosticCounter&) = delete;
  ~DiagnosticCounter();

  unsigned count() const { return count_; }

 private:
  llvm::LLVMContext& context_;
  std::unique_ptr<llvm::DiagnosticHandler> outer_;
  unsigned count_ = 0;
};

}  // namespace kiln::compiler
