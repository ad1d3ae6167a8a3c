// Powers and roots.
#pragma once

#include "math/exponential.hpp"
#include "math/logarithm.hpp"

namespace kiln::math {
namespace {

/// Whether `y` is a multiple of 1/2 up to 8 in size. Such a power is a few products and at most one root.
template <class T>
bool is_simple_exponent(T y) {
  return (fabs(y) <= 8) & (y + shifter<T> / 2 - shifter<T> / 2 == y);
}

/// `x^(halves / 2)`, by squaring from the highest bit down, so that no unused power overflows or underflows.
template <class T>
T multiply_out(T x, Word<T> halves) {
  const auto factor = [=](Word<T> bit) { return pick((halves & bit) != 0, x, T(1)); };
  const auto append = [=](T power, Word<T> bit) { return power * power * factor(bit); };
  T power = factor(4);
  if (any((halves & 24) != 0)) power = append(append(factor(16), 8), 4);
  power = append(power, 2);
  const bool has_half = (halves & 1) != 0;
  return any(has_half) ? power * pick(has_half, sqrt(x), T(1)) : power;
}

template <class T>
T simple_pow(T x, T y) {
  const Word<T> halves = bottom(fabs(y) + shifter<T> / 2);
  // Unlike a square root, a power takes -0 and minus infinity for their magnitudes.
  x = pick(((halves & 1) != 0) & ((x == 0) | (x == -infinity<T>)), fabs(x), x);
  const T power = multiply_out(x, halves);
  if (!any(y < 0)) return power;
  // The reciprocal of a power that overflows or underflows may still be in range.
  const T inverse = unless((y < -1) & ((fabs(power) < least_normal<T>) | (fabs(power) == infinity<T>)),
                           1 / power, [=] { return multiply_out(1 / x, halves); });
  return pick(y < 0, inverse, power);
}

/// `x^y` from `|x|^y`, by the rules of C.
template <class T>
T signed_power(T magnitude, T x, T y) {
  const bool is_whole = nearest(y) == y;
  const bool is_odd = is_whole & (nearest(y / 2) != y / 2);
  magnitude = pick((x == 1) | ((x == -1) & is_whole), T(1), magnitude);
  return pick((x < 0) & (x > -infinity<T>)&!is_whole, not_a_number<T>,
              pick(is_odd, copysign(magnitude, x), magnitude));
}

template <class T>
T general_pow(T x, T y) {
  const Split<T> parts = split(fabs(x));
  const auto [high, low] = wide_log(parts);
  const T exponent = y * high;
  const Scaled<T> power = precise_exp(Wide<T>{exponent, mad(y, low, exact_mad(y, high, -exponent))});
  // Where `x` has no finite logarithm, `exponent` is NaN.
  return unless((x < 0) | !is_within(exponent, near_exponent<T>), power.near(), [&] {
    const T true_exponent = pick(fabs(parts.exponent) < infinity<T>, exponent, y * parts.exponent);
    return signed_power(finish_far(power, true_exponent, near_exponent<T>), x, y);
  });
}

/// The tests of `y` vanish if it is a constant, and go one way in all items if it is known at the launch. The
/// result is the same in each case.
template <class T, class General>
T pow_by(T x, T y, General general) {
  return either(
      is_simple_exponent(y),
      [=] { return either(y == 2, [=] { return x * x; }, [=] { return simple_pow(x, y); }); }, general);
}

template <class T>
T pow(T x, T y) {
  return pow_by(x, y, [=] { return general_pow(x, y); });
}

template <class T>
T rsqrt(T x) {
  if constexpr (is_estimated<T>) {
    const bool is_tiny = fabs(x) < least_normal<T>;
    const T estimate = estimate_rsqrt(pick(is_tiny, x * 0x1p24F, x));
    return pick(is_tiny, estimate * 0x1p12F, estimate);
  } else {
    return unless(!is_positive_normal(x), reciprocal_root(x), [=] { return 1 / sqrt(x); });
  }
}

/// `a^(-2/3)` with a third of the digits of a double, or over half of those of a float.
template <class T>
T estimate_for_cbrt(T a) {
  if constexpr (is_estimated<T>) {
    return kiln_estimate_exp2f(kiln_estimate_log2f(a) * (-2.0F / 3));
  } else {
    // Minus a third of the bits is minus a third of the logarithm, roughly: within 3.5% of `a^(-1/3)`.
    Word<T> third = 0;
    if constexpr (is_float<T>) {
      third = static_cast<int>(static_cast<T>(static_cast<int>(top(a))) * (1.0F / 3));
    } else {
      third = top(__builtin_bit_cast(T, (bits_of(a) >> 32) * 0x5555'5555));
    }
    const T rough = from_top<T>(top(by_type<T>(0x1.4465p42, 0x1.ef0ffp340)) - third);
    const T square = rough * rough;
    return square * polynomial<cbrt_fit>(mad(a * rough, square, T(-1)));
  }
}

/// By Newton's method, for an `a > 0` that is far from the ends of the range.
template <class T>
T ordinary_cbrt(T a) {
  const T estimate = estimate_for_cbrt(a);
  const auto step = [a, third = estimate * T(1.0 / 3)](T y) {
    return mad(exact_mad(-y * y, y, a), third, y);
  };
  const T y = step(a * estimate);
  return is_float<T> ? y : step(y);
}

template <class T>
T cbrt(T x) {
  const T a = fabs(x);
  constexpr T large = by_type<T>(0x1p90, 0x1p900);
  const T result = unless(!is_between(a, 1 / large, large), ordinary_cbrt(a), [=] {
    const T scaled = ordinary_cbrt(a * pick(a < 1, T(0x1p120), T(0x1p-120)));
    return pick((a > 0) & (a < infinity<T>), scaled * pick(a < 1, T(0x1p-40), T(0x1p40)), a);
  });
  return copysign(result, x);
}

template <class T>
T hypot(T x, T y) {
  // Not a multiply-add, which would tell `x` from `y`.
  const T sum = x * x + y * y;
  return unless(!is_between(sum, by_type<T>(0x1p-90, 0x1p-900), infinity<T>), root(sum), [=] {
    constexpr T large = by_type<T>(0x1p100, 0x1p600);
    const T scale = pick(sum < 1, large, 1 / large);
    const T result =
        root((x * scale) * (x * scale) + (y * scale) * (y * scale)) * pick(sum < 1, 1 / large, large);
    return pick((fabs(x) == infinity<T>) | (fabs(y) == infinity<T>), infinity<T>, result);
  });
}

}  // namespace
}  // namespace kiln::math
