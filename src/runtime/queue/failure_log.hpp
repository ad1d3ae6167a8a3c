// Tells every thread whose work a failure may have spoiled, although only one of them takes it from the
// queue.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "kiln/runtime/mutex.hpp"

namespace kiln::runtime {

/// The failures of one queue. A thread *misses* those that others add between its work and its wait.
class FailureLog {
 public:
  /// This thread has queued work.
  void note_work() const {
    if (last_noted_ != id_) enlist();
  }
  /// This thread has waited for all of its work.
  void note_wait() const;

  /// Adds a failure that this thread is about to throw.
  void add(std::string failure);
  bool missed() const;
  /// The latest failure if this thread has missed any, once; otherwise empty.
  std::string take_missed();

 private:
  struct Reader;

  Reader* find_reader() const;
  void enlist() const;

  /// The log that already knows of this thread's work, which spares a launch the search.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local const void* last_noted_ = nullptr;

  /// Threads hold it weakly, so they see that the log is gone and its address is not reused before then.
  const std::shared_ptr<char> identity_ = std::make_shared<char>();
  const void* const id_ = identity_.get();
  std::atomic<std::uint64_t> count_ = 0;
  detail::Mutex mutex_;
  std::string latest_;
};

}  // namespace kiln::runtime
