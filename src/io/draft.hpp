// Saving a file so that, whatever happens, its path names all of the old one or all of the new one.
#pragma once

#include <optional>

#include "io/file.hpp"

#pragma GCC visibility push(default)

namespace kiln::io {

/// Whether the path names a pipe or a device, which can be written to but not replaced.
bool is_stream(const Path& path);

/// A new, empty file beside the one that it is to replace. Unless it is committed, it is removed.
class Draft {
 public:
  /// Follows symbolic links. Throws if the user may not write to the old file, or if that is not a file.
  explicit Draft(const Path& path);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const File& file() const { return file_; }
  /// A path for a library that opens the draft itself. Where the system allows, a draft has none until then,
  /// so that a program that is killed leaves nothing behind.
  const Path& name();

  /// Claims disk space up to that size, and grows to it.
  void reserve(std::uint64_t bytes) const;

  /// Puts the draft in the old file's place, with that file's permissions.
  void commit();
  /// The same for a draft that was made from the old file. Throws if another program has saved that since,
  /// whose work would otherwise be lost. The file is on the disk when this returns.
  void commit_update();

 private:
  void finish_writing(bool waits_for_disk);
  void take_place();

  Path target_, name_;
  std::optional<struct stat> old_;
  File file_;
};

}  // namespace kiln::io

#pragma GCC visibility pop
