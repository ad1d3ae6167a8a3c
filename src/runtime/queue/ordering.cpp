// Orders the default queue and the others, when an array needs it.
#include "runtime/queue/ordering.hpp"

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

void note_other_use(const Timeline& timeline, Place place) {
  const auto* memory = static_cast<const TrackedMemory*>(place.memory);
  if (memory == nullptr || memory->device != &timeline.device()) return;
  int known = memory->other_queue.load(std::memory_order_relaxed);
  if (known == TrackedMemory::no_queue && memory->other_queue.compare_exchange_strong(known, timeline.id())) {
    known = timeline.id();
  }
  if (known == timeline.id()) {
    memory->last_other_use.store(timeline.submitted() + 1, std::memory_order_relaxed);
  } else if (known != TrackedMemory::several_queues) {
    memory->other_queue = TrackedMemory::several_queues;
  }
}

void await_other_queues(const Queue& queue, const detail::Buffer& buffer) {
  const auto& memory = static_cast<const TrackedMemory&>(*place_of(buffer, 0).memory);
  const int user = memory.other_queue;
  if (user == TrackedMemory::no_queue || queue != buffer.device().default_queue()) return;
  Timeline& shared = timeline_of(queue);
  const bool several = user == TrackedMemory::several_queues;
  for (const auto& source : Timeline::all(memory.device)) {
    if (source.get() == &shared || (!several && source->id() != user)) continue;
    const Ticket needed =
        std::min(several ? TrackedMemory::unused : memory.last_other_use.load(), source->submitted());
    const bool unfinished = !source->passed(needed);
    if (unfinished && source->awaited_by_default < needed) order_after(shared, source);
    if (unfinished || source->has_report()) shared.follow(source);
  }
}

}  // namespace kiln::runtime
