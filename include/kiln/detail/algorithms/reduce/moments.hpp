// The totals of means, norms and variances, and the steps that finish them. None overflows or vanishes unless
// its result does.
#pragma once

#include <concepts>
#include <limits>

#include "kiln/detail/expression/math.hpp"

namespace kiln::detail {

/// A base that makes a total be passed in memory. In registers, the host's calling convention would pack its
/// floats into short vectors, and no loop that has those is vectorized.
struct PassedInMemory {
  PassedInMemory() = default;
  PassedInMemory(const PassedInMemory& /*other*/) {}
  PassedInMemory& operator=(const PassedInMemory&) = default;
};

/// A sum, and beside it the same sum scaled down, for when the first overflows.
template <class T>
struct GuardedSum : PassedInMemory {
  static constexpr Real<T> scale = 0x1p-64F;

  T plain{}, scaled{};

  GuardedSum() = default;
  template <Number Element>
  explicit GuardedSum(const Element& value) : plain(static_cast<T>(value)), scaled(plain * scale) {}

  friend GuardedSum operator+(GuardedSum a, const GuardedSum& b) {
    a.plain += b.plain;
    a.scaled += b.scaled;
    return a;
  }
};

struct Mean {
  template <class T>
  T operator()(const GuardedSum<T>& sum, Index terms) const {
    const auto count = static_cast<Real<T>>(terms);
    return IsFinite{}(sum.plain) ? sum.plain / count : sum.scaled / count / sum.scale;
  }
};

/// What was computed from values that were first multiplied by `scale`, a power of two.
template <class T>
struct Scaled {
  T value;
  Real<T> scale;
};

/// Squares in three ranges of magnitude, each scaled so that none overflows or vanishes (Blue, 1978).
template <class R>
struct ScaledSquares : PassedInMemory {
  static constexpr bool wide = std::same_as<R, double>;
  static constexpr R small_limit = static_cast<R>(wide ? 0x1p-511 : 0x1p-63);
  static constexpr R large_limit = static_cast<R>(wide ? 0x1p486 : 0x1p44);
  static constexpr R small_scale = static_cast<R>(wide ? 0x1p537 : 0x1p86);
  static constexpr R large_scale = static_cast<R>(wide ? 0x1p-538 : 0x1p-84);

  R small = 0, medium = 0, large = 0;

  ScaledSquares() = default;
  template <Number T>
  explicit ScaledSquares(const T& value) {
    add(static_cast<R>(Component<false>{}(value)));
    if constexpr (Complex<T>) add(value.imag());
  }

  void add(R value) {
    const R size = Abs{}(value);
    const bool is_small = size < small_limit;
    const bool is_large = size > large_limit;
    const R scaled = size * (is_small ? small_scale : is_large ? large_scale : 1);
    small += is_small ? scaled * scaled : 0;
    large += is_large ? scaled * scaled : 0;
    medium += is_small || is_large ? 0 : scaled * scaled;
  }

  /// The sum of the squares of the values, each times the scale that suits the largest.
  Scaled<R> total() const {
    if (large > 0) return {large + medium * large_scale * large_scale, large_scale};
    if (medium < small_limit) return {small + medium * small_scale * small_scale, small_scale};
    return {medium, 1};
  }

  friend ScaledSquares operator+(ScaledSquares a, const ScaledSquares& b) {
    a.small += b.small;
    a.medium += b.medium;
    a.large += b.large;
    return a;
  }
};

struct Norm {
  template <class R>
  R operator()(const ScaledSquares<R>& squares, Index /*terms*/) const {
    const Scaled<R> total = squares.total();
    return Sqrt{}(total.value) / total.scale;
  }
};

/// The norm as a divisor: it stays scaled if it is too large or too small for a normal number.
struct ScaledNorm {
  template <class R>
  Scaled<R> operator()(const ScaledSquares<R>& squares, Index terms) const {
    const R norm = Norm{}(squares, terms);
    if (IsFinite{}(norm) && norm >= std::numeric_limits<R>::min()) return {norm, 1};
    return {Sqrt{}(squares.total().value), squares.total().scale};
  }
};

template <class T>
struct DivideByNorm {
  T operator()(const auto& value, const Scaled<Real<T>>& norm) const {
    return static_cast<T>(value) * norm.scale / norm.value;
  }
};

/// The first pass of a variance: a sum, and the largest magnitude of any part of a term.
template <class T>
struct SumAndReach {
  GuardedSum<T> sum;
  Real<T> reach = 0;

