// The totals of reductions that pass over NaNs.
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

}  // namespace kiln::detail
