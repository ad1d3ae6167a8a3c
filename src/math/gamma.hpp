// The gamma function and its logarithm.
#pragma once

#include "math/exponential.hpp"
#include "math/logarithm.hpp"
#include "math/trigonometric.hpp"

namespace kiln::math {
namespace {

/// Steps to the nearest point of [1/2, 3/2]. Every factor on the way is exact, since none is larger than `x`.
template <class T>
T gamma_by_steps(T x) {
  const T whole = x + shifter<T> - shifter<T>;
  const T rest = x - whole;
  const bool is_above = whole > 0;
  // (1 + rest) (2 + rest) ... (x - 1) above that interval, and x (x + 1) ... rest below it.
  T product = pick(is_above, T(1), x);
  T factor = pick(is_above, rest, x) + 1;
  const T end = pick(is_above, x, rest + T(0.5));
  for (; any(factor < end); factor += 1) product = pick(factor < end, product * factor, product);
  const T inverse = polynomial<gamma_fit>(rest);
  return either(
      is_above, [=] { return quotient(product, inverse); },
      [=] { return pick((rest == 0) & (x != 0), not_a_number<T>, 1 / (product * inverse)); });
}

/// Stirling's formula, and for a negative `x` Euler's reflection.
template <class T>
T gamma_by_stirling(T x) {
  const T a = at_most(fabs(x), by_type<T>(45, 200));
  const auto [high, low] = wide_log(split(a));
  const T multiple = a - T(0.5);
  const T product = multiple * high;
  const T exponent = product - a;
  const T error = mad(multiple, low, exact_mad(multiple, high, -product)) + (product - exponent - a);
  Scaled<T> power = precise_exp(Wide<T>{flip_sign(exponent, top(x)), flip_sign(error, top(x))});
  const T series = polynomial<stirling_fit>(reciprocal(a));
  power.value *= either(
      x > 0, [=] { return series; },
      [=] {
        const T sine = sinpi(x);
        return pick(sine == 0, not_a_number<T>, quotient(pi<T>, a * sine * series));
      });
  return power.far();
}

template <class T>
T tgamma(T x) {
  // Stepping gives each factorial exactly that the type can hold.
  const bool steps = is_float<T> ? is_within(x, pick(x + shifter<T> - shifter<T> == x, T(14.5), T(4.5)))
                                 : is_within(x, T(23.5));
  return either(
      steps, [=] { return gamma_by_steps(pick(steps, x, T(1))); }, [=] { return gamma_by_stirling(x); });
}

template <class T>
T lgamma_of_positive(T a) {
  // The zeros at 1 and 2 are factors, so that the results near them have all their digits.
  const auto near_one = [=] { return mad(a - 1, polynomial<lgamma_1_fit>(a - 1), T(0)); };
  const auto near_two = [=] { return (a - 2) * polynomial<lgamma_2_fit>(a - 2); };
  const auto by_logarithm = [=] {
    const bool is_small = a < 1;
    const T logarithm =
        log(either(is_small, [=] { return a * polynomial<lgamma_0_fit>(a); }, [=] { return a; }));
    return either(
        is_small, [=] { return -logarithm; },
        [=] {
          const T inverse = reciprocal(at_most(a, T(0x1p60)));
          constexpr T constant = T(0.41893853320467274);  // (log(2 pi) - 1) / 2
          return mad(a - T(0.5), logarithm - 1,
                     mad(inverse, polynomial<lgamma_far_fit>(inverse * inverse), constant));
        });
  };
  return either((a >= T(0.7)) & (a < 3), [=] { return either(a < T(1.5), near_one, near_two); },
                by_logarithm);
}

template <class T>
T lgamma(T x) {
  const T a = fabs(x);
  const T of_magnitude = lgamma_of_positive(a);
  // Nearer to zero, gamma is 1 / x.
  return unless(x < T(-0x1p-60), of_magnitude, [=] {
    const T sine = fabs(sinpi(a));
    return pick(sine > 0, -log(a * sine * (1 / pi<T>)) - of_magnitude, infinity<T>);
  });
}

}  // namespace
}  // namespace kiln::math
