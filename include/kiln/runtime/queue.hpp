// Queues, which run work in order, and events, which mark points in them.
#pragma once

#include <cstdint>

#include "kiln/runtime/device.hpp"
#include "kiln/runtime/handle.hpp"

#pragma GCC visibility push(default)

namespace kiln {

/// Which queue's work a device starts first. A hint: some devices ignore it.
enum class Priority : std::uint8_t { low, normal, high };

/// A point in a queue, made by `Queue::record`. Copies share it.
class Event {
 public:
  /// An event that is already done, and has no time.
  Event() = default;

  /// For Kiln's own use.
  explicit Event(detail::Handle<detail::EventState> state) noexcept : state_(std::move(state)) {}

  /// Whether all work before the event has finished. Does not wait.
  bool done() const;
  /// Waits for the work before the event. Shows what it printed, and throws if it failed.
  void synchronize() const;
  /// The device's time from `start`, an event of the same device, to this one. Waits for both.
  double seconds_since(const Event& start) const;

  /// For Kiln's own use.
  const detail::Handle<detail::EventState>& state() const noexcept { return state_; }

 private:
  detail::Handle<detail::EventState> state_;
};

/// Work for one device, run in order. Work on separate queues is ordered where it shares elements of an
/// array, and by events. Copies share the queue; dropping the last one waits for its work.
class Queue {
 public:
  /// A new queue, which starts after the work that is now on its device's default queue.
  Queue() : Queue(current_device()) {}
  explicit Queue(Priority priority) : Queue(current_device(), priority) {}
  explicit Queue(Device device, Priority priority = Priority::normal);

  /// For Kiln's own use.
  explicit Queue(detail::Handle<detail::QueueState> state) noexcept : state_(std::move(state)) {}

  // Declared so that moving copies, and no queue is ever empty.
  Queue(const Queue&) = default;
  Queue& operator=(const Queue&) = default;
  ~Queue() = default;

  /// The device that runs its work.
  Device device() const noexcept;
  /// The priority that it was made with.
  Priority priority() const noexcept;

  /// Marks the end of the work queued so far.
  Event record() const;
  /// Holds later work back until `event`, which may be of any queue on any device, is done.
  void wait(const Event& event) const;
  /// Whether all queued work has finished. Does not wait.
  bool done() const;
  /// Waits for all queued work. Shows what it printed, and throws if it failed.
  void synchronize() const;

  /// The driver's own queue, such as a CUDA stream, for use with other libraries; null if there is none.
  void* native_handle() const;

  bool operator==(const Queue&) const = default;

  /// For Kiln's own use.
  detail::QueueState& state() const noexcept;

 private:
  detail::Handle<detail::QueueState> state_;
};

/// A queue over another library's CUDA or HIP stream, which must outlive it; null is the default stream. Like
/// a new queue, it starts after the work that is now on its device's default queue.
Queue wrap_queue(void* native_handle, Device device = current_device());

/// Waits for every queue of every device. Shows what kernels printed, and throws if any work failed.
void synchronize();
/// The same for the queues of one device.
void synchronize(Device device);
inline void synchronize(const Queue& queue) { queue.synchronize(); }

}  // namespace kiln

#pragma GCC visibility pop
