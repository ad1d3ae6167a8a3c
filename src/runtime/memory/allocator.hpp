// One device's memory: a cache over the driver's allocations, and the table that launches check pointers in.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "kiln/runtime/mutex.hpp"
#include "runtime/backend.hpp"
#include "runtime/memory/history.hpp"
#include "runtime/queue/timeline.hpp"

namespace kiln::runtime {

/// What a `Buffer` points to.
struct Allocation final : detail::BufferState {
  /// Its size is rounded up from the buffer's.
  Memory memory;
  /// Whether it is a queue's own working memory, which no other queue and no expression sees.
  bool is_scratch = false;
  /// The size of the largest temporary that a graph has kept here before this one.
  std::size_t earlier_bytes = 0;
  /// Whether it is memory of `kiln::Allocator`, which the host touches with no wait.
  bool holds_containers = false;
  bool foreign = false;
  detail::ForeignOwner owner;
  /// The array that foreign memory lies in, if it is Kiln's after all.
  detail::Buffer parent;

  UseHistory own_history;
  /// Shared by allocations that may overlap.
  UseHistory* history = &own_history;

  void dispose() noexcept override;
};

inline Allocation& allocation_of(const detail::Buffer& buffer) {
  return static_cast<Allocation&>(*buffer.state());
}

/// Another buffer for an allocation that one is known to hold.
inline detail::Buffer share(Allocation& allocation) {
  allocation.retain();
  return detail::Buffer(detail::Handle<detail::BufferState>(&allocation));
}

/// The same for one that was just found in the table. Empty if another thread is dropping its last buffer.
inline detail::Buffer try_share(Allocation& allocation) {
  return allocation.try_retain() ? detail::Buffer(detail::Handle<detail::BufferState>(&allocation))
                                 : detail::Buffer();
}

inline Place place_of(const detail::Buffer& buffer, std::size_t offset) {
  return {&allocation_of(buffer).memory, offset};
}

/// What an address points into.
struct Lookup {
  /// Null if nothing that the program still holds.
  Allocation* allocation = nullptr;
  /// Whether it is inside a cached block; the end of one may be anybody's.
  bool freed = false;
};

class Allocator {
 public:
  explicit Allocator(detail::DeviceState& device) : device_(device) {}

  detail::Buffer allocate(std::size_t bytes, MemoryKind kind);
  detail::Buffer wrap(void* data, std::size_t bytes, detail::ForeignOwner owner);
  /// Makes an allocation that the program has dropped, but a graph holds, that of a new array.
  void renew(Allocation& allocation, std::size_t bytes);
  /// The allocations whose addresses the program has seen, or a kernel has stored.
  std::vector<detail::Buffer> exposed();
  /// Counts all present arrays among those.
  void expose_all();
  /// Memory for the runtime's own use, which goes back through `DeviceDriver::free`.
  Memory allocate_uncached(std::size_t bytes, MemoryKind kind);
  void release(Allocation& allocation) noexcept;
  /// Frees cached blocks, the longest unused first, until at most `keep_bytes` are left.
  void trim(std::size_t keep_bytes);
  /// Makes a call to the driver, and if that finds no memory, makes it again with the cache empty.
  template <class Call>
  decltype(auto) making_room(const Call& call) {
    try {
      return call();
    } catch (const OutOfMemory&) {
      trim(0);
    }
    return call();
  }
  MemoryStatistics statistics();

  /// Keeps the table still, and the allocations that `find` returns in existence.
  std::unique_lock<detail::Mutex> lock() { return std::unique_lock(mutex_); }
  /// False if `find` would surely find nothing. It needs no lock.
  bool may_hold(std::uintptr_t address) const {
    return address >= lowest_.load(std::memory_order_relaxed) &&
           address <= highest_.load(std::memory_order_relaxed);
  }
  bool has_been_used() const { return highest_.load(std::memory_order_relaxed) != 0; }
  /// An address just past an allocation counts as within it.
  Lookup find(const std::unique_lock<detail::Mutex>& lock, std::uintptr_t address) const;

 private:
  struct Block {
    Memory memory;
    /// Null unless the program holds the block.
    Allocation* allocation = nullptr;
    /// The work that may still touch a cached block, and when it was cached.
    Fence fence;
    std::uint64_t age = 0;
  };
  using SizeClass = std::pair<MemoryKind, std::size_t>;

  /// How much the cache may keep: by the arrays' peak alone, and in all when a block of `new_bytes` is made.
  std::size_t peak_limit() const;
  std::size_t cache_limit(std::size_t new_bytes) const;
  std::uint32_t next_serial();
  Block* reuse(std::unique_lock<detail::Mutex>& lock, SizeClass size_class, bool may_wait);
  Block* reuse_larger(std::unique_lock<detail::Mutex>& lock, SizeClass size_class);
  Block* create(std::size_t bytes, SizeClass size_class);
  void cache(Block& block);
  void note_addresses(const Memory& memory);
  void release_foreign(Allocation& allocation) noexcept;

  detail::DeviceState& device_;
  detail::Mutex mutex_;
  std::map<std::uintptr_t, Block> blocks_;
  /// The oldest block of each class is at the front.
  std::map<SizeClass, std::deque<Block*>> cached_;
  /// These may overlap each other.
  std::multimap<std::uintptr_t, Allocation*> foreign_;
  MemoryStatistics statistics_;
  /// The bounds of all that has ever been in the tables.
  std::atomic<std::uintptr_t> lowest_ = UINTPTR_MAX, highest_ = 0;
  /// How many allocations there had been at the last `expose_all`.
  std::uint64_t exposed_allocations_ = 0;
  std::uint64_t clock_ = 0;
  std::uint32_t last_serial_ = detail::Origin::wrapped;
};

}  // namespace kiln::runtime
