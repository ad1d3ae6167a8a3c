// Logarithms and inverse hyperbolic functions. All take x apart as 2^n (1 + f), with a whole n and a small f.
#pragma once

#include "math/coefficients.hpp"

namespace kiln::math {
namespace {

/// `(1 + fraction) * 2^exponent`, where the first factor is between the roots of 1/2 and 2. If the number has
/// no finite logarithm, `exponent` is that logarithm, and so passes on to any sum.
template <class T>
struct Split {
  T fraction, exponent;
};

template <class T>
constexpr Word<T> root_half = top(T(0.70710678118654752));

/// The top word of `x`, moved so that its exponent steps at the root of 2.
template <class T>
Word<T> centered(T x) {
  return top(x) + (top(T(1)) - root_half<T>);
}

/// `origin` if `x` has a finite logarithm, and otherwise minus its logarithm.
template <class T>
T origin_unless_special(T x, T origin) {
  return pick(x > 0, pick(x < infinity<T>, origin, -x), pick(x == 0, infinity<T>, not_a_number<T>));
}

template <class T>
Split<T> split(T x) {
  T origin = exponent_origin<T>;
  if (const bool is_rare = !is_positive_normal(x); any(is_rare)) [[unlikely]] {
    x = pick(is_rare, x * normalizer<T>, x);
    origin = pick(is_rare, origin_unless_special(x, origin + digits<T>), origin);
  }
  const Word<T> word = centered(x);
  const T mantissa = with_top(x, (word & (top(least_normal<T>) - 1)) + root_half<T>);
  return {mantissa - 1, biased_exponent<T>(word) - origin};
}

/// `split` for the logarithms themselves. With an estimate it needs no branch, but an infinity's fraction is
/// infinite.
template <class T>
Split<T> split_for_log(T x) {
  if constexpr (is_estimated<T>) {
    const bool is_tiny = x < least_normal<T>;
    x = pick(is_tiny, x * normalizer<T>, x);
    const T shifted = kiln_estimate_log2f(x) + shifter<T>;
    return {add_to_exponent(x, -bottom(shifted)) - 1,
            shifted - pick(is_tiny, shifter<T> + digits<T>, shifter<T>)};
  } else {
    return split(x);
  }
}

/// log(1 + f) - f + addend.
template <class T>
T log1p_excess(T f, T addend) {
  if constexpr (is_float<T>) {
    static_assert(term<log1p_fit, log1p_fit.count<T> - 1, T> > 0, "an infinite fraction must keep its sign");
    return mad(f * f, polynomial<log1p_fit, 1>(f), addend);
  } else {
    // log(1 + f) is 2 atanh(s), and 2 s is f - s f.
    const T s = quotient(f, f + 2);
    const T square = s * s;
    return mad(s, mad(square, polynomial<atanh_fit, 1>(square), -f), addend);
  }
}

template <class T>
T natural_log(Split<T> x) {
  const auto [f, n] = x;
  // log(2) happens to be very near to a float.
  if constexpr (is_float<T>) return mad(n, ln2<T>, log1p_excess(f, f));
  return mad(n, term<ln2_parts, 0, T>, f + log1p_excess(f, n * term<ln2_parts, 1, T>));
}

/// `addend` plus log(1 + f) in another base. A float has a polynomial for it, and for a double `parts` add up
/// to the factor.
template <const auto& fit, const auto& parts, class T>
T log1p_in_base(T f, T addend) {
  if constexpr (is_float<T>) {
    static_assert(term<fit, fit.template count<T> - 1, T> > 0, "an infinite fraction must keep its sign");
    return mad(f, horner<fit, 0, 1>(f), addend);
  } else {
    constexpr T factor = term<parts, 0, T>;
    return exact_mad(f, factor, mad(log1p_excess(f, T(-0.0)), factor, mad(f, term<parts, 1, T>, addend)));
  }
}

template <class T>
T log(T x) {
  return natural_log(split_for_log(x));
}

template <class T>
T log2(T x) {
  const auto [f, n] = split_for_log(x);
  // The errors of a double's several roundings are least if `n` comes last.
  return log1p_in_base<log2_fit, log2_e_parts>(f, is_float<T> ? n : T(-0.0)) + (is_float<T> ? T(-0.0) : n);
}

template <class T>
T log10(T x) {
  const auto [f, n] = split_for_log(x);
  return mad(n, term<log10_2_parts, 0, T>,
             log1p_in_base<log10_fit, log10_e_parts>(f, n * term<log10_2_parts, 1, T>));
}

/// log(x) with a dozen more bits than `T` has, for a logarithm that will be multiplied and exponentiated. The
/// low part is up to 1/5000 of the high one.
template <class T>
Wide<T> wide_log(Split<T> x) {
  const auto [f, n] = x;
  // 2 atanh(s) = 2 s + 2/3 s^3 + ..., and the first two terms need their rounding errors.
  const T inverse = reciprocal(f + 2);
  const T s = f * inverse;
  const T s_low = exact_mad(-s, f, mad(T(-2), s, f)) * inverse;
  const T square = s * s;
  const T cube = square * s;
  constexpr T two_thirds = term<two_thirds_parts, 0, T>;
  const T twice = s + s;
  const T high = mad(cube, two_thirds, twice);
  T low = exact_mad(cube, two_thirds, twice - high);
  // A float is not raised so high that the rounding of its cube would matter much.
  if constexpr (!is_float<T>)
    low = mad(mad(exact_mad(s, s, -square), s, exact_mad(square, s, -cube)), two_thirds, low);
  low = mad(is_float<T> ? T(2) : mad(square, T(2), T(2)), s_low, low);
  low = mad(cube, mad(square, polynomial<atanh_tail_fit>(square), term<two_thirds_parts, 1, T>), low);

  constexpr T step = term<ln2_parts, 0, T>;
  const T sum = mad(n, step, high);
  low += mad(n, term<ln2_parts, 1, T>, mad(n, step, -sum) + high);
  return {sum, low};
}

/// `split(1 + x)`, for a positive sum below 2^(bias - 1). The rounded sum gives only the exponent, and the
/// fraction comes from `x` itself.
template <class T>
Split<T> split_sum(T x, T origin) {
  const Word<T> word = centered(x + 1);
  const T scale = from_top<T>(2 * top(T(1)) - (word & top(infinity<T>)));
  return {mad(x, scale, scale - 1), biased_exponent<T>(word) - origin};
}

template <class T>
T log1p(T x) {
  T origin = exponent_origin<T>;
  T ordinary = x;
  const T sum = x + 1;
  if (const bool is_rare = !is_between(sum, least_normal<T>, T(0.5) / least_normal<T>); any(is_rare))
      [[unlikely]] {
    origin = pick(is_rare, origin_unless_special(sum, origin - 8), origin);
    ordinary = pick(is_rare, pick(is_positive_normal(sum), x / 256, T(0)), x);
  }
  return copysign(natural_log(split_sum(ordinary, origin)), x);
}

/// log(1 + excess), or log(2 x) where `x` is not from `least` up to a size at which those are the same.
template <class T>
T log_of_root_sum(T x, T least, T excess) {
  T origin = exponent_origin<T>;
  if (const bool is_rare = !is_between(x, least, T(0x1p30)); any(is_rare)) [[unlikely]] {
    const T checked = pick(x < least, not_a_number<T>, x);
    origin = pick(is_rare, origin_unless_special(checked, origin - 9), origin);
    excess = pick(is_rare, pick(checked < infinity<T>, x / 256 - 1, T(0)), excess);
  }
  return natural_log(split_sum(excess, origin));
}

template <class T>
T asinh(T x) {
  const T a = fabs(x);
  const T square = a * a;
  return copysign(log_of_root_sum(a, T(0), a + quotient(square, 1 + root(square + 1))), x);
}

template <class T>
T acosh(T x) {
  const T excess = x - 1;
  return log_of_root_sum(x, T(1), excess + root(mad(excess, x, excess)));
}

template <class T>
T atanh(T x) {
  const T a = fabs(x);
  const T ratio = quotient(a + a, 1 - a);
  const T half = unless(!is_within(a, T(1)), natural_log(split_sum(ratio, exponent_origin<T>)) / 2,
                        [=] { return pick(a == 1, infinity<T>, not_a_number<T>); });
  return copysign(half, x);
}

}  // namespace
}  // namespace kiln::math
