// POSIX calls, repeated until they have moved all their bytes.
#include "io/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln::io {
namespace {

using runtime::fail;

/// Systems refuse or shorten calls that move 2 GiB.
constexpr std::size_t most_bytes_per_call = std::size_t{1} << 30;

}  // namespace

void on_file(const char* operation, const Path& path, const std::function<void()>& work) {
  runtime::require_immediate(operation);
  const std::string start = runtime::concat(operation, ": ");
  try {
    if (path.empty()) fail("the path is empty");
    if (path.native().find('\0') != std::string::npos) fail("the path holds a null character");
    work();
  } catch (const std::runtime_error& error) {
    std::string_view cause = error.what();
    if (cause.starts_with(start)) cause.remove_prefix(start.size());
    fail(start, quoted_text(path.native()), ": ", cause);
  }
}

std::string quoted_text(std::string_view text) { return runtime::concat(runtime::Quoted{text}); }

void fail_with_errno(const char* what) { fail(what, ": ", std::generic_category().message(errno)); }

File::~File() {
  if (*this) ::close(descriptor_);
}

File File::open_to_read(const Path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) fail_with_errno("it cannot be opened");
  const mode_t mode = file.status().st_mode;
  if (S_ISDIR(mode)) fail("it is a directory");
  if (!S_ISREG(mode)) fail("it is a pipe or a device, not a file; copy it to one first");
  return file;
}

struct stat File::status() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_with_errno("it cannot be examined");
  return status;
}

void File::read(std::uint64_t offset, void* to, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got = pread(descriptor_, static_cast<std::byte*>(to) + done,
                              std::min(bytes - done, most_bytes_per_call), static_cast<off_t>(offset + done));
    if (got == 0) fail("it was cut short while it was being read");
    if (got < 0 && errno != EINTR) fail_with_errno("it cannot be read");
    if (got > 0) done += static_cast<std::size_t>(got);
  }
}

void File::append(const void* from, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t put = write(descriptor_, static_cast<const std::byte*>(from) + done,
                              std::min(bytes - done, most_bytes_per_call));
    if (put < 0 && errno != EINTR) fail_with_errno("it cannot be written");
    if (put > 0) done += static_cast<std::size_t>(put);
  }
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_with_errno("it cannot be written");
}

}  // namespace kiln::io
