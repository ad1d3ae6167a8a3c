#include "runtime/backends/streams/staging.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "runtime/backends/streams/device.hpp"
#include "runtime/process/affinity.hpp"
#include "runtime/process/crew.hpp"

namespace kiln::runtime::streams {
namespace {

constexpr std::size_t piece_bytes = std::size_t{2} << 20;
/// Below this, starting the threads takes as long as they save.
constexpr std::size_t fewest_bytes = 4 * piece_bytes;
/// More only get in each other's way.
constexpr std::size_t most_lanes = 8;

}  // namespace

bool Staging::copy(Direction direction, std::byte* to, const std::byte* from, std::size_t bytes,
                   Stream stream) {
  if (bytes < fewest_bytes) return false;
  const std::size_t wanted =
      std::min({bytes / piece_bytes, most_lanes, static_cast<std::size_t>(processor_count())});
  const Current current(device_);
  if (wanted < 2 || !is_pageable(direction == Direction::to_host ? to : from)) return false;
  // Earlier work may still write the host's memory, and should not keep the buffers from other queues.
  device_.vendor.check(device_.api.synchronize_stream(stream), "finish the queued work");
  const std::unique_lock lock(mutex_, std::try_to_lock);
  const std::size_t lanes = lock ? provide_lanes(wanted) : 0;
  if (lanes < 2) return false;

  std::atomic<std::size_t> next = 0;
  work_as_crew(lanes, [&](std::size_t lane) {
    const Current on_this_thread(device_);
    for (std::size_t at = next.fetch_add(piece_bytes); at < bytes; at = next.fetch_add(piece_bytes)) {
      pass(lanes_[lane], direction, to + at, from + at, std::min(piece_bytes, bytes - at), stream);
    }
  });
  return true;
}

bool Staging::is_pageable(const std::byte* address) const {
  void* on_device = nullptr;
  return !device_.vendor.succeeded(
             device_.api.pointer_attribute(&on_device, pointer_on_device, const_cast<std::byte*>(address))) ||
         on_device == nullptr;
}

std::size_t Staging::provide_lanes(std::size_t count) {
  const Vendor& vendor = device_.vendor;
  while (lanes_.size() < count) {
    Lane lane;
    if (!vendor.succeeded(vendor.api.allocate_host(&lane.buffer, piece_bytes, host_portable_and_mapped)))
      break;
    if (!vendor.succeeded(vendor.api.create_event(&lane.crossed, event_disable_timing))) {
      device_.discard(vendor.api.free_host, lane.buffer);
      break;
    }
    lanes_.push_back(lane);
  }
  return std::min(count, lanes_.size());
}

void Staging::pass(const Lane& lane, Direction direction, void* to, const void* from, std::size_t bytes,
                   Stream stream) const {
  const Vendor& vendor = device_.vendor;
  const bool to_host = direction == Direction::to_host;
  if (!to_host) std::memcpy(lane.buffer, from, bytes);
  Result result = vendor.copy(to_host ? lane.buffer : to, to_host ? from : lane.buffer, bytes, stream);
  if (result == success) result = vendor.api.record_event(lane.crossed, stream);
  if (result == success) result = vendor.api.synchronize_event(lane.crossed);
  // The next copy must not find the buffer still in use.
  if (result != success) vendor.api.synchronize_stream(stream);
  vendor.check(result, "copy memory");
  if (to_host) std::memcpy(to, lane.buffer, bytes);
}

}  // namespace kiln::runtime::streams
