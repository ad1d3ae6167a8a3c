// A folder of results, each named after a digest of all that it was made from.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include <llvm/ADT/StringRef.h>

namespace kiln::compiler {

using Digest = std::array<std::uint64_t, 2>;

Digest digest_of_bytes(llvm::StringRef bytes);

/// Any number of compilers may share the folder. Whatever goes wrong with it only makes a result be missed.
class Cache {
 public:
  /// One that holds nothing.
  Cache() = default;
  /// Entries are found only by the same build of Kiln's compiler and of LLVM that stored them.
  Cache(std::string folder, std::uint64_t most_bytes);

  bool has_folder() const { return !folder_.empty(); }
  std::optional<std::string> find(const Digest& key) const;
  void store(const Digest& key, llvm::StringRef value);
  /// Removes the entries that have gone unused the longest, until the rest fit.
  void prune() const;

 private:
  std::string name_of(const Digest& key) const;

  std::string folder_;
  std::uint64_t most_bytes_ = 0;
  std::string compiler_;
  std::uint64_t stored_bytes_ = 0;
};

}  // namespace kiln::compiler
