// Lends a queue's scratch memory, and waits for results in it.
#include "kiln/runtime/scratch.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <exception>

#include "runtime/device/device_state.hpp"
#include "runtime/queue/observer.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln::detail {
namespace {

using namespace runtime;

/// Larger regions go back to the allocator's cache with the lease, where arrays can use them.
constexpr std::size_t max_kept_bytes = std::size_t{4} << 20;
constexpr std::size_t min_bytes = 4096;
constexpr std::size_t result_offset = buffer_alignment;
/// Past this, the microseconds that watching a flag saves are under one percent.
constexpr std::chrono::microseconds watch_time{500};

/// Memory that the queue keeps, so it is no temporary of a graph.
Buffer allocate_kept(Device device, std::size_t bytes, MemoryKind kind = MemoryKind::device) {
  Buffer buffer = device.state().allocator.allocate(bytes, kind);
  allocation_of(buffer).is_scratch = true;
  return buffer;
}

/// Makes `buffer` hold at least `bytes`, and returns whether it had to be replaced.
bool grow(Buffer& buffer, Device device, std::size_t bytes, MemoryKind kind = MemoryKind::device) {
  if (buffer && buffer.bytes() >= bytes) return false;
  buffer = {};
  const std::size_t size = bytes > max_kept_bytes ? bytes : std::bit_ceil(std::max(bytes, min_bytes));
  buffer = allocate_kept(device, size, kind);
  return true;
}

std::uint32_t* host_flag(const Scratch& scratch) {
  return static_cast<std::uint32_t*>(scratch.result.host_data());
}

/// Whether a kernel raises the flag soon. One that has failed never does.
bool watch(const std::uint32_t* flag) {
  const auto deadline = std::chrono::steady_clock::now() + watch_time;
  do {
    if (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != 0) return true;
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

ScratchLease::ScratchLease(const Queue& queue) : queue_(queue) {
  recording_for(queue, "algorithm");
  ScratchPool& pool = queue.state().scratch;
  std::unique_lock lock(pool.mutex);
  if (pool.depth == pool.levels.size()) pool.levels.emplace_back();
  scratch_ = &pool.levels[pool.depth++];
  scratch_->regions_used = 0;
  scratch_->counters_used = false;
  scratch_->flag_used = false;
  scratch_->exceptions_at_start = std::uncaught_exceptions();
  lock.release();
}

ScratchLease::~ScratchLease() {
  if (scratch_->counters_used && std::uncaught_exceptions() > scratch_->exceptions_at_start) {
    try {
      timeline_of(queue_).counters().reset();
    } catch (const Error&) {
      scratch_->counters = {};
    }
  }
  for (Buffer& region : scratch_->regions) {
    if (region && !allocation_of(region).is_scratch) region = {};
  }
  // A late write to an abandoned result must not be taken for the next one.
  if (std::exchange(scratch_->result_pending, false)) scratch_->result = {};
  ScratchPool& pool = queue_.state().scratch;
  --pool.depth;
  pool.mutex.unlock();
}

void* ScratchLease::memory(std::size_t bytes) {
  if (scratch_->regions_used == scratch_->regions.size()) scratch_->regions.emplace_back();
  Buffer& region = scratch_->regions[scratch_->regions_used++];
  // A tape would take memory that is used again for one array, whose derivatives live on.
  if (bytes > max_kept_bytes || (thread_observation.is_recording && current_recording() == nullptr)) {
    region = Buffer::allocate(queue_.device(), std::max<std::size_t>(bytes, 1));
  } else {
    grow(region, queue_.device(), bytes);
  }
  return region.data();
}

std::uint32_t* ScratchLease::counters(std::size_t count) {
  if (count > SIZE_MAX / 8) fail("allocate: the size in bytes of ", count, " counters overflows");
  const std::size_t bytes = std::bit_ceil(count * sizeof(std::uint32_t));
  Buffer counters = scratch_->counters;
  if (grow(counters, queue_.device(), bytes)) {
    timeline_of(queue_).counters().guard(counters);
    scratch_->counters = counters;
  }
  scratch_->counters_used = true;
  return static_cast<std::uint32_t*>(counters.data());
}

std::uint32_t* ScratchLease::kept_words(std::size_t count) {
  Buffer& kept = scratch_->kept_words[count];
  if (!kept) {
    const Buffer words = allocate_kept(queue_.device(), count * sizeof(std::uint32_t));
    timeline_of(queue_).counters().guard(words);
    kept = words;
  }
  return static_cast<std::uint32_t*>(kept.data());
}

void* ScratchLease::result(std::size_t bytes) {
  const Device device = queue_.device();
  const MemoryKind kind = device.capabilities().pinned_memory ? MemoryKind::pinned : MemoryKind::device;
  grow(scratch_->result, device, result_offset + bytes, kind);
  scratch_->result_pending = true;
  return static_cast<std::byte*>(scratch_->result.data()) + result_offset;
}

std::uint32_t* ScratchLease::result_flag(Flagged meaning) {
  if (!scratch_->result_pending || !queue_.device().state().traits().live_pinned_memory) return nullptr;
  __atomic_store_n(host_flag(*scratch_), 0, __ATOMIC_RELEASE);
  scratch_->flag_used = true;
  // The launch has this ticket, or a later one if other work is queued first.
  scratch_->flag_ticket = meaning == Flagged::end ? timeline_of(queue_).submitted() + 1 : 0;
  return static_cast<std::uint32_t*>(scratch_->result.data());
}

void ScratchLease::read_result(void* to, std::size_t bytes) {
  require_immediate("reading a result on the host");
  const Buffer& result = scratch_->result;
  if (!result || bytes > result.bytes() - result_offset)
    fail("read_result: no result of that size was asked for");
  Timeline& timeline = timeline_of(queue_);
  if (result.host_data() == nullptr) {
    copy_to_host(queue_, to, result, result_offset, bytes);
  } else {
    if (scratch_->flag_used && watch(host_flag(*scratch_)) && !timeline.reports().any()) {
      timeline.mark_drained(scratch_->flag_ticket);
    } else {
      timeline.drain();
    }
    timeline.reports().conclude();
    std::memcpy(to, static_cast<const std::byte*>(result.host_data()) + result_offset, bytes);
  }
  scratch_->result_pending = false;
}

}  // namespace kiln::detail
