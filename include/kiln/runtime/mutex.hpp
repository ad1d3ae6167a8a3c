// The lock that guards all of Kiln's shared state. A `std::mutex` that another thread held at a `fork` would
// stay locked in the child forever.
#pragma once

#include <atomic>
#include <mutex>

namespace kiln::detail {

/// A mutex whose holders `fork` and `exit` wait for. If `fork` had to give up waiting, `lock` throws in the
/// child for the mutexes that were still held.
class [[gnu::visibility("default")]] Mutex {
 public:
  void lock();
  void unlock() noexcept;

 private:
  void refuse_if_abandoned();

  std::mutex mutex_;
  /// How many forks that gave up it is known to have come through unlocked.
  std::atomic<unsigned> survived_forks_ = 0;
};

}  // namespace kiln::detail
