// Open files, and errors that name them.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#pragma GCC visibility push(default)

namespace kiln::io {

using Path = std::filesystem::path;

/// Runs `work`, whose errors give only a cause, and puts the operation and the file in front of that. It also
/// refuses what no operation on a file can do: run in a kernel, or be recorded in a graph.
void on_file(const char* operation, const Path& path, const std::function<void()>& work);

/// A user's text, in quotes and on one line.
std::string quoted_text(std::string_view text);

/// Throws for a call to the system that has just failed, with its reason: "it cannot be read: ...".
[[noreturn]] void fail_with_errno(const char* what);

/// Owns a file descriptor.
class File {
 public:
  explicit File(int descriptor = -1) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  /// Throws unless the path names a regular file, whose size says how much a header may claim.
  static File open_to_read(const Path& path);

  int descriptor() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }
  struct stat status() const;
  std::uint64_t size() const { return static_cast<std::uint64_t>(status().st_size); }

  /// Reads exactly so many bytes. Several threads may at once.
  void read(std::uint64_t offset, void* to, std::size_t bytes) const;
  void append(const void* from, std::size_t bytes) const;
  /// Throws for writes that the system has put off, and that now fail.
  void close();

 private:
  int descriptor_;
};

}  // namespace kiln::io

#pragma GCC visibility pop