  SumAndReach() = default;
  template <Number Element>
  explicit SumAndReach(const Element& value) : sum(value), reach(Abs{}(Component<false>{}(sum.plain))) {
    if constexpr (Complex<T>) reach = maximum(reach, Abs{}(sum.plain.imag()));
  }

  friend SumAndReach operator+(const SumAndReach& a, SumAndReach b) {
    b.sum = a.sum + b.sum;
    b.reach = a.reach > b.reach ? a.reach : b.reach;
    return b;
  }
};

/// Finishes that with the mean, and a scale that brings the largest term near 1. The square of a deviation
/// then cannot overflow, and vanishes only if it does not matter.
struct ScaledMean {
  template <class T, class R = Real<T>>
  Scaled<T> operator()(const SumAndReach<T>& total, Index terms) const {
    constexpr R least = std::numeric_limits<R>::min();
    const R reach = minimum(maximum(total.reach, least), 1 / least);
    const R scale = 1 / from_bits<R>(bits_of(reach) & bits_of(std::numeric_limits<R>::infinity()));
    return {Mean{}(total.sum, terms) * scale, scale};
  }
};

/// A value's distance from the mean, at the mean's scale.
struct Deviate {
  template <class T>
  T operator()(const auto& value, const Scaled<T>& mean) const {
    return static_cast<T>(value) * mean.scale - mean.value;
  }
};

/// The second pass: the squares of scaled deviations, and their sum, which would be 0 if the mean were not
/// rounded.
template <class T>
struct Deviations : PassedInMemory {
  Real<T> squares = 0, scale = 0;
  T sum{};

  /// Makes the term of one value.
  struct Of {
    Deviations operator()(const auto& value, const Scaled<T>& mean) const {
      const T deviation = Deviate{}(value, mean);
      return {{},
              Component<false>{}(multiply_add(Conjugate{}(deviation), deviation, T{})),
              mean.scale,
              deviation};
    }
  };

  /// Every term has the same scale, and the start value has 0.
  friend Deviations operator+(const Deviations& a, const Deviations& b) {
    return {{}, a.squares + b.squares, a.scale > b.scale ? a.scale : b.scale, a.sum + b.sum};
  }
};

/// What a sum of squared deviations is divided by.
template <class R>
R degrees_of_freedom(Index terms, Index correction) {
  return static_cast<R>(terms > correction ? terms - correction : 0);
}

/// The variance, or its root. It is the corrected two-pass algorithm of Chan, Golub
/// and LeVeque (1983), so equal elements give 0 even if their mean was rounded.
struct Variance {
  Index correction;
  bool root;

  template <class T, class R = Real<T>>
  R operator()(const Deviations<T>& deviations, Index terms) const {
    const R drift = Magnitude{}(deviations.sum);
    const R corrected = maximum(deviations.squares - drift / static_cast<R>(terms) * drift, R{0});
    const R variance = corrected / degrees_of_freedom<R>(terms, correction);
    return (root ? Sqrt{}(variance) : variance / deviations.scale) / deviations.scale;
  }
};

/// A covariance of scaled deviations, without their scales.
struct Unscale {
  template <class T>
  T operator()(const T& covariance, const Scaled<T>& first, const Scaled<T>& second) const {
    return covariance / first.scale / second.scale;
  }
};

/// A correlation from the sums of products of two rows, and of each with itself.
/// Rounding must not take it past 1.
struct Correlation {
  template <class T>
  T operator()(const T& covariance, const T& first, const T& second) const {
    const T value = covariance / Sqrt{}(Magnitude{}(first)*Magnitude{}(second));
    return value / maximum(Magnitude{}(value), Real<T>{1});
  }
};

}  // namespace kiln::detail
