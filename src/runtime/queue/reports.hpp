// What a queue's work leaves for the next wait: failures, and printed text.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kiln/runtime/mutex.hpp"
#include "runtime/backend.hpp"
#include "runtime/queue/failure_log.hpp"

namespace kiln::runtime {

class Timeline;

/// The reports of one timeline. They come from its status block, from its driver, and from the timelines
/// whose results its work has used.
class Reports {
 public:
  explicit Reports(Timeline& timeline);
  Reports(const Reports&) = delete;
  Reports& operator=(const Reports&) = delete;
  ~Reports();

  /// The block in which kernels leave their reports.
  const Memory& status() const { return status_; }
  /// Notes that work being submitted may write to that block.
  void expect_status() { status_expected_.store(true, std::memory_order_relaxed); }
  /// Makes later reports include those of `source` and its sources, whose results this queue's work may use.
  void follow(Timeline& source);
  /// Keeps an error that cannot be thrown now for the next report.
  void defer(const Error& error);

  /// This thread has queued work, has waited for it, or is about to throw a driver's error.
  void note_work() const { failures_.note_work(); }
  void note_wait() const { failures_.note_wait(); }
  void note_thrown(const Error& error) { failures_.add(error.what()); }

  bool has_failed_kernel() const;
  /// Whether `report` may have something to show.
  bool any() const;
  /// Shows what finished work printed, and throws its failure, or one that another thread took meanwhile.
  void report();
  /// The same, when all of this thread's work is known to be done.
  void conclude();

 private:
  bool status_written() const;
  std::string take_status();
  std::string take_failure();
  std::string take_any_failure();
  std::string take_failures_upstream();

  Timeline& timeline_;
  Memory status_;
  /// Where a block that the host cannot see is read to. It outlasts a read that a failed wait leaves queued.
  std::unique_ptr<Status> status_copy_;
  std::atomic<bool> status_expected_ = false;
  FailureLog failures_;

  /// Held while failures are fetched from the sources; taken before any timeline's lock.
  detail::Mutex upstream_mutex_;
  /// Guarded by the timeline's lock.
  std::vector<std::weak_ptr<Timeline>> sources_;
  std::atomic<bool> has_sources_ = false;

  /// Apart from the timeline's lock, because a call that makes room waits for work while it holds that.
  detail::Mutex deferred_mutex_;
  std::string deferred_failure_;
  std::atomic<bool> has_deferred_failure_ = false;
};

}  // namespace kiln::runtime
