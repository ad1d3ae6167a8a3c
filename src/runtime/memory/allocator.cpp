// Reuses memory as early as is safe.
//
// A released block carries a fence over the work that was queued at the time. While a device has one queue,
// that queue's order protects the next owner, so the block is reused at once; a new queue starts after that
// work. With more queues, or if the host can touch the block, it is reused once its fence has passed.
#include "runtime/memory/allocator.hpp"

#include <algorithm>
#include <bit>

#include "kiln/runtime/mutex.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime {
namespace {

using detail::Buffer;

/// With this many busy blocks of one size, the host waits for the device instead of running further ahead.
constexpr std::size_t max_busy_blocks = 16;
/// Time passes by the bytes released. Small blocks count for more, so that a quarantine holds few of them.
constexpr std::size_t min_aging_bytes = std::size_t{64} << 10;
/// The cache may always hold this much, so that programs with small arrays never wait for the driver.
constexpr std::size_t min_cache_bytes = std::size_t{32} << 20;
constexpr std::size_t max_bytes = std::size_t{1} << 62;

/// Sixteen sizes for each power of two, which wastes at most 6%.
std::size_t class_bytes(std::size_t bytes) {
  return round_up(bytes, std::max(detail::buffer_alignment, std::bit_floor(bytes) / 16));
}

std::uintptr_t key(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

bool covers(const Memory& memory, std::uintptr_t address) {
  return address - key(memory.address) <= memory.bytes;
}

const char* kind_name(MemoryKind kind) {
  return kind == MemoryKind::device ? "device" : kind == MemoryKind::unified ? "unified" : "pinned";
}

/// Holds an allocation that has no memory yet.
Buffer new_buffer(detail::DeviceState& device, MemoryKind kind) {
  detail::Handle<detail::BufferState> state(new Allocation);
  state->device = &device;
  state->kind = kind;
  return Buffer(std::move(state));
}

Allocation& attach(const Buffer& buffer, const Memory& memory, std::size_t bytes) {
  Allocation& allocation = allocation_of(buffer);
  allocation.memory = memory;
  allocation.data = memory.address;
  allocation.host_data = memory.host;
  allocation.bytes = bytes;
  allocation.kind = memory.kind;
  return allocation;
}

}  // namespace

void Allocation::dispose() noexcept {
  if (detail::is_any_tape_live()) observer.load()->released(*this);
  device->allocator.release(*this);
  delete this;
}

Buffer Allocator::allocate(std::size_t bytes, MemoryKind kind) {
  device_.require_own();
  const Capabilities& capabilities = device_.traits().capabilities;
  if ((kind == MemoryKind::unified && !capabilities.unified_memory) ||
      (kind == MemoryKind::pinned && !capabilities.pinned_memory)) {
    fail("allocate: ", device_.name, " has no ", kind_name(kind), " memory");
  }
  Buffer buffer = new_buffer(device_, kind);
  if (bytes == 0) return buffer;

  const SizeClass size_class{kind, bytes < max_bytes ? class_bytes(bytes) : bytes};
  std::unique_lock lock(mutex_);
  // A new block would now push others out of the cache, which costs more than a wait or a loose fit.
  const bool is_full = statistics_.cached_bytes + size_class.second > cache_limit(size_class.second);
  Block* block = reuse(lock, size_class, is_full);
  if (block == nullptr && is_full) block = reuse_larger(lock, size_class);
  if (block == nullptr) {
    lock.unlock();
    block = create(bytes, size_class);
    lock.lock();
  }
  block->allocation = &attach(buffer, block->memory, bytes);
  block->allocation->serial = next_serial();
  ++statistics_.allocations;
  statistics_.used_bytes += block->memory.bytes;
  statistics_.peak_bytes = std::max(statistics_.peak_bytes, statistics_.used_bytes);
  return buffer;
}

std::size_t Allocator::peak_limit() const {
  return statistics_.peak_bytes + min_cache_bytes + device_.traits().quarantine_bytes;
}

std::size_t Allocator::cache_limit(std::size_t new_bytes) const {
  // Other libraries need memory too, so the cache leaves half of what arrays do not take.
  const std::size_t total = device_.traits().limits.memory_bytes;
  return std::min(peak_limit(), (total - std::min(total, statistics_.used_bytes + new_bytes)) / 2);
}

std::uint32_t Allocator::next_serial() {
  if (++last_serial_ == detail::Origin::serial_limit) last_serial_ = detail::Origin::wrapped + 1;
  return last_serial_;
}

void Allocator::renew(Allocation& allocation, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  allocation.earlier_bytes = std::max(allocation.earlier_bytes, allocation.bytes);
  allocation.bytes = bytes;
  allocation.serial = next_serial();
  ++statistics_.allocations;
}

std::vector<Buffer> Allocator::exposed() {
  std::vector<Buffer> buffers;
  const auto add = [&](Allocation* allocation) {
    if (allocation == nullptr || !allocation->is_exposed()) return;
    if (Buffer buffer = try_share(*allocation)) buffers.push_back(std::move(buffer));
  };
  const std::scoped_lock lock(mutex_);
  for (const auto& [address, block] : blocks_) add(block.allocation);
  for (const auto& [address, allocation] : foreign_) add(allocation);
  return buffers;
}

void Allocator::expose_all() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(exposed_allocations_, statistics_.allocations) == statistics_.allocations) return;
  for (const auto& [address, block] : blocks_) {
    if (block.allocation != nullptr && !block.allocation->is_scratch) block.allocation->expose();
  }
}

