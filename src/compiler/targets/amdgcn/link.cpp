#include "compiler/targets/amdgcn/link.hpp"

#include <array>
#include <optional>

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/raw_ostream.h>

namespace kiln::compiler::amdgcn {
namespace {

using namespace llvm;

/// Prefers the linker beside the running clang, which knows the same chips.
std::string find_linker() {
  const std::string clang = sys::fs::getMainExecutable(nullptr, nullptr);
  if (auto beside = sys::findProgramByName("ld.lld", {sys::path::parent_path(clang)})) return *beside;
  for (const StringRef name : {"ld.lld-22", "ld.lld"}) {
    if (auto on_path = sys::findProgramByName(name)) return *on_path;
  }
  return "";
}

Expected<std::string> read_file(const std::string& path) {
  const auto buffer = MemoryBuffer::getFile(path);
  if (!buffer) return createFileError(path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

Error write_file(const std::string& path, StringRef bytes) {
  return writeToOutput(path, [&](raw_ostream& stream) {
    stream << bytes;
    return Error::success();
  });
}

}  // namespace

Expected<std::string> link_code_object(StringRef object) {
  static const std::string linker = find_linker();
  if (linker.empty()) {
    return createStringError(
        "the hip target needs ld.lld, which is not installed (on Debian: apt install lld-22)");
  }
  SmallString<128> folder;
  if (const std::error_code error = sys::fs::createUniqueDirectory("kiln-hip", folder)) {
    return createStringError("cannot create a temporary folder to link in: " + error.message());
  }
  const scope_exit remove([&] { sys::fs::remove_directories(folder); });
  const std::string input = (folder + "/kernel.o").str();
  const std::string output = (folder + "/kernel.hsaco").str();
  const std::string log = (folder + "/log").str();
  if (Error error = write_file(input, object)) return error;

  const std::array<StringRef, 7> command = {linker, "-shared", "--no-undefined", "--threads=1", input,
                                            "-o",   output};
  const std::array<std::optional<StringRef>, 3> streams = {"", log, log};
  std::string why;
  if (sys::ExecuteAndWait(linker, command, std::nullopt, streams, 0, 0, &why) != 0) {
    return createStringError(linker + " failed: " + why + expectedToOptional(read_file(log)).value_or(""));
  }
  return read_file(output);
}

}  // namespace kiln::compiler::amdgcn
