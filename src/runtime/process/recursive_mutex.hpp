// A `Mutex` that its holder may lock again.
#pragma once

#include <atomic>
#include <thread>

#include "kiln/runtime/mutex.hpp"

namespace kiln::runtime {

class RecursiveMutex {
 public:
  void lock() {
    const std::thread::id self = std::this_thread::get_id();
    if (holder_.load(std::memory_order_relaxed) != self) {
      mutex_.lock();
      holder_.store(self, std::memory_order_relaxed);
    }
    ++depth_;
  }

  void unlock() noexcept {
    if (--depth_ != 0) return;
    holder_.store({}, std::memory_order_relaxed);
    mutex_.unlock();
  }

 private:
  detail::Mutex mutex_;
  std::atomic<std::thread::id> holder_;
  int depth_ = 0;
};

}  // namespace kiln::runtime