void Allocator::note_addresses(const Memory& memory) {
  lowest_ = std::min(lowest_.load(), key(memory.address));
  highest_ = std::max(highest_.load(), key(memory.address) + memory.bytes);
}

Allocator::Block* Allocator::reuse_larger(std::unique_lock<detail::Mutex>& lock, SizeClass size_class) {
  const SizeClass largest{size_class.first, size_class.second + size_class.second / 2};
  for (auto next = cached_.upper_bound(size_class); next != cached_.end() && next->first <= largest; ++next) {
    if (!next->second.empty()) return reuse(lock, next->first, true);
  }
  return nullptr;
}

Allocator::Block* Allocator::reuse(std::unique_lock<detail::Mutex>& lock, SizeClass size_class,
                                   bool may_wait) {
  const auto found = cached_.find(size_class);
  if (found == cached_.end() || found->second.empty()) return nullptr;
  std::deque<Block*>& blocks = found->second;
  const std::size_t quarantine = device_.traits().quarantine_bytes;
  if (clock_ - blocks.front()->age < quarantine) return nullptr;
  statistics_.cached_bytes -= size_class.second;

  Block* newest = blocks.back();
  const bool ordered =
      size_class.first == MemoryKind::device && newest->memory.host == nullptr && device_.open_queues == 1;
  if (quarantine == 0 && (ordered || newest->fence.empty())) {
    blocks.pop_back();
    return newest;
  }

  // Asking a queue takes its lock, so this one is let go first.
  Block* oldest = blocks.front();
  const bool crowded = may_wait || blocks.size() >= max_busy_blocks;
  blocks.pop_front();
  lock.unlock();
  const auto put_back = [&] {
    lock.lock();
    cached_[size_class].push_front(oldest);
    statistics_.cached_bytes += size_class.second;
  };
  try {
    if (crowded) oldest->fence.wait();
    if (oldest->fence.poll()) {
      lock.lock();
      return oldest;
    }
  } catch (const Error&) {
    put_back();
    throw;
  }
  put_back();
  return nullptr;
}

Allocator::Block* Allocator::create(std::size_t bytes, SizeClass size_class) {
  const DriverCall call(device_);
  const auto [kind, rounded] = size_class;
  std::optional<Memory> memory;
  if (bytes < max_bytes) {
    std::unique_lock lock(mutex_);
    const std::size_t keep = cache_limit(rounded);
    lock.unlock();
    trim(keep);
    memory = device_.driver->allocate(rounded, kind);
  }
  if (!memory) memory = allocate_uncached(bytes, kind);
  memory->kind = kind;

  const std::scoped_lock lock(mutex_);
  ++statistics_.driver_allocations;
  Block& block = blocks_[key(memory->address)];
  block.memory = *memory;
  note_addresses(*memory);
  return &block;
}

Memory Allocator::allocate_uncached(std::size_t bytes, MemoryKind kind) {
  const DriverCall call(device_);
  for (int attempt = 0; attempt < 2 && bytes < max_bytes; ++attempt) {
    if (attempt > 0) trim(0);
    if (const auto memory = device_.driver->allocate(round_up(bytes, detail::buffer_alignment), kind)) {
      return *memory;
    }
  }
  const std::size_t most = device_.traits().allocation_bytes;
  fail("allocate: out of memory on ", device_.name, ": cannot get ", Bytes{bytes}, " of ", kind_name(kind),
       " memory; the device has ", Bytes{device_.traits().limits.memory_bytes}, ", and arrays hold ",
       Bytes{statistics().used_bytes},
       bytes > most ? concat("; the driver's limit for one allocation is ", Bytes{most}) : "");
}

