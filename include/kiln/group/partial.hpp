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
  explicit Partial(const T& value) : value_(value), present_(1) {}

  bool present() const { return present_ != 0; }
  /// Zero bytes if there is none.
  T value() const { return value_; }

  /// The values so far, and then `later`.
  template <class Op>
  T followed_by(const T& later, const Op& op) const {
    return present() ? detail::combine(op, value_, later) : later;
  }

  template <class Op>
  void add(const T& later, const Op& op) {
    value_ = followed_by(later, op);
    present_ = 1;
  }

  template <class Op>
  void merge(const Partial& later, const Op& op) {
    if (later.present()) add(later.value_, op);
  }

 private:
  T value_ = zero<T>();
  /// A `bool` would leave padding, and copies of an odd number of bytes keep a kernel's variables in memory.
  Word<alignof(T) < 4 ? alignof(T) : 4> present_ = 0;
};

/// `op`, for two `Partial`s.
template <class Op>
struct SkippingAbsent {
  explicit SkippingAbsent(const Op& given) : op(given) {}

  template <class T>
  Partial<T> operator()(Partial<T> earlier, const Partial<T>& later) const {
    earlier.merge(later, op);
    return earlier;
  }

  const Op& op;
};

}  // namespace kiln::detail
