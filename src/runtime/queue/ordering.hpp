// The two ways in which queues that share an array are ordered without an event.
//
// Other queues wait for the operation on the default queue that first touched it, such as the fill of
// `zeros`. And array operations on the default queue, such as `to_host`, wait for other queues' work on it.
#pragma once

#include <span>

#include "runtime/device/device_state.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kiln::runtime {

/// Holds back later work on `queue`, which is not a default queue, until the first uses of `places`.
void await_first_uses(const Queue& queue, std::span<const Place> places);

/// Holds back later work on `queue`, if it is a default queue, until other queues' work on `buffer` is done.
/// Its next wait then throws their failures.
void await_other_queues(const Queue& queue, const detail::Buffer& buffer);

/// Notes that the operation being submitted to `timeline`, which is not a default queue's, uses `place`.
void note_other_use(const Timeline& timeline, Place place);

/// `Timeline::submit`, for an operation that uses `places`.
template <class Operation>
void submit_using(const Queue& queue, std::span<const Place> places, const Operation& operation) {
  Timeline& timeline = timeline_of(queue);
  const bool is_default = queue == timeline.device().default_queue();
  if (!is_default) await_first_uses(queue, places);
  timeline.submit([&](QueueDriver& driver) {
    for (const Place& place : places) {
      if (!is_default) note_other_use(timeline, place);
      const auto* memory = static_cast<const TrackedMemory*>(place.memory);
      if (memory != nullptr && memory->first_use.load(std::memory_order_relaxed) == TrackedMemory::unused) {
        const bool tracked = is_default && memory->device == &timeline.device() && !timeline.synchronous();
        memory->first_use.store(tracked ? timeline.submitted() + 1 : 0, std::memory_order_relaxed);
      }
    }
    operation(driver);
  });
}

}  // namespace kiln::runtime
