// Calling libhdf5: one thread at a time, with its errors as exceptions and its objects closed.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <utility>

#include "kiln/runtime/mutex.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::io::hdf5 {

/// Surrounds all calls to the library, which in most builds is not safe for threads, and which would print
/// its errors. The program's own handler of those is put back afterwards. Sessions do not nest.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

 private:
  std::scoped_lock<detail::Mutex> lock_;
  runtime::DefaultFloatEnvironment floats_;
  H5E_auto2_t handler_ = nullptr;
  void* handler_context_ = nullptr;
};

/// Throws for the call that has just failed, with the library's reason.
[[noreturn]] void fail_in_library();

/// The result of a call that returns a negative number when it fails.
template <class Result>
Result checked(Result result) {
  if (result < 0) fail_in_library();
  return result;
}

/// Owns any object of the library: a file, a dataset, a type, a space or a list of properties.
class Id {
 public:
  Id() = default;
  /// Takes the result of a call, and throws if that has failed.
  explicit Id(hid_t id) : id_(checked(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id() {
    if (is_open()) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  bool is_open() const { return id_ >= 0; }
  /// Throws if what the library still has to write cannot be written.
  void close() { checked(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

}  // namespace kiln::io::hdf5
