// Runs clang's front end on MSL, as the C++ that it is based on.
#include <clang/AST/ASTConsumer.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/Module.h>

#include "compiler/stages.hpp"

namespace stand_in {
namespace {

/// What Apple's compiler calls source that it is given as a string.
constexpr char file_name[] = "program_source";

class CheckRules final : public clang::ASTConsumer {
 public:
  CheckRules(int version, std::vector<KernelDeclaration>& kernels) : version_(version), kernels_(kernels) {}

  void HandleTranslationUnit(clang::ASTContext& context) override {
    kernels_ = check_rules(context, version_);
  }

 private:
  int version_;
  std::vector<KernelDeclaration>& kernels_;
};

class CheckAndEmit final : public clang::EmitLLVMOnlyAction {
 public:
  CheckAndEmit(llvm::LLVMContext& context, std::unique_ptr<clang::ASTConsumer> check)
      : EmitLLVMOnlyAction(&context), check_(std::move(check)) {}

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::move(check_));
    consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(compiler, file));
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  std::unique_ptr<clang::ASTConsumer> check_;
};

void configure(clang::CompilerInstance& compiler, const Options& options) {
  const std::string version = "-D__METAL_VERSION__=" + std::to_string(options.version);
  const std::vector<const char*> arguments = {
      "-triple", "x86_64-linux-gnu", "-xc++", options.version >= 400 ? "-std=c++17" : "-std=c++14",
      version.c_str(), options.fast_math ? "-D__STAND_IN_FAST_MATH=1" : "-D__STAND_IN_FAST_MATH=0",
      options.fast_functions ? "-D__STAND_IN_FAST_FUNCTIONS=1" : "-D__STAND_IN_FAST_FUNCTIONS=0",
      // No header of the host, and none of its macros.
      "-undef", "-nostdsysteminc", "-nobuiltininc", "-isystem", STAND_IN_INCLUDE_DIR, "-include",
      "metal_language",
      // Where MSL differs from C++.
      "-fno-rtti", "-cl-single-precision-constant", "-flax-vector-conversions=none", "-ffp-contract=on",
      "-fno-strict-float-cast-overflow", "-ftrapv", "-ftrapv-handler", "stand_in_overflow",
      "-Werror=return-type", "-Werror=vla", "-disable-O0-optnone", "-disable-llvm-passes",
      "-disable-llvm-verifier", "-discard-value-names", "-pic-level", "2", "-ferror-limit", "10", file_name};
  clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments, compiler.getDiagnostics());
}

}  // namespace

std::unique_ptr<llvm::Module> parse(const std::string& source, const Options& options,
                                    llvm::LLVMContext& context, std::vector<KernelDeclaration>& kernels,
                                    std::string& log) {
  llvm::raw_string_ostream messages(log);
  clang::CompilerInstance compiler;
  compiler.createVirtualFileSystem();
  compiler.createDiagnostics();
  configure(compiler, options);
  // The first engine reports faults in the arguments; this one obeys them.
  compiler.createDiagnostics(new clang::TextDiagnosticPrinter(messages, compiler.getDiagnosticOpts()));
  compiler.setVerboseOutputStream(messages);
  compiler.getPreprocessorOpts().addRemappedFile(
      file_name, llvm::MemoryBuffer::getMemBufferCopy(respell(source), file_name).release());
  CheckAndEmit action(context, std::make_unique<CheckRules>(options.version, kernels));
  return compiler.ExecuteAction(action) ? action.takeModule() : nullptr;
}

}  // namespace stand_in
