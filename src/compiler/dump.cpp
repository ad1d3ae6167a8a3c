#include "compiler/dump.hpp"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

cl::opt<std::string> folder("kiln-dump", cl::desc("Write each kernel's IR and target code to this folder"));

void write(const Twine& file, LLVMContext& context, function_ref<void(raw_ostream&)> print) {
  if (folder.empty()) {
    return;
  }
  const std::string path = (folder + "/" + file).str();
  std::error_code error = sys::fs::create_directories(folder);
  if (!error) {
    raw_fd_ostream stream(path, error);
    if (!error) {
      print(stream);
      stream.close();
      error = stream.error();
      stream.clear_error();
    }
  }
  if (error) {
    context.emitError("kiln: cannot write '" + path + "': " + error.message());
  }
}

}  // namespace

void dump(const Twine& file, const Module& module) {
  write(file, module.getContext(), [&](raw_ostream& stream) { module.print(stream, nullptr); });
}

void dump(const Twine& file, StringRef bytes, LLVMContext& context) {
  write(file, context, [&](raw_ostream& stream) { stream << bytes; });
}

}  // namespace kiln::compiler
