// The link step as a program. Under a linker's name it finishes kernels and then runs that linker. Under its
// own, `kiln-link`, it only writes their object.
#include <unistd.h>

#include <cstdlib>
#include <set>

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/TargetSelect.h>

#include "compiler/link/finish.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral own_name = "kiln-link";

constexpr StringLiteral usage = R"(Usage: kiln-link -o OBJECT INPUT...

Finishes the kernels that call into other files or make indirect calls, for a link that Kiln does not take part in.
The inputs are the program's objects and static libraries, by path or with -L and -l, in the order of its link.
Then link OBJECT too, ahead of them.
)";

int fail(const Twine& message) {
  errs() << own_name << ": " << message << "\n";
  return EXIT_FAILURE;
}

/// Prints as a compiler does. Files may share a kernel's fault, which is printed once.
class Printer final : public DiagnosticHandler {
 public:
  bool handleDiagnostics(const DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() != DS_Error && diagnostic.getSeverity() != DS_Warning) return true;
    const StringRef severity = diagnostic.getSeverity() == DS_Error ? ": error: " : ": warning: ";
    std::string text;
    raw_string_ostream out(text);
    if (const auto* problem = dyn_cast<DiagnosticInfoUnsupported>(&diagnostic)) {
      out << (problem->isLocationAvailable() ? problem->getLocationStr() : own_name.str()) << severity
          << problem->getMessage();
    } else {
      DiagnosticPrinterRawOStream printer(out << own_name << severity);
      diagnostic.print(printer);
    }
    if (printed_.insert(text).second) errs() << text << "\n";
    return true;
  }

 private:
  std::set<std::string> printed_;
};

std::vector<InputFile> open_inputs(const LinkCommand& command) {
  return {command.inputs.begin(), command.inputs.end()};
}

/// Returns whether it has.
bool write_object(const LinkCommand& command, ArrayRef<InputFile> files, StringRef path) {
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
  LLVMContext context;
  context.setDiscardValueNames(true);
  context.setDiagnosticHandler(std::make_unique<Printer>());
  Program program(command, files, context);
  const std::string object = finish_kernels(program, context);
  if (context.getDiagHandlerPtr()->HasErrors) return false;
  Error error = writeToOutput(path, [&](raw_ostream& out) {
    out << object;
    return Error::success();
  });
  if (!error) return true;
  fail(toString(std::move(error)));
  return false;
}

int run_alone(ArrayRef<const char*> arguments) {
  if (is_contained(arguments, StringRef("--help"))) {
    outs() << usage;
    return EXIT_SUCCESS;
  }
  LinkCommand command = read_link_command(arguments);
  if (command.output.empty() || command.inputs.empty()) return fail("it needs -o and inputs; see --help");
  for (const LinkCommand::Input& input : command.inputs) {
    // A library that is not found has no path, and may be one of the system's.
    if (!input.path.empty() && !sys::fs::exists(input.path)) return fail("cannot find '" + input.path + "'");
  }
  std::vector<InputFile> files = open_inputs(command);
  // With no object to start from, nothing says which members the program needs.
  if (all_of(files, [](const InputFile& file) {
        return file.is_searched() || file.is_shared() || file.objects().empty();
      })) {
    for (LinkCommand::Input& input : command.inputs) input.whole = true;
    files = open_inputs(command);
  }
  return write_object(command, files, command.output) ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool is_real_linker(StringRef path) {
  SmallString<128> real;
  return sys::fs::can_execute(path) && !sys::fs::real_path(path, real) &&
         sys::path::filename(real) != own_name && !sys::path::parent_path(real).ends_with("kiln/linkers");
}

/// The linker that the compiler would have run, had it not found this program first. Empty if there is none.
std::string find_linker(StringRef name) {
  if (name.contains('/')) return is_real_linker(name) ? name.str() : "";
  // GCC says where it looks. Clang looks beside itself.
  const std::string folders = sys::Process::GetEnv("COMPILER_PATH").value_or(KILN_LLVM_TOOLS) + ":" +
                              sys::Process::GetEnv("PATH").value_or("") + ":/usr/bin";
  for (const StringRef folder : split(folders, ':')) {
    if (std::string path = (folder + "/" + name).str(); is_real_linker(path)) return path;
  }
  return "";
}

int run_before_linker(StringRef name, ArrayRef<const char*> arguments) {
  if (const char* chosen = std::getenv("KILN_LD"); chosen != nullptr && *chosen != 0) name = chosen;
  const std::string linker = find_linker(name);
  if (linker.empty()) return fail("cannot find the linker '" + name + "'");
  const LinkCommand command = read_link_command(arguments);
  const std::vector<InputFile> files = command.relocatable ? std::vector<InputFile>() : open_inputs(command);
  if (none_of(files, [](const InputFile& file) {
        return !file.is_shared() && any_of(file.objects(), has_unfinished_kernels);
      })) {
    SmallVector<const char*> line = {linker.c_str()};
    append_range(line, arguments);
    line.push_back(nullptr);
    execv(linker.c_str(), const_cast<char**>(line.data()));
    return fail("cannot run " + linker);
  }

  SmallString<128> object;
  if (const std::error_code error = sys::fs::createTemporaryFile("kiln-kernels", "o", object)) {
    return fail("cannot create a temporary file: " + error.message());
  }
  sys::RemoveFileOnSignal(object);
  const scope_exit remove([&] { sys::fs::remove(object); });
  if (!write_object(command, files, object)) return EXIT_FAILURE;
  // First, so that every archive is searched for what it refers to.
  SmallVector<StringRef> line = {linker, object};
  append_range(line, arguments);
  std::string why;
  const int status = sys::ExecuteAndWait(linker, line, std::nullopt, {}, 0, 0, &why);
  return status >= 0 ? status : fail(linker + " failed: " + why);
}

}  // namespace
}  // namespace kiln::compiler

/// tools/kiln-link.cpp calls this.
extern "C" [[gnu::visibility("default")]] int kiln_link(int count, const char* const* words) {
  using namespace kiln::compiler;
  const llvm::ArrayRef<const char*> arguments(words + 1, words + count);
  const llvm::StringRef name = llvm::sys::path::filename(words[0]);
  return name.starts_with("ld") ? run_before_linker(name, arguments) : run_alone(arguments);
}
