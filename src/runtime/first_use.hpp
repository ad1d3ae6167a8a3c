// Makes a new array ready on every queue: other queues wait for the operation on the default queue that
// first touched it, such as the fill of `zeros`. Later uses are for the program to order.
#pragma once

#include <span>

#include "runtime/device_state.hpp"
#include "runtime/queue_state.hpp"

namespace kiln::runtime {

/// Holds back later work on `queue`, which is not a default queue, until the first uses of `places`.
void await_first_uses(const Queue& queue, std::span<const Place> places);

/// `Timeline::submit`, for an operation that uses `places`.
template <class Operation>
void submit_using(const Queue& queue, std::span<const Place> places, const Operation& operation) {
  Timeline& timeline = timeline_of(queue);
  const bool is_default = queue == timeline.device().default_queue();
  if (!is_default) await_first_uses(queue, places);
  timeline.submit([&](QueueDriver& driver) {
    for (const Place& place : places) {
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
