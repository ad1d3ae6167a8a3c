// Small objects share chunks, each of which has slots of one size. What is free is noted outside the chunks,
// since touching a page of unified memory moves it to the host.
#include "runtime/memory/containers.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <map>
#include <set>

#include "kiln/runtime/allocator.hpp"
#include "runtime/support.hpp"

namespace kiln {
namespace {

using namespace runtime;
using detail::Buffer;
using detail::DeviceState;

constexpr std::size_t chunk_bytes = std::size_t{256} << 10;
constexpr std::size_t min_slot_bytes = 16;
constexpr std::size_t max_slot_bytes = std::size_t{16} << 10;
/// `check` sees an overrun only at the end of an allocation, so there this many objects get one each.
constexpr std::size_t max_checked_objects = 1024;

constinit std::atomic<std::size_t> live_objects = 0;

/// A large object is a chunk of one slot.
struct Chunk {
  Buffer buffer;
  std::size_t slot_bytes = 0;
  /// How many slots have ever been handed out, and which of those are free again.
  std::size_t started = 0;
  std::vector<std::uint32_t> returned;

  std::size_t slots() const { return buffer.bytes() / slot_bytes; }
  std::size_t used() const { return started - returned.size(); }
  std::byte* take() {
    const std::size_t slot = returned.empty() ? started++ : returned.back();
    if (!returned.empty()) returned.pop_back();
    return static_cast<std::byte*>(buffer.data()) + slot * slot_bytes;
  }
};

Chunk make_chunk(DeviceState& device, std::size_t bytes, std::size_t slot_bytes) {
  const Capabilities& can = device.traits().capabilities;
  if (!can.unified_memory && !can.pinned_memory)
    fail("Allocator: ", device.name, " has no memory that the host can reach too; use a kiln::Array");
  Chunk chunk{device.allocator.allocate(bytes, can.unified_memory ? MemoryKind::unified : MemoryKind::pinned),
              slot_bytes,
              0,
              {}};
  if (chunk.buffer.host_data() != chunk.buffer.data()) {
    fail("Allocator: ", device.name,
         " and the host have separate addresses for the same memory, so no pointer in a container can serve "
         "both; use a kiln::Array");
  }
  allocation_of(chunk.buffer).holds_containers = true;
  // The objects may point to each other.
  allocation_of(chunk.buffer).expose();
  // So that freeing allocates nothing.
  chunk.returned.reserve(chunk.slots());
  return chunk;
}

class Pool {
 public:
  void* allocate(DeviceState& device, std::size_t bytes, std::size_t alignment) {
    const bool is_alone = bytes > max_slot_bytes ||
                          (device.traits().quarantine_bytes != 0 && live_objects < max_checked_objects);
    // Four sizes for each power of two.
    const std::size_t slot_bytes =
        is_alone ? bytes : round_up(bytes, std::max({min_slot_bytes, alignment, std::bit_floor(bytes) / 4}));
    std::unique_lock lock(mutex_);
    Chunk* chunk = is_alone ? nullptr : with_room(device, slot_bytes);
    if (chunk == nullptr) {
      lock.unlock();
      Chunk made = make_chunk(device, is_alone ? bytes : chunk_bytes, slot_bytes);
      const auto* start = static_cast<const std::byte*>(made.buffer.data());
      lock.lock();
      chunk = &chunks_.emplace(start, std::move(made)).first->second;
    }
    std::byte* slot = chunk->take();
    note_room(*chunk);
    ++live_objects;
    return slot;
  }

  void free(const std::byte* slot) {
    Buffer dropped;  // after the lock
    const std::scoped_lock lock(mutex_);
    const auto entry = std::prev(chunks_.upper_bound(slot));
    Chunk& chunk = entry->second;
    chunk.returned.push_back(static_cast<std::uint32_t>((slot - entry->first) / chunk.slot_bytes));
    --live_objects;
    if (chunk.used() != 0) return note_room(chunk);
    // The device's cache keeps it for the next.
    roomy_.erase(key_of(chunk));
    dropped = std::move(chunk.buffer);
    chunks_.erase(entry);
  }

 private:
  using Key = std::tuple<const DeviceState*, std::size_t, Chunk*>;

  static Key key_of(Chunk& chunk) { return {allocation_of(chunk.buffer).device, chunk.slot_bytes, &chunk}; }

  Chunk* with_room(const DeviceState& device, std::size_t slot_bytes) const {
    const auto found = roomy_.lower_bound({&device, slot_bytes, nullptr});
    const bool fits = found != roomy_.end() && get<0>(*found) == &device && get<1>(*found) == slot_bytes;
    return fits ? get<2>(*found) : nullptr;
  }

  void note_room(Chunk& chunk) {
    if (chunk.used() < chunk.slots()) {
      roomy_.insert(key_of(chunk));
    } else {
      roomy_.erase(key_of(chunk));
    }
  }

  detail::Mutex mutex_;
  std::map<const std::byte*, Chunk> chunks_;
  /// The chunks that have a free slot.
  std::set<Key> roomy_;
};

}  // namespace

void* detail::allocate_for_container(std::size_t count, std::size_t element_bytes, std::size_t alignment) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes))
    fail("Allocator: the size in bytes of ", count, " elements overflows");
  return immortal<Pool>().allocate(current_device().state(), std::max<std::size_t>(bytes, 1), alignment);
}

void detail::free_for_container(void* memory) noexcept {
  if (memory != nullptr) immortal<Pool>().free(static_cast<const std::byte*>(memory));
}

bool runtime::reaches_containers(const Uses& uses) {
  return uses.has_containers || ((uses.indirect_reads || uses.indirect_writes) && live_objects != 0);
}

}  // namespace kiln
