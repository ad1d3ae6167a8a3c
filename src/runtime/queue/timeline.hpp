// The order of work on one queue: submitting it, knowing how far it has got, and reporting what it left.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/queue/failure_log.hpp"

namespace kiln::runtime {

/// The number of an operation on its queue, from 1.
using Ticket = std::uint64_t;

/// The inside of a queue. Events keep it after the last `Queue` is gone.
class Timeline {
 public:
  /// Makes a timeline and lists it among the open ones.
  static std::shared_ptr<Timeline> open(detail::DeviceState& device, std::unique_ptr<QueueDriver> driver);
  /// Waits for the work, and leaves any failure to the device's default queue.
  void close() noexcept;
  /// The open timelines of one device, or of all if it is null.
  static std::vector<std::shared_ptr<Timeline>> all(const detail::DeviceState* device);

  Timeline(detail::DeviceState& device, std::unique_ptr<QueueDriver> driver);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  detail::DeviceState& device() const { return device_; }
  bool synchronous() const { return synchronous_; }
  const Memory& status() const { return status_; }
  /// Numbers timelines in the order that they were made.
  int id() const { return id_; }

  /// Calls `operation(QueueDriver&)` under the lock, and counts it as queued work even if it throws.
  template <class Operation>
  void submit(const Operation& operation) {
    const std::scoped_lock lock(mutex_);
    const Submission submission{*this};
    failures_.note_work();
    operation(*driver_);
  }
  /// Notes that work being submitted may write to the status block.
  void expect_status() { status_expected_.store(true, std::memory_order_relaxed); }
  /// Makes later reports include those of `source` and its sources, whose results this queue's work may use.
  void follow(const std::shared_ptr<Timeline>& source);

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

  /// Whether `report` may have something to show.
  bool has_report() const;
  /// Shows what finished work printed, and throws its failure, or one that another thread took meanwhile.
  void report();
  /// The same, when all of this thread's work is known to be done.
  void conclude();
  /// Keeps an error that cannot be thrown now for the next report.
  void defer(const Error& error);
  /// A user's wait.
  void finish() {
    drain();
    conclude();
  }
  /// The same for a thread that has no results to protect: it is told of no failure that another has taken.
  void finish_unclaimed() {
    failures_.note_wait();
    finish();
  }

  /// Keeps `counters` until the queue closes, and zeroes them after each failure.
  void guard_counters(const detail::Buffer& counters);
  /// Zeroes them now, after an algorithm that was cut short.
  void reset_counters();
  /// Follows each launch, within `submit`. A host device drops the groups that follow a failure, which leaves
  /// counters half way, and the next kernel would take its indices from them.
  void after_launch() {
    if (runs_in_call_ && has_failed_kernel()) zero_counters();
  }

  /// An operation of this queue that all later work on the device's default queue is known to follow.
  std::atomic<Ticket> awaited_by_default = 0;

 private:
  struct Submission {
    Timeline& timeline;
    ~Submission() {
      if (!timeline.synchronous_) {
        timeline.submitted_.store(timeline.submitted() + 1, std::memory_order_release);
      }
    }
  };

  bool has_failed_kernel() const;
  bool status_written() const;
  std::string take_status();
  std::string take_failure();
  std::string take_any_failure();
  std::string take_failures_upstream();
  void zero_counters();

  detail::DeviceState& device_;
  const int id_;
  const bool synchronous_;
  const bool runs_in_call_;
  /// Where a block that the host cannot see is read to. It outlasts a read that a failed wait leaves queued.
  std::unique_ptr<Status> status_copy_;
  std::unique_ptr<QueueDriver> driver_;
  Memory status_;

  std::atomic<Ticket> submitted_ = 0;
  std::atomic<Ticket> completed_ = 0;
  std::atomic<Ticket> drained_ = 0;
  std::atomic<bool> status_expected_ = false;
  std::atomic<bool> is_lent_ = false;
  std::atomic<bool> has_sources_ = false;
  std::atomic<bool> has_deferred_failure_ = false;
  FailureLog failures_;
  /// A driver may give an error to only one of the threads that wait, which logs it before the next goes on.
  std::mutex drain_mutex_;
  /// Held while failures are fetched from the sources; taken before any `mutex_`.
  std::mutex upstream_mutex_;
  /// Apart from `mutex_`, because a call that makes room waits for work while it holds that.
  std::mutex deferred_mutex_;
  std::string deferred_failure_;

  /// Guards calls to the driver, and the members below.
  std::mutex mutex_;
  std::unique_ptr<EventDriver> marker_;
  Ticket marker_ticket_ = 0;
  std::vector<std::weak_ptr<Timeline>> sources_;
  std::vector<detail::Buffer> counters_;
};

/// The work that was unfinished on some queues at one moment.
class Fence {
 public:
  /// Covers the queues of one device, or of all if it is null.
  static Fence now(const detail::DeviceState* device);

  bool empty() const { return points_.empty(); }
  bool poll() const;
  void wait() const;
  /// Leaves a driver's error to the queue's next wait.
  void wait_quietly() const noexcept;

 private:
  struct Point {
    std::weak_ptr<Timeline> timeline;
    Ticket ticket;
  };

  std::vector<Point> points_;
};

/// How many queues of `device` are open.
std::size_t count_timelines(const detail::DeviceState& device);

}  // namespace kiln::runtime
