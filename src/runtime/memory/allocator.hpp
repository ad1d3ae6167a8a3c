// One device's memory: a cache over the driver's allocations, and the table that launches check pointers in.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/queue/timeline.hpp"

namespace kiln::runtime {

/// The memory of a buffer, which is what the core's `Place`s point to.
struct TrackedMemory : Memory {
  static constexpr Ticket unused = UINT64_MAX;
  static constexpr int no_queue = -1, several_queues = -2;

  const detail::DeviceState* device = nullptr;
  /// The operation of the device's default queue that first touched it, or 0 if another queue was first.
  mutable std::atomic<Ticket> first_use = unused;
  /// The id of the device's other queue that has touched it, and if there is just one, its last such
  /// operation.
  mutable std::atomic<int> other_queue = no_queue;
  mutable std::atomic<Ticket> last_other_use = 0;
};

/// What a `Buffer` points to.
struct Allocation final : detail::BufferState {
  /// Its size is rounded up from the buffer's.
  TrackedMemory memory;
  bool foreign = false;
  detail::ForeignOwner owner;

  void dispose() noexcept override;
};

inline Place place_of(const detail::Buffer& buffer, std::size_t offset) {
  return {&static_cast<const Allocation*>(buffer.state().get())->memory, offset};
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
  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
  /// An address just past an allocation counts as within it.
  Lookup find(const std::unique_lock<std::mutex>& lock, std::uintptr_t address) const;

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

  Block* reuse(SizeClass size_class);
  Block* create(std::size_t bytes, SizeClass size_class);
  void cache(Block& block);
  void release_foreign(Allocation& allocation) noexcept;

  detail::DeviceState& device_;
  std::mutex mutex_;
  std::map<std::uintptr_t, Block> blocks_;
  /// The oldest block of each class is at the front.
  std::map<SizeClass, std::deque<Block*>> cached_;
  /// These may overlap each other.
  std::multimap<std::uintptr_t, Allocation*> foreign_;
  MemoryStatistics statistics_;
  std::uint64_t clock_ = 0;
};

}  // namespace kiln::runtime
