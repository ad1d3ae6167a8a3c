// The functions whose results are exact or rounded once: remainders, exponents and neighbours.
#pragma once

#include "math/arithmetic.hpp"
#include "math/rare.hpp"

namespace kiln::math {
namespace {

template <class T>
T ldexp(T x, int n) {
  constexpr int least = 1 - bias<T>;
  return unless((n < least) | (n > bias<T>), x * two_to<T>(n), [=]() mutable {
    // Three factors reach any exponent. Going down, the first two stop short of the subnormals if they can,
    // so that the result is rounded once.
    const auto take = [&](int step_down) {
      const int step = pick(n > bias<T>, bias<T>, pick(n < least, step_down, 0));
      x *= two_to<T>(step);
      n -= step;
    };
    take(least + digits<T>);
    take(least + digits<T>);
    return x * two_to<T>(pick(n > bias<T>, bias<T>, pick(n < least, least, n)));
  });
}

/// The exponent of a finite `a > 0`.
template <class T>
int exponent_of(T a) {
  const bool is_tiny = a < least_normal<T>;
  const Word<T> word = top(pick(is_tiny, a * normalizer<T>, a));
  return static_cast<int>(word >> exponent_shift<T>) - pick(is_tiny, bias<T> + digits<T>, bias<T>);
}

/// Zero and NaN give the least `int`.
template <class T>
int ilogb(T x) {
  const T a = fabs(x);
  return pick(a > 0, pick(a < infinity<T>, exponent_of(a), __INT_MAX__), -__INT_MAX__ - 1);
}

template <class T>
T logb(T x) {
  const T a = fabs(x);
  const bool is_tiny = a < least_normal<T>;
  const T origin = pick(is_tiny, exponent_origin<T> + digits<T>, exponent_origin<T>);
  const T exponent = biased_exponent<T>(top(pick(is_tiny, a * normalizer<T>, a))) - origin;
  return pick(a == 0, -infinity<T>, pick(a < infinity<T>, exponent, a));
}

template <class T>
T nextafter(T x, T y) {
  const Bits<T> moved = bits_of(x) + pick((x < y) != has_sign(x), Bits<T>{1}, ~Bits<T>{0});
  const Bits<T> least = (bits_of(y) & bits_of(T(-0.0))) | 1;
  const T next = __builtin_bit_cast(T, pick(x == 0, least, moved));
  return pick((x < y) | (x > y), next, pick(x == y, y, x + y));
}

/// The bits of a quotient that `near_fmod` can take.
template <class T>
constexpr int quotient_bits = digits<T> - 5;

/// The remainder of `a / b`, for `a >= 0` and a `b > 0` far from the ends of the range. The estimated
/// quotient is right or one too large, and either way what is left is exact.
template <class T>
T near_fmod(T a, T b, T estimate) {
  const T left = exact_mad(-(estimate - T(0.25) + shifter<T> - shifter<T>), b, a);
  return pick(left < 0, left + b, left);
}

/// Long division, many bits at a time, for `a >= 0` and `b >= 0`.
template <class T>
T far_fmod(T a, T b) {
  if (!(a < infinity<T> && b > 0)) return not_a_number<T>;
  if (a < b) return a;
  const int last = exponent_of(b);
  int place = exponent_of(a);
  T left = ldexp(a, -place);
  const T divisor = ldexp(b, -last);
  const T inverse = reciprocal(divisor);
  do {
    const int step = place - last < quotient_bits<T> ? place - last : quotient_bits<T> - 1;
    left *= two_to<T>(step);
    left = near_fmod(left, divisor, left * inverse);
    place -= step;
  } while (place > last);
  return ldexp(left, last);
}

template <class T>
T fmod_of_magnitudes(T a, T b) {
  constexpr T large = by_type<T>(0x1p100, 0x1p900);
  const T estimate = rough_quotient(a, b);
  const bool is_near = is_between(b, 1 / large, large) & is_within(estimate, T(1ULL << quotient_bits<T>));
  return unless(!is_near, near_fmod(a, b, estimate), [=] { return call_far_fmod(a, b); });
}

template <class T>
T fmod(T x, T y) {
  return copysign(fmod_of_magnitudes(fabs(x), fabs(y)), x);
}

template <class T>
T remainder(T x, T y) {
  // Taking away an even multiple keeps the quotient's last bit, which decides a tie.
  const T b = fabs(y);
  const T left = fmod_of_magnitudes(fabs(x), b + b);
  const T less = left - b;
  return flip_sign(pick(left + left > b, pick(less + less >= b, less - b, less), left), top(x));
}

}  // namespace
}  // namespace kiln::math
