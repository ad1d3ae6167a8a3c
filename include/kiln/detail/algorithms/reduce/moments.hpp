// The totals of means, norms and variances, and the steps that finish them. None overflows or vanishes unless
// its result does.
#pragma once

#include <limits>
#include <type_traits>

#include "kiln/detail/expression/math.hpp"
#include "kiln/kernel/unroll.hpp"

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

/// A number as a `T`, or as a complex `T` if it is complex.
template <class T, Number Element>
auto as_wide_as(const Element& value) {
  if constexpr (Complex<Element>) {
    return static_cast<typename WithParts<Element, Real<T>>::type>(value);
  } else {
    return static_cast<T>(value);
  }
}

/// The exponent of the largest part of any of some terms. Its scale brings that part near 1, so that squares
/// cannot overflow, and vanish only if they do not matter. Scaling by a power of two rounds nothing.
template <class R>
class Reach {
 public:
  Reach() = default;
  template <Number Element, int count>
  explicit Reach(const Element (&terms)[count]) {
    int most = 1 << exponent_shift;
    unroll<count>([&](int k) {
      const auto term = as_wide_as<R>(terms[k]);
      most = maximum(most, exponent_bits(Component<false>{}(term)));
      if constexpr (Complex<Element>) most = maximum(most, exponent_bits(term.imag()));
    });
    exponent_ = minimum(most >> exponent_shift, 2 * bias - 1);
  }

  friend Reach widest(Reach a, const Reach& b) {
    a.exponent_ = maximum(a.exponent(), b.exponent());
    return a;
  }

  R scale() const { return power(2 * bias - exponent()); }
  /// The inverse of the scale.
  R unit() const { return power(exponent()); }
  /// What takes a value from this scale to that of a reach that is no narrower.
  R factor_to(const Reach& wider) const { return power(maximum(bias + exponent() - wider.exponent(), 0)); }

 private:
  static constexpr int bias = std::numeric_limits<R>::max_exponent - 1;
  static constexpr int fraction_bits = std::numeric_limits<R>::digits - 1;

  /// Where the exponent is in the upper 32 bits of a number.
  static constexpr int exponent_shift = fraction_bits % 32;

  static int exponent_bits(R value) {
    return static_cast<int>(bits_of(value) >> (fraction_bits - exponent_shift)) & (2 * bias + 1)
                                                                                      << exponent_shift;
  }
  static R power(int exponent) {
    return from_bits<R>(static_cast<Word<sizeof(R)>>(exponent) << fraction_bits);
  }
  int exponent() const { return static_cast<int>(exponent_); }

  /// With its bias. It is as wide as `R`, so that totals have no padding.
  Word<sizeof(R)> exponent_ = 0;
};

template <class T>
Real<T> squared_magnitude(const T& value) {
  return Component<false>{}(multiply_add(Conjugate{}(value), value, T{}));
}

// The totals below have a `kiln_total_of(terms, size)`, which a GPU calls for the first `size` of the terms
// that an item holds; the others are copies of the last of those. That takes far less work than adding them
// one by one.

/// A sum of squared magnitudes, at the scale of its reach.
template <class R>
struct ScaledSquares : PassedInMemory {
  Reach<R> reach;
  R squares = 0;

  ScaledSquares() = default;
  template <Number Element>
  explicit ScaledSquares(const Element& term) : ScaledSquares(kiln_total_of<Element, 1>({term}, 1)) {}

  template <Number Element, int depth>
  static ScaledSquares kiln_total_of(const Element (&terms)[depth], int size) {
    ScaledSquares total;
    total.reach = Reach<R>(terms);
    unroll<depth>([&](int k) {
      total.squares += k < size ? squared_magnitude(as_wide_as<R>(terms[k]) * total.reach.scale()) : 0;
    });
    return total;
  }

  friend ScaledSquares operator+(const ScaledSquares& a, const ScaledSquares& b) {
    ScaledSquares total;
    total.reach = widest(a.reach, b.reach);
    const R first = a.reach.factor_to(total.reach), second = b.reach.factor_to(total.reach);
    total.squares = a.squares * first * first + b.squares * second * second;
    return total;
  }
};