Buffer Allocator::wrap(void* data, std::size_t bytes, detail::ForeignOwner owner) {
  if (data == nullptr && bytes != 0) fail("wrap: the pointer is null");
  Buffer buffer = new_buffer(device_, MemoryKind::device);
  Memory memory;
  try {
    const DriverCall call(device_);
    if (bytes != 0) memory = device_.driver->adopt(data, bytes);
  } catch (const Error& error) {
    fail("wrap on ", device_.name, ": ", error.what());
  }
  Allocation& allocation = attach(buffer, memory, bytes);
  allocation.foreign = true;
  allocation.owner = owner;
  allocation.serial = detail::Origin::wrapped;
  allocation.expose();
  // Any two foreign allocations may overlap, even on different devices.
  allocation.history = &immortal<UseHistory>();
  const auto lock = this->lock();
  Allocation* parent = find(lock, key(data)).allocation;
  if (parent != nullptr && !parent->foreign && key(data) < key(parent->data) + parent->bytes)
    allocation.parent = try_share(*parent);
  if (allocation.parent) allocation.history = allocation_of(allocation.parent).history;
  if (bytes == 0) return buffer;
  foreign_.emplace(key(allocation.data), &allocation);
  note_addresses(memory);
  return buffer;
}

void Allocator::release(Allocation& allocation) noexcept {
  if (allocation.foreign) return release_foreign(allocation);
  if (allocation.bytes == 0) return;
  Fence fence = Fence::now(allocation.kind == MemoryKind::device ? &device_ : nullptr);
  std::unique_lock lock(mutex_);
  Block& block = blocks_.find(key(allocation.data))->second;
  block.allocation = nullptr;
  block.fence = std::move(fence);
  statistics_.used_bytes -= block.memory.bytes;
  cache(block);
  // With some slack, so that a loop whose phases need different sizes does not free and allocate each time.
  const std::size_t limit = peak_limit() + statistics_.peak_bytes / 2;
  if (statistics_.cached_bytes <= limit || device_.is_out_of_reach()) return;
  lock.unlock();
  trim(limit);
}

void Allocator::cache(Block& block) {
  block.age = clock_ += std::max(block.memory.bytes, min_aging_bytes);
  cached_[{block.memory.kind, block.memory.bytes}].push_back(&block);
  statistics_.cached_bytes += block.memory.bytes;
}

void Allocator::release_foreign(Allocation& allocation) noexcept {
  if (allocation.bytes != 0) {
    {
      const std::scoped_lock lock(mutex_);
      auto entry = foreign_.lower_bound(key(allocation.data));
      while (entry->second != &allocation) ++entry;
      foreign_.erase(entry);
    }
    Fence::now(allocation.kind == MemoryKind::device ? &device_ : nullptr).wait_quietly();
    if (!device_.is_out_of_reach()) device_.driver->disown(allocation.memory);
  }
  if (allocation.owner.release != nullptr) allocation.owner.release(allocation.owner.context);
}

void Allocator::trim(std::size_t keep_bytes) {
  const auto age = [](const auto& entry) { return entry.second.front()->age; };
  for (std::unique_lock lock(mutex_); statistics_.cached_bytes > keep_bytes; lock.lock()) {
    std::erase_if(cached_, [](const auto& entry) { return entry.second.empty(); });
    std::deque<Block*>& blocks = std::ranges::min_element(cached_, {}, age)->second;
    const auto node = blocks_.extract(key(blocks.front()->memory.address));
    blocks.pop_front();
    statistics_.cached_bytes -= node.mapped().memory.bytes;
    lock.unlock();
    const DriverCall call(device_);
    node.mapped().fence.wait_quietly();
    device_.driver->free(node.mapped().memory);
  }
}

MemoryStatistics Allocator::statistics() {
  const std::scoped_lock lock(mutex_);
  return statistics_;
}

Lookup Allocator::find(const std::unique_lock<detail::Mutex>& /*lock*/, std::uintptr_t address) const {
  Lookup result;
  // The end of one block can be the start of the next, so two may match.
  for (auto entry = blocks_.upper_bound(address); entry != blocks_.begin();) {
    const Block& block = (--entry)->second;
    if (!covers(block.memory, address)) break;
    if (block.allocation != nullptr) return {.allocation = block.allocation};
    result.freed |= address - entry->first < block.memory.bytes;
  }
  for (auto entry = foreign_.upper_bound(address); entry != foreign_.begin();) {
    Allocation* allocation = (--entry)->second;
    if (covers(allocation->memory, address)) return {.allocation = allocation};
  }
  return result;
}

}  // namespace kiln::runtime
