#include "compiler/targets/gpu/tool.hpp"

#include <array>
#include <optional>

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/raw_ostream.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

class TemporaryFile {
 public:
  Error create() {
    if (const std::error_code error = sys::fs::createTemporaryFile("kiln", "", path_)) {
      return createStringError("cannot create a temporary file: " + error.message());
    }
    remover_.setFile(path_);
    return Error::success();
  }

  StringRef path() const { return path_; }

  Expected<std::string> read() const {
    const auto buffer = MemoryBuffer::getFile(path_);
    if (!buffer) return createFileError(path_, buffer.getError());
    return (*buffer)->getBuffer().str();
  }

  Error write(StringRef bytes) const {
    return writeToOutput(path_, [&](raw_ostream& stream) {
      stream << bytes;
      return Error::success();
    });
  }

 private:
  SmallString<128> path_;
  FileRemover remover_;
};

}  // namespace

Expected<std::string> output_of(ArrayRef<StringRef> command) {
  TemporaryFile log;
  if (Error error = log.create()) return error;
  const std::array<std::optional<StringRef>, 3> streams = {"", log.path(), log.path()};
  std::string why;
  if (sys::ExecuteAndWait(command.front(), command, std::nullopt, streams, 0, 0, &why) != 0) {
    return createStringError(command.front() + " failed: " + why +
                             expectedToOptional(log.read()).value_or(""));
  }
  return log.read();
}

Expected<std::string> pass_through(ArrayRef<StringRef> command, StringRef input) {
  TemporaryFile from, to;
  if (Error error = from.create()) return error;
  if (Error error = from.write(input)) return error;
  if (Error error = to.create()) return error;
  SmallVector<StringRef> whole(command);
  whole.append({from.path(), "-o", to.path()});
  if (Error error = output_of(whole).takeError()) return error;
  return to.read();
}

}  // namespace kiln::compiler
