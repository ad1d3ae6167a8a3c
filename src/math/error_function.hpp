// The error function, its complement and its inverse.
#pragma once

#include "math/exponential.hpp"
#include "math/logarithm.hpp"

namespace kiln::math {
namespace {

template <class T>
T erf(T x) {
  const T a = at_most(fabs(x), by_type<T>(4, 6));
  if constexpr (is_float<T>) {
    const T exponent = polynomial<log2_erfc_fit>(a);
    const T complement = has_estimates ? kiln_estimate_exp2f(exponent) : scaled_exp2(exponent).near();
    // NaN takes the polynomial, since scaling by a power of two would lose it.
    return copysign(pick(a >= 1, 1 - complement, mad(a, polynomial<erf_fit>(a * a), a)), x);
  } else {
    return copysign(near_expm1(reduced_expm1(a * polynomial<log_erfc_fit>(a))), x);
  }
}

template <class T>
T erfc(T x) {
  const T a = at_most(fabs(x), by_type<T>(10.125, 27.5));
  const T inverse = reciprocal(a + 3);
  const T square = a * a;
  Scaled<T> power = scaled_exp(-square, exact_mad(-a, a, square));
  power.value *= polynomial<erfc_fit>(mad(a, inverse, T(-0.375))) * inverse;
  // The power of two is in two factors, since the result may be subnormal.
  const T result = power.value * two_to<T>(bottom(power.shifted) + 100) * T(0x1p-100);
  return pick(is_within(a, T(0.25) / normalizer<T>), T(1), pick(has_sign(x), 2 - result, result));
}

/// After Giles, "Approximating the erfinv function", 2011.
template <class T>
T erfinv(T x) {
  const T rest = exact_mad(-x, x, T(1));
  T w = 0;
  if constexpr (is_estimated<T>) {
    w = -kiln_estimate_log2f(rest);
  } else {
    const auto [f, n] = split(rest);
    w = -mad(log1p_excess(f, f), term<log2_e_parts, 0, T>, n);
  }
  return x * unless(!is_within(w, T(8)), polynomial<erfinv_fit>(w - 4), [=] {
           const T s = root(w);
           T ratio = polynomial<erfinv_tail_fit>(s - T(3.75));
           if constexpr (!is_float<T>)
             ratio = unless(s > 4.795, ratio, [=] { return polynomial<erfinv_end_fit>(s - 6); });
           return pick(rest == 0, infinity<T>, ratio);
         });
}

}  // namespace
}  // namespace kiln::math
