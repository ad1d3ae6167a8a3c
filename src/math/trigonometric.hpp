// Sines, cosines, tangents and their inverses.
//
// `sin` and `cos` do the same work up to their last steps, before any branch. So once both are inlined for
// one argument, the optimizer does that work once.
#pragma once

#include "math/coefficients.hpp"
#include "math/rare.hpp"

namespace kiln::math {
namespace {

/// An angle as a number of quarter turns, of which two bits count, and a rest of at most an eighth of a turn.
template <class T>
struct Angle {
  Word<T> quarters;
  T rest;
};

/// The sine of an angle, from the sine and the cosine of its rest.
template <class T>
T rotate(Word<T> quarters, T sine, T cosine) {
  return flip_sign(pick((quarters & 1) != 0, cosine, sine), quarters << (sign_shift<T> - 1));
}

template <class T>
T sine_of(Angle<T> angle, Word<T> more_quarters = 0) {
  const T r = angle.rest;
  return rotate(angle.quarters + more_quarters, odd_series<sin_fit>(r), polynomial<cos_fit>(r * r));
}

/// Whether three parts of pi / 2 are too few for `x`.
template <class T>
bool is_far(T x) {
  return fabs(x) > by_type<T>(0x1p17, 0x1p40);
}

/// `x - n pi / 2`. Cody and Waite, "Software manual for the elementary functions", 1980.
template <class T>
T subtract_quarters(T x, T n) {
  x = exact_mad(n, -term<half_pi_parts, 0, T>, x);
  x = exact_mad(n, -term<half_pi_parts, 1, T>, x);
  return mad(n, -term<half_pi_parts, 2, T>, x);
}

template <class T>
Angle<T> reduce_near(T x) {
  const T shifted = mad(x, two_over_pi<T>, shifter<T>);
  return {bottom(shifted), subtract_quarters(x, shifted - shifter<T>)};
}

inline Unsigned64 multiply_high(Unsigned64 a, Unsigned64 b) {
  const auto product = [=](int a_shift, int b_shift) {
    return (a >> a_shift & 0xffff'ffff) * (b >> b_shift & 0xffff'ffff);
  };
  const Unsigned64 middle = product(32, 0) + (product(0, 0) >> 32);
  return product(32, 32) + (middle >> 32) + ((product(0, 32) + (middle & 0xffff'ffff)) >> 32);
}

/// Multiplies by just those bits of 2 / pi that give neither whole turns nor too little to matter. Payne and
/// Hanek, "Radian reduction for trigonometric functions", 1983.
template <class T>
Angle<T> reduce_far(T x) {
  if (!is_far(x) || !(fabs(x) < infinity<T>)) return {0, not_a_number<T>};
  constexpr Bits<T> unit = bits_of(least_normal<T>);
  const Unsigned64 mantissa = (bits_of(x) & (unit - 1)) | unit;
  const auto start = static_cast<unsigned>(bits_of(fabs(x)) / unit) + 63 - bias<T> - digits<T>;
  const auto window = [=](unsigned n) {
    const Unsigned64* words = two_over_pi_bits + start / 64 + n;
    return words[0] << start % 64 | words[1] >> 1 >> (63 - start % 64);
  };
  // The fraction of a turn, in 128 bits.
  const Unsigned64 carried = multiply_high(mantissa, window(2));
  Unsigned64 low = mantissa * window(1) + carried;
  Unsigned64 high = mantissa * window(0) + multiply_high(mantissa, window(1)) + (low < carried ? 1 : 0);
  const auto quarters = static_cast<Word<T>>((high + (1ULL << 61)) >> 62);

  // The fraction of a quarter turn. No number is nearer to a whole one than 2^-62, so `high` is never zero.
  const Unsigned64 sign = (high >> 61 & 1) != 0 ? ~0ULL : 0;
  high = (high << 2 | low >> 62) ^ sign;
  low = low << 2 ^ sign;
  const int zeros = __builtin_clzll(high);
  const Unsigned64 leading = high << zeros | low >> 1 >> (63 - zeros);
  constexpr Unsigned64 quarter_pi = 0xc90f'daa2'2168'c235;
  const T rest = static_cast<T>(multiply_high(leading, quarter_pi)) * two_to<T>(-63 - zeros);
  return {x < 0 ? -quarters : quarters, (x < 0) != (sign != 0) ? -rest : rest};
}

template <class T>
T far_sin(T x) {
  return sine_of(reduce_far(x));
}

template <class T>
T far_cos(T x) {
  return sine_of(reduce_far(x), 1);
}

/// `x` less whole turns, with an error that is small only beside 1.
template <class T>
T far_angle(T x) {
  const auto [quarters, rest] = reduce_far(x);
  return subtract_quarters(rest, T(1 - static_cast<int>((quarters + 1) & 3)));
}

template <class T>
T sin(T x) {
  return unless(is_far(x), sine_of(reduce_near(x)), [=] { return call_far_sin(x); });
}

template <class T>
T cos(T x) {
  return unless(is_far(x), sine_of(reduce_near(x), 1), [=] { return call_far_cos(x); });
}

template <class T>
T tangent_of(Angle<T> angle) {
  const T r = angle.rest;
  const bool is_odd = (angle.quarters & 1) != 0;
  if constexpr (is_float<T>) {
    const T square = r * r;
    const T tangent = mad(r, square * polynomial<tan_fit, 1>(square), r);
    return pick(is_odd, -reciprocal(tangent), tangent);
  } else {
    const T sine = odd_series<sin_fit>(r);
    const T cosine = polynomial<cos_fit>(r * r);
    // A quotient may lose the sign of a zero.
    return copysign(quotient(pick(is_odd, cosine, sine), pick(is_odd, sine, cosine)),
                    flip_sign(r, angle.quarters << sign_shift<T>));
  }
}

template <class T>
T tan(T x) {
  return unless(is_far(x), tangent_of(reduce_near(x)), [=] { return call_far_sin(x) / call_far_cos(x); });
}

/// The sine of `a` half turns and some quarter turns, for `a >= 0`. A zero is positive.
template <class T>
T sine_of_half_turns(T a, Word<T> more_quarters) {
  a = unless(!is_within(a, normalizer<T> / 16), a, [=] { return mad(nearest(a / 2), T(-2), a); });
  const T shifted = a + shifter<T> / 2;
  const T r = a - (shifted - shifter<T> / 2);
  const T square = r * r;
  const T sine = mad(r, term<sinpi_fit, 0, T>, r * square * polynomial<sinpi_fit, 1>(square));
  return rotate(bottom(shifted) + more_quarters, sine, polynomial<cospi_fit>(square)) + 0;
}

template <class T>
T sinpi(T x) {
  return flip_sign(sine_of_half_turns(fabs(x), 0), top(x));
}

template <class T>
T cospi(T x) {
  return sine_of_half_turns(fabs(x), 1);
}

/// asin(a) up to 1/2, and beyond that acos(a) / 2, which is asin(sqrt((1 - a) / 2)).
template <class T>
T reduced_asin(T a, bool is_large) {
  const T square = pick(is_large, mad(a, T(-0.5), T(0.5)), a * a);
  if (is_float<T> || any(is_large)) a = pick(is_large, root(square), a);
  return mad(a * square, polynomial<asin_fit, 1>(square), a);
}

/// `quarters * pi / 2 + factor * angle`, for an exact product.
template <class T>
T add_quarters(T quarters, T factor, T angle) {
  return mad(quarters, term<half_pi_parts, 1, T>, mad(factor, angle, quarters * term<half_pi_parts, 0, T>));
}

template <class T>
T asin(T x) {
  const bool is_large = !is_within(x, T(0.5));
  const T angle = reduced_asin(fabs(x), is_large);
  return copysign(pick(is_large, add_quarters(T(1), T(-2), angle), angle), x);
}

template <class T>
T acos(T x) {
  const bool is_large = !is_within(x, T(0.5));
  const T angle = copysign(reduced_asin(fabs(x), is_large), x);
  return add_quarters(pick(is_large, pick(has_sign(x), T(2), T(0)), T(1)), pick(is_large, T(2), T(-1)),
                      angle);
}

/// `quarters * pi / 2 + angle`, where the sum is at least pi / 4.
template <class T>
T turn(T quarters, T angle) {
  return mad(quarters, pi<T> / 2, angle);
}

template <class T>
T atan(T x) {
  const T a = fabs(x);
  const bool is_steep = !is_within(a, T(1));
  // The estimate of 1 / infinity is right, but refining it gives NaN.
  const T slope = pick(is_steep, reciprocal(in_halves<T> ? at_most(a, T(0x1p100)) : a), a);
  const T angle = odd_series<atan_fit>(slope);
  return copysign(pick(is_steep, turn(T(1), -angle), angle), x);
}

template <class T>
T atan2(T y, T x) {
  const bool is_steep = fabs(y) > fabs(x);
  const T less = fabs(pick(is_steep, x, y));
  const T more = fabs(pick(is_steep, y, x));
  constexpr T large = by_type<T>(0x1p80, 0x1p900);
  const T slope = unless(!is_between(more, 1 / large, large), rough_quotient(less, more),
                         [=] { return pick(less == more, pick(less == 0, T(0), T(1)), less / more); });
  // The angle is a number of quarter turns, plus or minus that of the slope.
  const T quarters = pick(is_steep, T(1), pick(has_sign(x), T(2), T(0)));
  const T angle = odd_series<atan_fit>(slope);
  return copysign(turn(quarters, pick(is_steep != has_sign(x), -angle, angle)), y);
}

}  // namespace
}  // namespace kiln::math
