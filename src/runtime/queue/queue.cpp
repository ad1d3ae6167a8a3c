// Queues, events and waits.
#include "kiln/runtime/queue.hpp"

#include <exception>

#include "runtime/device/device_state.hpp"
#include "runtime/queue/ordering.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/queue/recording.hpp"
#include "runtime/support.hpp"

namespace kiln {
namespace {

using detail::EventState;
using detail::Handle;
using namespace runtime;

/// Finishes every queue, even after one of them throws.
void finish_all(const detail::DeviceState* device) {
  require_immediate("synchronize");
  std::exception_ptr first;
  for (const auto& timeline : Timeline::all(device)) {
    try {
      timeline->finish();
    } catch (const Error&) {
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace

bool Event::done() const {
  if (!state_) return true;
  const DriverCall call(state_->timeline->device());
  if (!state_->driver->done()) return false;
  state_->timeline->mark_passed(state_->ticket);
  return true;
}

void Event::synchronize() const {
  if (!state_) return;
  require_immediate("Event::synchronize");
  const DriverCall call(state_->timeline->device());
  state_->driver->synchronize();
  state_->timeline->mark_passed(state_->ticket);
  state_->timeline->reports().report();
}

double Event::seconds_since(const Event& start) const {
  if (!state_ || !start.state_) fail("Event::seconds_since: an event was never recorded");
  const detail::DeviceState& first = start.state_->timeline->device();
  const detail::DeviceState& second = state_->timeline->device();
  if (&first != &second) {
    fail("Event::seconds_since: the events are of different devices, ", first.name, " and ", second.name);
  }
  start.synchronize();
  synchronize();
  const DriverCall call(second);
  return state_->driver->seconds_since(*start.state_->driver);
}

Queue::Queue(Device device, Priority priority) {
  if (priority > Priority::high) fail("Queue: the priority must be low, normal or high");
  const Queue& shared = device.default_queue();
  state_ = Handle(new detail::QueueState(device.state(), priority));
  // While the default queue was alone, memory was reused with work still pending there.
  order_after(*this, shared);
}

Queue wrap_queue(void* native_handle, Device device) {
  const Queue& shared = device.default_queue();
  detail::DeviceState& state = device.state();
  const DriverCall call(state);
  Queue queue(
      Handle(new detail::QueueState(state, Priority::normal, state.driver->adopt_queue(native_handle))));
  timeline_of(queue).lend();
  order_after(queue, shared);
  return queue;
}

detail::QueueState& Queue::state() const noexcept { return *state_; }
Device Queue::device() const noexcept { return Device(state_->timeline->device()); }
Priority Queue::priority() const noexcept { return state_->priority; }

Event Queue::record() const {
  require_immediate("Queue::record");
  Handle event(new EventState);
  event->timeline = state_->timeline;
  event->timeline->submit([&](QueueDriver& driver) {
    event->driver = driver.record(true);
    event->ticket = event->timeline->submitted();
  });
  return Event(std::move(event));
}

void Queue::wait(const Event& event) const {
  require_immediate("Queue::wait");
  if (!event.state()) return;
  const EventState& awaited = *event.state();
  wait_for_marker(*state_->timeline, *awaited.timeline, awaited.ticket, *awaited.driver);
  state_->timeline->reports().follow(*awaited.timeline);
}

bool Queue::done() const { return state_->timeline->done(); }

void Queue::synchronize() const {
  require_immediate("synchronize");
  state_->timeline->finish();
}

void* Queue::native_handle() const { return state_->timeline->lend(); }

void synchronize() { finish_all(nullptr); }
void synchronize(Device device) {
  device.state().require_own();
  finish_all(&device.state());
}

}  // namespace kiln
