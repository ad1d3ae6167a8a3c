// Multiply-adds, quotients and roots, in the way that is fastest on each kind of processor.
#pragma once

#include "math/bits.hpp"

// A GPU's estimates, which its lowering implements. They take subnormal numbers for zero. Those of a float
// are within 2 units in the last place, or for a logarithm near 0 within 2^-22; those of a double have 20
// bits.
extern "C" {
[[gnu::const]] float kiln_estimate_reciprocalf(float) noexcept, kiln_estimate_rsqrtf(float) noexcept,
    kiln_estimate_exp2f(float) noexcept, kiln_estimate_log2f(float) noexcept,
    kiln_estimate_sinf(float) noexcept, kiln_estimate_cosf(float) noexcept;
[[gnu::const]] double kiln_estimate_reciprocal(double) noexcept, kiln_estimate_rsqrt(double) noexcept;
/// Clamps to [0, 1], which costs a GPU nothing after a multiply-add. NaN gives 0.
[[gnu::const]] float kiln_estimate_saturatef(float) noexcept;
}

namespace kiln::math {
namespace {

/// Whether the estimates for this type are good enough to be results.
template <class T>
constexpr bool is_estimated = has_estimates && is_float<T>;

template <class T>
constexpr T pi = static_cast<T>(3.14159265358979323846);
template <class T>
constexpr T two_over_pi = static_cast<T>(0.63661977236758134308);
template <class T>
constexpr T ln2 = static_cast<T>(0.69314718055994530942);

/// `a * b + c`, rounded once or twice.
template <class T>
T mad(T a, T b, T c) {
  if constexpr (!has_fma) {
    return a * b + c;
  } else if constexpr (is_float<T>) {
    return __builtin_fmaf(a, b, c);
  } else {
    return __builtin_fma(a, b, c);
  }
}

/// `a * b + c` with all digits of the product, for sums that cancel. The product must be finite.
template <class T>
T exact_mad(T a, T b, T c) {
  if constexpr (has_fma) {
    return mad(a, b, c);
  } else if constexpr (is_float<T>) {
    return static_cast<T>(double{a} * double{b} + double{c});
  } else {
    // Dekker, "A floating-point technique for extending the available precision", 1971.
    constexpr Bits<T> unit = 1 << 27;
    const T a_high = from_top<T>(bits_of(a) & -unit);
    const T b_high = from_top<T>((bits_of(b) + unit / 2) & -unit);
    const T a_low = a - a_high;
    const T b_low = b - b_high;
    const T product = a * b;
    return (product + c) - (product - a_high * b_high - a_high * b_low - a_low * b_high - a_low * b_low);
  }
}

/// A number with more digits than `T` has: the sum of its parts.
template <class T>
struct Wide {
  T high, low;
};

/// The lesser of the two, but NaN if `x` is.
template <class T>
T at_most(T x, T limit) {
  return pick(x > limit, limit, x);
}

/// The nearest whole number, for an `x` of any size.
template <class T>
T nearest(T x) {
  if constexpr (!has_fma) {
    constexpr T all_whole = normalizer<T> / 2;
    return pick(fabs(x) < all_whole, copysign(fabs(x) + all_whole - all_whole, x), x);
  } else if constexpr (is_float<T>) {
    return __builtin_rintf(x);
  } else {
    return __builtin_rint(x);
  }
}

inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline double sqrt(double x) { return __builtin_sqrt(x); }

template <class T>
T estimate_reciprocal(T x) {
  if constexpr (is_float<T>) {
    return kiln_estimate_reciprocalf(x);
  } else {
    return kiln_estimate_reciprocal(x);
  }
}

template <class T>
T estimate_rsqrt(T x) {
  if constexpr (is_float<T>) {
    return kiln_estimate_rsqrtf(x);
  } else {
    return kiln_estimate_rsqrt(x);
  }
}

// A GPU's own division and square root spend most of their time on rounding correctly and on extreme
// arguments. The next five do neither. A CPU has a unit for both that works beside its multipliers.

/// `1 / x`, for a normal `x`. It may be 0 instead of subnormal.
template <class T>
T reciprocal(T x) {
  if constexpr (!has_estimates) {
    return 1 / x;
  } else {
    const T estimate = estimate_reciprocal(x);
    if constexpr (is_float<T>) return estimate;
    const T error = mad(-x, estimate, T(1));
    return mad(estimate, mad(error, error, error), estimate);
  }
}

/// `a / b` within two units in the last place, for a `b` whose reciprocal is normal too.
template <class T>
T rough_quotient(T a, T b) {
  return has_estimates ? a * reciprocal(b) : a / b;
}

/// The same, but a double is rounded almost correctly, unless `a` is tiny and the quotient is not.
template <class T>
T quotient(T a, T b) {
  if constexpr (!has_estimates) {
    return a / b;
  } else {
    const T estimate = estimate_reciprocal(b);
    const T rough = a * estimate;
    if constexpr (is_float<T>) return rough;
    return mad(mad(-b, rough, a), mad(estimate, mad(-b, estimate, T(1)), estimate), rough);
  }
}

/// `sqrt(x)`, for a finite `x` that is 0 or far from subnormal.
template <class T>
T root(T x) {
  if constexpr (!has_estimates) {
    return sqrt(x);
  } else {
    const T estimate = estimate_rsqrt(x + least_normal<T>);
    const T half = estimate / 2;
    T result = x * estimate;
    if constexpr (!is_float<T>) result = mad(mad(-result, result, x), half, result);
    return mad(mad(-result, result, x), half, result);
  }
}

/// `1 / sqrt(x)`, for a positive normal `x`.
template <class T>
T reciprocal_root(T x) {
  const auto triple_digits = [x](T y) {
    const T error = mad(-x * y, y, T(1));
    return mad(y * error, mad(error, T(0.375), T(0.5)), y);
  };
  if constexpr (has_estimates) {
    return is_float<T> ? estimate_rsqrt(x) : triple_digits(estimate_rsqrt(x));
  } else if constexpr (has_fma) {
    // Halving and negating the bits does that to the logarithm, roughly: within 3.5% of the result.
    const T rough = from_top<T>(top(by_type<T>(0x1.6eb3bep63, 0x1.6eb3bep511)) - (top(x) >> 1));
    const T good = triple_digits(triple_digits(rough));
    return is_float<T> ? good : triple_digits(good);
  } else {
    return 1 / sqrt(x);
  }
}

}  // namespace
}  // namespace kiln::math
