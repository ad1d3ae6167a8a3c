// The local memory of the group that a thread is running.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace kiln::runtime {

/// A `Local` declaration gets its storage when the first item reaches it, and keeps it for the whole run.
class LocalArena {
 public:
  /// The storage of the declarations that one item has in scope.
  using Held = std::vector<void*>;

  void start_run(std::size_t dynamic_bytes, std::size_t limit, bool poison);
  void start_group();

  void* dynamic() const { return start_; }
  /// Throws when the kernel's local memory passes the limit.
  void* acquire(Held& held, std::size_t bytes, std::size_t alignment, std::uint64_t site);
  /// The declaration, or the launch-sized memory, that an address is in or just past. Empty if there is none.
  std::span<const std::byte> find(std::uintptr_t address) const;

 private:
  struct Declaration {
    std::uint64_t site;
    std::size_t bytes, alignment;
    void* storage;
  };

  std::unique_ptr<std::byte[]> memory_;
  std::size_t capacity_ = 0;
  std::byte* start_ = nullptr;
  std::size_t dynamic_bytes_ = 0;
  /// The bytes in use, with and without the padding between declarations.
  std::size_t end_ = 0;
  std::size_t used_ = 0;
  std::size_t limit_ = 0;
  bool poison_ = false;
  std::vector<Declaration> declarations_;
};

}  // namespace kiln::runtime
