// Shared ownership of the runtime's objects, without the compile time of <memory>.
#pragma once

#include <utility>

#include "kiln/detail/abi/kernel_copy.hpp"

namespace kiln::detail {

// Defined inside the library.
class DeviceState;
class EventState;
class FootprintState;
class GraphState;
class QueueState;
class Scratch;
class WatchState;

/// The base of an object that `Handle`s share. It starts with one reference.
class [[gnu::visibility("default")]] Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

  /// A kernel's handles own nothing, because the launch keeps their objects alive.
  void retain() noexcept {
    if (!kiln_is_kernel_copy()) __atomic_fetch_add(&references_, 1, __ATOMIC_RELAXED);
  }
  void release() noexcept {
    if (!kiln_is_kernel_copy() && __atomic_sub_fetch(&references_, 1, __ATOMIC_ACQ_REL) == 0) dispose();
  }
  /// Retains the object unless its last reference is gone.
  bool try_retain() noexcept {
    long seen = references();
    while (seen != 0 && !__atomic_compare_exchange_n(&references_, &seen, seen + 1, true, __ATOMIC_ACQ_REL,
                                                     __ATOMIC_RELAXED)) {
    }
    return seen != 0;
  }
  long references() const noexcept { return __atomic_load_n(&references_, __ATOMIC_RELAXED); }

 protected:
  virtual ~Counted() = default;
  virtual void dispose() noexcept { delete this; }

 private:
  long references_ = 1;
};

/// A counted reference to a `T`, which may be incomplete wherever it is not dereferenced.
template <class T>
class [[gnu::visibility("default")]] Handle {
 public:
  Handle() = default;
  /// Takes over one reference.
  explicit Handle(T* object) noexcept : object_(object) {}
  Handle(const Handle& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) object_->retain();
  }
  Handle(Handle&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() {
    if (object_ != nullptr) object_->release();
  }

  T* get() const noexcept { return static_cast<T*>(object_); }
  T* operator->() const noexcept { return get(); }
  T& operator*() const noexcept { return *get(); }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  bool operator==(const Handle&) const = default;

 private:
  Counted* object_ = nullptr;
};

}  // namespace kiln::detail
