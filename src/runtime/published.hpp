// A pointer to something that one thread makes and others then read without a lock.
#pragma once

#include <atomic>

#include "runtime/sanitizers.hpp"

namespace kiln::runtime {

template <class T>
class Published {
 public:
  constexpr Published() = default;
  explicit Published(T* pointer) { set(pointer); }

  /// Null until it is set.
  T* get() const {
    T* const seen = pointer_.load(std::memory_order_acquire);
    handover_.take();
    return seen;
  }

  void set(T* pointer) {
    handover_.give();
    pointer_.store(pointer, std::memory_order_release);
  }

  /// Sets it if it is `expected`, which otherwise receives what it is.
  bool replace(T*& expected, T* pointer) {
    handover_.give();
    const bool replaced = pointer_.compare_exchange_strong(expected, pointer);
    handover_.take();
    return replaced;
  }

 private:
  std::atomic<T*> pointer_ = nullptr;
  mutable Handover handover_;
};

}  // namespace kiln::runtime