struct Norm {
  template <class R>
  R operator()(const ScaledSquares<R>& total, Index /*terms*/) const {
    return Sqrt{}(total.squares) * total.reach.unit();
  }
};

/// The norm as a divisor: it stays scaled if it is too large or too small for a normal number.
struct ScaledNorm {
  template <class R>
  Scaled<R> operator()(const ScaledSquares<R>& total, Index terms) const {
    const R norm = Norm{}(total, terms);
    if (IsFinite{}(norm) && norm >= std::numeric_limits<R>::min()) return {norm, 1};
    return {Sqrt{}(total.squares), total.reach.scale()};
  }
};

template <class T>
struct DivideByNorm {
  T operator()(const auto& value, const Scaled<Real<T>>& norm) const {
    return static_cast<T>(value) * norm.scale / norm.value;
  }
};

/// The count and the mean of some terms, and the sum of their squared deviations from it, which are found in
/// one pass by the pairwise update of Chan, Golub and LeVeque (1979). The mean is held as one of the terms,
/// the pivot, and an offset from that. So it is not rounded to the size of the terms, and equal ones give 0.
template <class T, class R = Real<T>>
struct Moments : PassedInMemory {
  Reach<R> reach;
  R count = 0;
  /// `squares` and `offset` are at the scale of the reach.
  R squares = 0;
  T offset{}, pivot{};

  /// Of no terms.
  Moments() = default;
  template <Number Element>
  explicit Moments(const Element& term) : Moments(kiln_total_of<Element, 1>({term}, 1)) {}

  template <Number Element, int depth>
  static Moments kiln_total_of(const Element (&terms)[depth], int size) {
    Moments total;
    total.count = static_cast<R>(size);
    total.pivot = static_cast<T>(terms[depth - 1]);
    total.reach = Reach<R>(terms);
    const R scale = total.reach.scale();
    const auto from_pivot = [&](int k) { return static_cast<T>(terms[k]) * scale - total.pivot * scale; };
    unroll<depth - 1>([&](int k) { total.offset += from_pivot(k); });
    total.offset /= total.count;
    unroll<depth>(
        [&](int k) { total.squares += k < size ? squared_magnitude(from_pivot(k) - total.offset) : 0; });
    return total;
  }

  friend Moments operator+(const Moments& a, const Moments& b) {
    Moments total;
    total.reach = widest(a.reach, b.reach);
    total.count = a.count + b.count;
    total.pivot = a.count > 0 ? T(a.pivot) : T(b.pivot);
    const R scale = total.reach.scale();
    const R first = a.reach.factor_to(total.reach), second = b.reach.factor_to(total.reach);
    const T between = (b.pivot * scale - total.pivot * scale) + (b.offset * second - a.offset * first);
    const R share = b.count / (total.count > 0 ? total.count : 1);
    total.offset = a.offset * first + between * share;
    total.squares = a.squares * first * first + b.squares * second * second +
                    squared_magnitude(between) * a.count * share;
    return total;
  }
};

/// The mean, at the scale of the reach.
struct ScaledMean {
  template <class T>
  Scaled<T> operator()(const Moments<T>& total, Index /*terms*/) const {
    return {total.pivot * total.reach.scale() + total.offset, total.reach.scale()};
  }
};

/// A value's distance from the mean, at the mean's scale.
struct Deviate {
  template <class T>
  T operator()(const auto& value, const Scaled<T>& mean) const {
    return static_cast<T>(value) * mean.scale - mean.value;
  }
};

/// What a sum of squared deviations is divided by.
template <class R>
R degrees_of_freedom(Index terms, Index correction) {
  return static_cast<R>(terms > correction ? terms - correction : 0);
}

/// The variance, or its root.
struct Variance {
  Index correction;
  bool root;

  template <class T, class R = Real<T>>
  R operator()(const Moments<T>& total, Index terms) const {
    const R variance = total.squares / degrees_of_freedom<R>(terms, correction);
    const R unit = total.reach.unit();
    return (root ? Sqrt{}(variance) : variance * unit) * unit;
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
