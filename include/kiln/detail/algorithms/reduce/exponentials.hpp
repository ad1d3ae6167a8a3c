// The total of a sum of exponentials, and the steps that finish it.
#pragma once

#include <limits>

#include "kiln/detail/algorithms/reduce/moments.hpp"

namespace kiln::detail {

/// A sum of exponentials as `exp(top) * sum`, which cannot overflow (Milakov and Gimelshein, "Online
/// normalizer calculation for softmax", 2018).
template <class R>
struct ExpSum : PassedInMemory {
  R top = -std::numeric_limits<R>::infinity(), sum = 0;

  ExpSum() = default;
  template <RealNumber T>
  explicit ExpSum(const T& value) : top(static_cast<R>(value)), sum(1) {}

  /// With the greatest of several terms known, each needs less work.
  template <RealNumber T, int depth>
  static ExpSum kiln_total_of(const T (&terms)[depth], int size) {
    ExpSum total;
    unroll<depth>([&](int k) {
      total.top = static_cast<R>(terms[k]) > total.top ? static_cast<R>(terms[k]) : total.top;
    });
    const R origin = IsInfinite{}(total.top) ? 0 : total.top;
    unroll<depth>([&](int k) { total.sum += k < size ? Exp{}(static_cast<R>(terms[k]) - origin) : 0; });
    // Beside an infinite top, any other sum gives the same answer, and this one can be scaled by 0.
    if (IsInfinite{}(total.sum)) total.sum = 1;
    return total;
  }

  friend ExpSum operator+(const ExpSum& a, const ExpSum& b) {
    // Equal infinities have no difference. A NaN goes on in the sum.
    const R scale = Exp{}(a.top == b.top ? R{0} : -Abs{}(a.top - b.top));
    const bool first = a.top > b.top;
    ExpSum both;
    both.top = first ? a.top : b.top;
    both.sum = (first ? b.sum : a.sum) * scale + (first ? a.sum : b.sum);
    return both;
  }
};

struct LogOfSum {
  template <class R>
  R operator()(const ExpSum<R>& total, Index /*terms*/) const {
    return total.top + Log{}(total.sum);
  }
};

/// An element's share of a sum of exponentials, or the logarithm of that.
template <class R, bool logarithm>
struct ShareOfSum {
  R top;
  /// The reciprocal of the sum, or its logarithm. It is NaN if `top` is infinite.
  R factor;

  /// As the last step of a reduction, and then as a function of each element and that result.
  ShareOfSum operator()(const ExpSum<R>& total, Index /*terms*/) const {
    if (IsInfinite{}(total.top)) return {total.top, std::numeric_limits<R>::quiet_NaN()};
    return {total.top, logarithm ? Log{}(total.sum) : 1 / total.sum};
  }
  template <RealNumber T>
  R operator()(const T& value, const ShareOfSum& row) const {
    const R distance = static_cast<R>(value) - row.top;
    return logarithm ? distance - row.factor : Exp{}(distance)*row.factor;
  }
};

}  // namespace kiln::detail
