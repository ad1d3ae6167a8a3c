// The totals of reductions that pass over NaNs, and of sums of exponentials.
#pragma once

#include <limits>

#include "kiln/detail/algorithms/reduce/moments.hpp"

namespace kiln::detail {

/// Puts a number in the place of each NaN.
template <int number>
struct InsteadOfNan {
  template <class T>
  T operator()(const T& value) const {
    return IsNan{}(value) ? T(number) : value;
  }
};

/// A sum, and the number of its terms.
template <class T>
struct CountedSum : PassedInMemory {
  T sum{};
  Index count = 0;

  /// Makes the term of a value, or of its squared distance from a mean.
  struct Of {
    CountedSum operator()(const auto& value) const { return unless(IsNan{}(value), static_cast<T>(value)); }
    template <class M>
    CountedSum operator()(const auto& value, const M& mean) const {
      const M distance = static_cast<M>(value) - mean;
      return unless(IsNan{}(value), Component<false>{}(multiply_add(Conjugate{}(distance), distance, M{})));
    }
    static CountedSum unless(bool skipped, const T& term) {
      return {{}, skipped ? T{} : term, skipped ? 0 : 1};
    }
  };

  /// Divides by the count less a correction, and perhaps takes the root.
  struct Average {
    Index correction = 0;
    bool root = false;

    T operator()(const CountedSum& total, Index /*terms*/) const {
      if (total.count <= correction) return std::numeric_limits<Real<T>>::quiet_NaN();
      const T mean = total.sum / static_cast<Real<T>>(total.count - correction);
      if constexpr (!Complex<T>) return root ? Sqrt{}(mean) : mean;
      return mean;
    }
  };

  friend CountedSum operator+(const CountedSum& a, const CountedSum& b) {
    return {{}, a.sum + b.sum, a.count + b.count};
  }
};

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

}  // namespace kiln::detail
