// Orders a queue after the default queue, when an array needs it.
#include "runtime/first_use.hpp"

#include <algorithm>

namespace kiln::runtime {

void await_first_uses(const Queue& queue, std::span<const Place> places) {
  detail::DeviceState& device = timeline_of(queue).device();
  Ticket needed = 0;
  for (const Place& place : places) {
    const auto* memory = static_cast<const TrackedMemory*>(place.memory);
    if (memory == nullptr || memory->device != &device) continue;
    if (const Ticket first = memory->first_use; first != TrackedMemory::unused)
      needed = std::max(needed, first);
  }
  std::atomic<Ticket>& awaited = queue.state().awaited_on_default;
  Timeline& shared = timeline_of(device.default_queue());
  if (needed <= awaited || shared.passed(needed)) return;
  order_after(queue, device.default_queue());
  awaited = needed;
}

}  // namespace kiln::runtime
