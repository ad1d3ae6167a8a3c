// A draft is written in its target's directory and then renamed, which POSIX makes one step.
#include "io/draft.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <random>
#include <thread>
#include <tuple>

#include "runtime/support.hpp"

namespace kiln::io {
namespace {

using runtime::concat;
using runtime::fail;

constexpr const char* own_descriptors = "/proc/self/fd/";

/// Nothing if there is no such file.
std::optional<struct stat> status_of(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT) fail_with_errno("it cannot be written");
  return std::nullopt;
}

/// The file at the end of any symbolic links, which need not exist yet. `stat` has ruled out a loop.
Path behind_links(const Path& path) {
  Path end = std::filesystem::absolute(path);
  while (std::filesystem::is_symlink(end)) end = end.parent_path() / std::filesystem::read_symlink(end);
  return end;
}

/// Not made from the target's name, which may already be as long as a name can be.
Path unused_name_beside(const Path& target) {
  std::random_device random;
  return target.parent_path() / concat(".kiln-draft-", random(), "-", random());
}

File open_directory_of(const Path& file) {
  return File(open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/// Kiln holds this lock only for an instant. A program that holds it for longer is no reason to fail.
File lock_directory_of(const Path& file) {
  File directory = open_directory_of(file);
  for (int tries = 0; tries < 1000; ++tries) {
    if (flock(directory.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return directory;
}

auto version_of(const std::optional<struct stat>& file) {
  return file ? std::optional(std::tuple(file->st_ino, file->st_size, file->st_mtime)) : std::nullopt;
}

}  // namespace

bool is_stream(const Path& path) {
  const auto status = status_of(path);
  return status && !S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode);
}

Draft::Draft(const Path& path) : old_(status_of(path)) {
  if (old_ && !S_ISREG(old_->st_mode))
    fail(S_ISDIR(old_->st_mode) ? "it is a directory" : "it is a pipe or a device, not a file");
  // Renaming would not ask.
  if (old_ && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0)
    fail_with_errno("it cannot be written");
  target_ = behind_links(path);
  const mode_t mode = old_ ? 0600 : 0666;
#ifdef O_TMPFILE
  if (access(own_descriptors, X_OK) == 0) {
    file_ = File(open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  }
#endif
  if (file_) return;
  const Path name = unused_name_beside(target_);
  const int descriptor = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor < 0) fail_with_errno("no file can be made in its directory");
  file_ = File(descriptor);
  name_ = name;
}

Draft::~Draft() {
  if (!name_.empty()) unlink(name_.c_str());
}

const Path& Draft::name() {
  if (!name_.empty()) return name_;
  const Path name = unused_name_beside(target_);
  const std::string unnamed = concat(own_descriptors, file_.descriptor());
  if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    fail_with_errno("no file can be made in its directory");
  }
  return name_ = name;
}

void Draft::reserve(std::uint64_t bytes) const {
  const auto size = static_cast<off_t>(bytes);
#ifdef __linux__
  // Where a file system cannot do this, posix_fallocate would write to every block.
  if (fallocate(file_.descriptor(), 0, 0, size) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) fail_with_errno("it cannot be written");
#endif
  if (ftruncate(file_.descriptor(), size) != 0) fail_with_errno("it cannot be written");
}

void Draft::finish_writing(bool waits_for_disk) {
  const int descriptor = file_.descriptor();
  if (old_) {
    // Only root may give a file away, and some file systems have neither owners nor permissions.
    if (fchown(descriptor, old_->st_uid, old_->st_gid) != 0) {
      std::ignore = fchown(descriptor, static_cast<uid_t>(-1), old_->st_gid);
    }
    std::ignore = fchmod(descriptor, old_->st_mode & 0777);
  }
  if (waits_for_disk && fsync(descriptor) != 0 && errno != EINVAL) fail_with_errno("it cannot be written");
  name();
  file_.close();
}

void Draft::take_place() {
  if (rename(name_.c_str(), target_.c_str()) != 0) fail_with_errno("it cannot be replaced");
  name_.clear();
}

void Draft::commit() {
  // After a power cut, the old file could otherwise be gone without the new contents being on the disk.
  finish_writing(old_.has_value());
  take_place();
}

void Draft::commit_update() {
  finish_writing(true);
  File lock = lock_directory_of(target_);
  if (version_of(status_of(target_)) != version_of(old_)) {
    fail("another program or rank has written it during this save; let one at a time save to a file");
  }
  take_place();
  lock = File();
  std::ignore = fsync(open_directory_of(target_).descriptor());
}

}  // namespace kiln::io
