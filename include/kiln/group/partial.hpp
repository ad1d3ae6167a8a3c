// A running total that may still be empty, which lets reductions and scans do without an identity.
#pragma once

#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/plain_data.hpp"

namespace kiln::detail {

/// The combination of no values or more.
template <class T>
class Partial {
 public:
  Partial() = default;
  explicit Partial(const T& value) : present_(true) { to_bytes(bytes_, value); }

  bool present() const { return present_; }
  T value() const { return from_bytes<T>(bytes_); }

  /// The values so far, and then `later`.
  template <class Op>
  T followed_by(const T& later, const Op& op) const {
    return present_ ? detail::combine(op, value(), later) : later;
  }

  template <class Op>
  void add(const T& later, const Op& op) {
    *this = Partial(followed_by(later, op));
  }

 private:
  alignas(T) unsigned char bytes_[sizeof(T)] = {};
  bool present_ = false;
};

}  // namespace kiln::detail
