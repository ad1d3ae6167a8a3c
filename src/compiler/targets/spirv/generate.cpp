#include "compiler/targets/spirv/generate.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Errno.h>
#include <llvm/Support/FileSystem.h>

#include "compiler/optimize.hpp"

namespace kiln::compiler::spirv {
namespace {

using namespace llvm;

// The first version with ballots and shuffles.
constexpr StringLiteral triple = "spirv64v1.3-unknown-unknown";
constexpr StringLiteral extensions = "+SPV_EXT_shader_atomic_float_add";

[[noreturn]] void finish(int pipe, StringRef text, int status) {
  raw_fd_ostream stream(pipe, false, true);
  stream << text;
  _exit(stream.has_error() ? 1 : status);
}

/// Takes away clang's handlers, which would report a crash and delete its output files.
void report_failures_to(int& pipe, LLVMContext& context) {
  for (const int crash : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP}) {
    std::signal(crash, [](int) { _exit(1); });
  }
  remove_fatal_error_handler();
  install_fatal_error_handler(
      [](void* to, const char* reason, bool) { finish(*static_cast<int*>(to), reason, 1); }, &pipe);
  context.setDiagnosticHandler(std::make_unique<DiagnosticHandler>());
  context.setDiagnosticHandlerCallBack([](const DiagnosticInfo* diagnostic, void*) {
    if (diagnostic->getSeverity() == DS_Error) reportFatalUsageError("it reported an error");
  });
}

[[noreturn]] void run_child(Module& module, TargetMachine& machine, int pipe) {
  report_failures_to(pipe, module.getContext());
  std::string problem;
  raw_string_ostream stream(problem);
  if (verifyModule(module, &stream)) finish(pipe, problem, 1);
  finish(pipe, generate_code(module, machine, CodeGenFileType::ObjectFile), 0);
}

/// The back end reads its extensions from the command line when a machine is made.
TargetMachine* make_machine() {
  cl::Option* allowed = cl::getRegisteredOptions().lookup("spirv-ext");
  if (allowed == nullptr) return nullptr;
  if (allowed->getNumOccurrences() == 0) allowed->addOccurrence(0, "spirv-ext", extensions);
  TargetMachine* machine = target_machine(triple, "", "");
  // The driver optimizes. Passes here would only bring back what the legalizer has removed.
  if (machine != nullptr) machine->setOptLevel(CodeGenOptLevel::None);
  return machine;
}

}  // namespace

Expected<std::string> generate(Module& module) {
  static TargetMachine* const machine = make_machine();
  if (machine == nullptr)
    return createStringError("it was compiled by a clang without LLVM's SPIR-V back end");
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());

  std::array<int, 2> ends{};
  const auto cannot_start = [] {
    return createStringError("LLVM's SPIR-V back end could not be started: " + sys::StrError());
  };
  if (pipe(ends.data()) != 0) return cannot_start();
  const pid_t child = fork();
  if (child == 0) run_child(module, *machine, ends[1]);
  Error error = child < 0 ? cannot_start() : Error::success();
  close(ends[1]);
  SmallString<0> output;
  error = joinErrors(std::move(error), sys::fs::readNativeFileToEOF(ends[0], output));
  close(ends[0]);
  int status = 1;
  if (child > 0) sys::RetryAfterSignal(-1, waitpid, child, &status, 0);
  if (error) return error;
  if (status == 0) return std::string(output);
  return createStringError("LLVM's SPIR-V back end failed on it" +
                           (output.empty() ? "" : ": " + std::string(output)));
}

}  // namespace kiln::compiler::spirv
