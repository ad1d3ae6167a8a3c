// The real parts of complex logarithms, products and quotients, with the infinities of C's Annex G. The
// imaginary part of a product or quotient is the real part that `b - ai` gives in place of `a + bi`.
#pragma once

#include "math/exact.hpp"
#include "math/logarithm.hpp"

namespace kiln::math {
namespace {

template <class T>
bool has_infinity(T re, T im) {
  return (fabs(re) == infinity<T>) | (fabs(im) == infinity<T>);
}

/// 1 for an infinity and 0 for anything else, keeping the sign.
template <class T>
T direction(T x) {
  return copysign(pick(fabs(x) == infinity<T>, T(1), T(0)), x);
}

/// Of log(a + bi).
template <class T>
T real_log(T a, T b) {
  const bool is_steep = fabs(b) > fabs(a);
  const T more = fabs(pick(is_steep, b, a));
  const T less = pick(is_steep, a, b);
  const T norm = mad(more, more, less * less);
  const auto [fraction, exponent] = split_for_log(norm);
  // Near the unit circle the logarithm of the rounded norm would keep no digits.
  const T twice =
      natural_log<T>({pick(exponent == 0, mad(more - 1, more + 1, less * less), fraction), exponent});
  return unless(!is_between(norm, by_type<T>(0x1p-90, 0x1p-900), infinity<T>), twice / 2, [=] {
    const T shift = copysign(by_type<T>(100, 600), 1 - norm);
    const T scale = two_to<T>(bottom(shift + shifter<T>));
    const auto [f, n] = split(mad(more * scale, more * scale, (less * scale) * (less * scale)));
    return pick(has_infinity(a, b), infinity<T>, natural_log<T>({f, n - 2 * shift}) / 2);
  });
}

/// Of (a + bi) (c + di). An infinity times a nonzero number is an infinity.
template <class T>
T real_product(T a, T b, T c, T d) {
  const T plain = a * c - b * d;
  return unless(plain != plain, plain, [=] {
    const T other = a * d + b * c;
    const bool left = has_infinity(a, b);
    const bool right = has_infinity(c, d);
    const bool is_infinite = left | right | has_infinity(a * c, b * d) | has_infinity(a * d, b * c);
    const auto tamed = [](bool in_infinity, T x) { return pick(in_infinity | (x != x), direction(x), x); };
    const T sign = tamed(left, a) * tamed(right, c) - tamed(left, b) * tamed(right, d);
    return pick(is_infinite & (other != other), infinity<T> * sign, plain);
  });
}

/// Scales both operands by powers of two, so that no product overflows.
template <class T>
T far_real_quotient(T a, T b, T c, T d) {
  if (c == 0 && d == 0) return copysign(infinity<T>, c) * a;
  if (has_infinity(a, b) != has_infinity(c, d)) {
    return has_infinity(a, b) ? infinity<T> * (direction(a) * c + direction(b) * d)
                              : 0 * (a * direction(c) + b * direction(d));
  }
  const auto exponent = [](T re, T im) { return exponent_of(pick(fabs(re) > fabs(im), fabs(re), fabs(im))); };
  const int above = exponent(a, b);
  const int below = exponent(c, d);
  c = ldexp(c, -below);
  d = ldexp(d, -below);
  return ldexp((ldexp(a, -above) * c + ldexp(b, -above) * d) / (c * c + d * d), above - below);
}

/// Of (a + bi) / (c + di).
template <class T>
T real_quotient(T a, T b, T c, T d) {
  constexpr T large = by_type<T>(0x1p60, 0x1p500);
  const T norm = c * c + d * d;
  const T size = fabs(a) + fabs(b);
  const bool is_near =
      is_between(norm, 1 / large, large) & (is_between(size, 1 / large, large) | (size == 0));
  return unless(!is_near, (a * c + b * d) / norm, [=] { return call_far_real_quotient(a, b, c, d); });
}

}  // namespace
}  // namespace kiln::math
