#include "compiler/diagnostics.hpp"

#include <llvm/IR/DiagnosticInfo.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

class CountingHandler final : public DiagnosticHandler {
 public:
  CountingHandler(DiagnosticHandler& outer, unsigned& count, bool remarks)
      : outer_(outer), count_(count), remarks_(remarks) {}

  bool handleDiagnostics(const DiagnosticInfo& diagnostic) override {
    outer_.HasErrors |= HasErrors;
    if (diagnostic.getSeverity() == DS_Error || diagnostic.getSeverity() == DS_Warning) ++count_;
    return outer_.handleDiagnostics(diagnostic);
  }

  // Passes spend time on remarks as soon as any is enabled, even one that matches none of them.
  bool isAnyRemarkEnabled() const override { return remarks_; }
  bool isPassedOptRemarkEnabled(StringRef pass) const override {
    return remarks_ && outer_.isPassedOptRemarkEnabled(pass);
  }
  bool isMissedOptRemarkEnabled(StringRef pass) const override {
    return remarks_ && outer_.isMissedOptRemarkEnabled(pass);
  }
  bool isAnalysisRemarkEnabled(StringRef pass) const override {
    return remarks_ && outer_.isAnalysisRemarkEnabled(pass);
  }

 private:
  DiagnosticHandler& outer_;
  unsigned& count_;
  bool remarks_;
};

}  // namespace

bool wants_remarks(const LLVMContext& context) {
  const DiagnosticHandler& handler = *context.getDiagHandlerPtr();
  // Every compile has -Rpass=kiln-locations, unless a later -Rpass has replaced it.
  return context.getLLVMRemarkStreamer() != nullptr || handler.isAnyRemarkEnabled("loop-vectorize") ||
         (handler.isAnyRemarkEnabled() && !handler.isPassedOptRemarkEnabled("kiln-locations"));
}

DiagnosticCounter::DiagnosticCounter(LLVMContext& context) : context_(context) {
  const bool remarks = wants_remarks(context);
  outer_ = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<CountingHandler>(*outer_, count_, remarks));
}

DiagnosticCounter::~DiagnosticCounter() { context_.setDiagnosticHandler(std::move(outer_)); }

}  // namespace kiln::compiler
