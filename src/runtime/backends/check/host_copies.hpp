// A `check` image reads the host's data through the pointers that the source has. This finds the launch's
// copies for such reads, so that they give what a GPU's would.
#pragma once

#include <set>
#include <vector>

#include "runtime/backend.hpp"

namespace kiln::runtime {

class HostCopies {
 public:
  explicit HostCopies(const Launch& launch);

  /// Whether a piece was copied from what `pointer` leads to.
  bool has_pointer(const void* pointer) const;
  bool has_address(const std::byte* address) const;
  /// Whether a pointer comes from the closure or the host's data, and the plugin found that nothing which is
  /// read through it is used. A GPU makes no such read.
  bool is_idle(const void* pointer) const;
  /// The bytes at `address` as they were at the launch. They last until the next call.
  const void* read(const std::byte* address, std::size_t bytes);

 private:
  struct Copy {
    const std::byte *pointer, *original, *copy;
    std::size_t bytes;
  };
  struct alignas(256) Room {
    std::byte bytes[256];
  };

  const Launch& launch_;
  /// The words that have been read.
  std::set<const void*> words_;
  std::vector<Copy> copies_;
  std::vector<Room> room_;
};

}  // namespace kiln::runtime
