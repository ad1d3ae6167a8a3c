// The order of work on one queue: submitting it, and knowing how far it has got.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "kiln/runtime/mutex.hpp"
#include "runtime/backend.hpp"
#include "runtime/device/driver_call.hpp"
#include "runtime/process/exit.hpp"
#include "runtime/queue/counters.hpp"
#include "runtime/queue/reports.hpp"

namespace kiln::runtime {

/// The number of an operation on its queue, from 1.
using Ticket = std::uint64_t;

/// An event of the driver that is done once the work up to `ticket` is.
struct Marker {
  Ticket ticket = 0;
  std::shared_ptr<EventDriver> event;
};

/// The inside of a queue. Events keep it after the last `Queue` is gone.
class Timeline : public std::enable_shared_from_this<Timeline> {
 public:
  /// Makes a timeline and lists it among the open ones.
  static std::shared_ptr<Timeline> open(detail::DeviceState& device, std::unique_ptr<QueueDriver> driver);
  /// Waits for the work, and leaves any failure to the device's default queue.
  void close() noexcept;
  /// The open timelines of one device, or of all if it is null. Those of a parent process's drivers are left
  /// out.
  static std::vector<std::shared_ptr<Timeline>> all(const detail::DeviceState* device);

  Timeline(detail::DeviceState& device, std::unique_ptr<QueueDriver> driver);

  detail::DeviceState& device() const { return device_; }
  bool synchronous() const { return synchronous_; }
  /// Numbers timelines in the order that they were made.
  int id() const { return id_; }
  Reports& reports() { return reports_; }
  Counters& counters() { return counters_; }

  /// Calls `operation(QueueDriver&)` under the lock, and counts it as queued work even if it throws.
  template <class Operation>
  void submit(const Operation& operation) {
    const DriverCall call(device_);
    const std::scoped_lock lock(mutex_);
    const Submission submission{*this};
    reports_.note_work();
    operation(*driver_);
    if (!synchronous_) note_queued_work();
  }

  /// The driver's own queue. Work that others put on it has no ticket, so every later wait asks the driver.
  void* lend();

  Ticket submitted() const { return submitted_.load(std::memory_order_acquire); }
  /// Whether the work up to `ticket` is known to be done, without asking the driver.
  bool passed(Ticket ticket) const { return completed_.load(std::memory_order_acquire) >= ticket; }
  void mark_passed(Ticket ticket);
  /// The same, asking the driver. Work that is queued later does not delay a yes.
  bool poll(Ticket ticket);
  bool done();
  /// Waits for all work, and reports nothing.
  void drain();
  /// Notes that a kernel has shown the work up to `ticket` to be done. It would not have run after an error.
  void mark_drained(Ticket ticket);
  /// Leaves a driver's error to the next report.
  void drain_quietly() noexcept;
  /// A user's wait.
  void finish() {
    drain();
    reports_.conclude();
  }
  /// The same for a thread that has no results to protect: it is told of no failure that another has taken.
  void finish_unclaimed() {
    reports_.note_wait();
    finish();
  }

  /// The earliest marker that follows the work up to `ticket`, for another queue to wait for.
  Marker marker_after(Ticket ticket);
  /// Sets a marker now, unless one follows `ticket` already, so that waiting for that work will not mean
  /// waiting for what is queued next. A marker costs a third of a launch, so few are set while nobody asks.
  void anticipate_wait(Ticket ticket);

  /// Notes, within `submit`, that the operation is missing from the history of some memory that it uses.
  void note_untracked() {
    last_untracked_.store(submitted() + (synchronous_ ? 0 : 1), std::memory_order_release);
  }
  Ticket last_untracked() const { return last_untracked_.load(std::memory_order_acquire); }

  /// How far this timeline is known to follow another. Kept by ordering.cpp, under its lock.
  struct Lead {
    std::weak_ptr<Timeline> timeline;
    int timeline_id;
    /// All later work here runs after the first of these, and later waits throw the failures up to the
    /// second.
    Ticket awaited = 0, followed = 0;
  };
  std::vector<Lead> leads;
  /// Held for the length of a `Turn`, and taken before any other lock.
  detail::Mutex turn_mutex;

 private:
  // These two act on the queue between operations, under its lock.
  friend Counters;
  friend Reports;

  struct Submission {
    Timeline& timeline;
    ~Submission() {
      if (!timeline.synchronous_) {
        timeline.submitted_.store(timeline.submitted() + 1, std::memory_order_release);
      }
    }
  };

  static constexpr int max_markers = 16;

  Marker& add_marker();

  detail::DeviceState& device_;
  const int id_;
  const bool synchronous_;
  // Ahead of the driver, which may still hold a read into the reports' memory.
  Reports reports_;
  Counters counters_{*this};
  std::unique_ptr<QueueDriver> driver_;

  std::atomic<Ticket> submitted_ = 0;
  std::atomic<Ticket> completed_ = 0;
  std::atomic<Ticket> drained_ = 0;
  std::atomic<Ticket> last_untracked_ = 0;
  std::atomic<bool> is_lent_ = false;
  /// A driver may give an error to only one of the threads that wait, which logs it before the next goes on.
  detail::Mutex drain_mutex_;

  /// Guards calls to the driver, and the members below.
  detail::Mutex mutex_;
  /// The oldest first.
  std::deque<Marker> markers_;
  /// How many markers have been set in anticipation since another queue last asked for one.
  int unasked_markers_ = 0;
};

/// The work that was unfinished on some queues at one moment.
class Fence {
 public:
  /// Covers the queues of one device, or of all if it is null.
  static Fence now(detail::DeviceState* device);

  bool empty() const { return sole_ == nullptr && points_.empty(); }
  bool poll() const;
  void wait() const;
  /// Leaves a driver's error to the queue's next wait.
  void wait_quietly() const noexcept;

 private:
  struct Point {
    std::weak_ptr<Timeline> timeline;
    Ticket ticket;
  };

  /// Calls `visit(timeline, ticket)` for the work that is not known to be done, until that returns false.
  template <class Visit>
  bool all_of(const Visit& visit) const;

  /// A default queue that was alone, which is the common case, and never closes.
  Timeline* sole_ = nullptr;
  Ticket sole_ticket_ = 0;
  std::vector<Point> points_;
};

}  // namespace kiln::runtime
