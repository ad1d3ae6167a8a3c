// LLVM's cache writes each entry under another name and then renames it, so none is ever seen half written.
#include "compiler/cache/cache.hpp"

#include <dlfcn.h>

#include <chrono>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/Caching.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/xxhash.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

/// LLVM reads and prunes only files that start like this, and so those that a killed compiler left, too.
constexpr StringLiteral file_prefix = "llvmcache-";

std::string hexadecimal(const Digest& digest) {
  return utohexstr(digest[0], true, 16) + utohexstr(digest[1], true, 16);
}

template <class Function>
const char* file_holding(Function* function) {
  Dl_info found{};
  return dladdr(reinterpret_cast<const void*>(function), &found) != 0 ? found.dli_fname : "";
}

/// The contents of the file that this code is in, which holds the math libraries too, and the size and the
/// time of LLVM's, which is too large to read. Empty if either cannot be found.
std::string identify_compiler() {
  const auto own = MemoryBuffer::getFile(file_holding(&digest_of_bytes), false, false);
  sys::fs::file_status library;
  if (!own || sys::fs::status(file_holding(&localCache), library)) return "";
  return hexadecimal(digest_of_bytes((*own)->getBuffer())) + " " + utostr(library.getSize()) + " " +
         itostr(library.getLastModificationTime().time_since_epoch().count());
}

/// Follows the value in its file. It covers the name too, in case a file has taken another's place.
std::string checksum(StringRef name, StringRef value) {
  return hexadecimal(digest_of_bytes((name + value).str()));
}

/// Gives an entry that exists to `found`, and otherwise returns the way to write it, if there is one.
AddStreamFn open_entry(StringRef folder, StringRef name, const AddBufferFn& found) {
  std::optional<FileCache> cache = expectedToOptional(localCache("Kiln", file_prefix + "new", folder, found));
  return cache ? expectedToOptional((*cache)(0, name, "")).value_or(nullptr) : nullptr;
}

}  // namespace

Digest digest_of_bytes(StringRef bytes) {
  const XXH128_hash_t hash = xxh3_128bits(arrayRefFromStringRef(bytes));
  return {hash.low64, hash.high64};
}

Cache::Cache(std::string folder, std::uint64_t most_bytes)
    : most_bytes_(most_bytes), compiler_(identify_compiler()) {
  if (!compiler_.empty()) folder_ = std::move(folder);
}

std::string Cache::name_of(const Digest& key) const {
  return hexadecimal(digest_of_bytes(compiler_ + hexadecimal(key)));
}

std::optional<std::string> Cache::find(const Digest& key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string name = name_of(key);
  std::optional<std::string> result;
  open_entry(folder_, name, [&](unsigned, const Twine&, std::unique_ptr<MemoryBuffer> file) {
    const StringRef bytes = file->getBuffer();
    const StringRef sum = bytes.take_back(name.size());
    if (const StringRef value = bytes.drop_back(sum.size()); sum == checksum(name, value)) {
      result = value.str();
    } else {
      sys::fs::remove(folder_ + "/" + file_prefix + name);
    }
  });
  return result;
}

void Cache::store(const Digest& key, StringRef value) {
  if (folder_.empty()) return;
  const std::string name = name_of(key);
  const AddStreamFn create =
      open_entry(folder_, name, [](unsigned, const Twine&, std::unique_ptr<MemoryBuffer>) {});
  const auto entry = create ? expectedToOptional(create(0, "")) : std::nullopt;
  if (!entry) return;
  auto& file = static_cast<raw_fd_ostream&>(*(*entry)->OS);  // NOLINT(*-static-cast-downcast)
  file << value << checksum(name, value);
  // An error that is left on a stream ends the process. If the disk is full, the checksum will tell.
  file.flush();
  file.clear_error();
  consumeError((*entry)->commit());
  stored_bytes_ += value.size();
}

void Cache::prune() const {
  using namespace std::chrono_literals;
  if (stored_bytes_ == 0) return;
  CachePruningPolicy policy;
  policy.MaxSizeBytes = most_bytes_;
  policy.Expiration = 30 * 24h;
  // Listing the folder takes time, so it is done only now and then, unless one compile has added a good part.
  policy.Interval = stored_bytes_ > most_bytes_ / 100 ? 0s : 60s;
  // LLVM ends the process if it cannot measure the disk.
  if (sys::fs::disk_space(folder_)) pruneCache(folder_, policy);
}

}  // namespace kiln::compiler
