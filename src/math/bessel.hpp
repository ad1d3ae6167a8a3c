// Bessel functions of whole orders. Those of orders 0 and 1 are polynomials on intervals that double in
// length, and waves from 8 on; the others follow by recurrence.
#pragma once

#include "math/exponential.hpp"
#include "math/logarithm.hpp"
#include "math/trigonometric.hpp"

namespace kiln::math {
namespace {

template <int order, const auto& for_0, const auto& for_1, class T>
T fit_of(T x) {
  if constexpr (order == 0) {
    return polynomial<for_0>(x);
  } else {
    return polynomial<for_1>(x);
  }
}

/// An even function of order 0, or an odd one of order 1.
template <int order, const auto& for_0, const auto& for_1, class T>
T series_of(T x) {
  return fit_of<order, for_0, for_1>(x * x) * (order == 0 ? 1 : x);
}

/// Y from 8 on, or J, which is a quarter turn ahead of it.
template <int order, class T>
T wave(T x, Word<T> quarters_ahead) {
  const T decay = reciprocal_root(x);
  const T inverse = decay * decay;
  const T shift = inverse * fit_of<order, phase0_fit, phase1_fit>(inverse * inverse);
  const T angle = unless(is_far(x), x, [=] { return call_far_angle(x); });
  // The phase is angle + shift - (order + 1/2) pi / 2.
  const T shifted = mad(angle + shift, two_over_pi<T>, T(-0.5)) + shifter<T>;
  const T rest = subtract_quarters(angle, shifted - shifter<T> + T(0.5)) + shift;
  const T modulus = decay * fit_of<order, modulus0_fit, modulus1_fit>(inverse * inverse);
  return pick(x == infinity<T>, T(0), modulus * sine_of<T>({bottom(shifted) - order, rest}, quarters_ahead));
}

template <int order, class T>
T bessel_j(T x) {
  const T a = fabs(x);
  const auto from_2 = [=] { return fit_of<order, j0_2_fit, j1_2_fit>(a - 3); };
  const auto from_4 = [=] { return fit_of<order, j0_4_fit, j1_4_fit>(a - 6); };
  const auto below_4 = [=] {
    return either(is_within(a, T(2)), [=] { return series_of<order, j0_0_fit, j1_0_fit>(a); }, from_2);
  };
  const T result = either(is_within(a, T(4)), below_4, [=] {
    return either(is_within(a, T(8)), from_4, [=] { return wave<order>(a, 1); });
  });
  return order == 0 ? result : flip_sign(result, top(x));
}

template <int order, class T>
T bessel_y(T x) {
  const auto from_0 = [=] {
    const T logarithmic = two_over_pi<T> * log(x) * series_of<order, j0_0_fit, j1_0_fit>(x);
    const T sum = logarithmic + series_of<order, y0_0_fit, y1_0_fit>(x);
    return order == 0 ? sum : pick(x == 0, -infinity<T>, sum - two_over_pi<T> / x);
  };
  const auto from_1 = [=] { return fit_of<order, y0_1_fit, y1_1_fit>(x - T(1.5)); };
  const auto from_2 = [=] { return fit_of<order, y0_2_fit, y1_2_fit>(x - 3); };
  const auto from_4 = [=] { return fit_of<order, y0_4_fit, y1_4_fit>(x - 6); };
  const auto beyond_4 = [=] { return either(x < 8, from_4, [=] { return wave<order>(x, 0); }); };
  return either(
      x < 2, [=] { return either(x < 1, from_0, from_1); }, [=] { return either(x < 4, from_2, beyond_4); });
}

template <int order, class T>
T bessel_i(T x) {
  return either(
      is_within(x, T(8)), [=] { return series_of<order, i0_0_fit, i1_0_fit>(x); },
      [=] {
        const T a = at_most(fabs(x), by_type<T>(95, 720));
        const T decay = reciprocal_root(a);
        const Scaled<T> power = scaled_exp(a);
        const T factor = decay * fit_of<order, i0_far_fit, i1_far_fit>(mad(decay, decay, T(-0.0625)));
        const T result = power.value * factor * two_to<T>(bottom(power.shifted) - 32) * T(0x1p32);
        return order == 0 ? result : copysign(result, x);
      });
}

/// Two neighbouring orders of J or Y.
template <class T>
struct Orders {
  T lower, higher;
  /// The order of `higher`.
  unsigned order = 1;
};

/// Raises the orders at `x` for as long as `goes_on` says.
template <class T, class GoesOn>
void raise(Orders<T>& at, T x, GoesOn goes_on) {
  const T step = 2 / x;
  for (bool active = goes_on(at); any(active); active = goes_on(at)) {
    const T next = mad(static_cast<T>(static_cast<int>(at.order)) * step, at.higher, -at.lower);
    at = {pick(active, at.higher, at.lower), pick(active, next, at.higher), at.order + (active ? 1 : 0)};
  }
}

inline unsigned magnitude_of(int n) { return pick<unsigned>(n < 0, -static_cast<unsigned>(n), n); }

/// J(last) / J(first) at `x`, for orders above `x`. Only going down is stable there, and the ratio of two
/// neighbours soon forgets where it started.
template <class T>
T ratio_of_orders(unsigned first, unsigned last, T x, bool is_needed) {
  T ratio = 0;
  const auto lower = [&](T order, bool active) {
    ratio = pick(active, quotient(x, mad(-x, ratio, 2 * order)), ratio);
  };
  T ahead = pick(is_needed, nearest(mad(root(x), by_type<T>(3, 5), by_type<T>(4, 7))), T(0));
  for (; any(ahead > 0); ahead -= 1) lower(static_cast<T>(last) + ahead, ahead > 0);
  T product = 1;
  for (unsigned order = pick(is_needed, last, first); any(order > first);) {
    const bool active = order > first;
    lower(static_cast<T>(order), active);
    product = pick(active, product * ratio, product);
    order -= active ? 1 : 0;
  }
  return product;
}

template <class T>
T jn(int n, T x) {
  const T a = fabs(x);
  const unsigned wanted = magnitude_of(n);
  const T of_order_0 = bessel_j<0>(a);
  const bool is_zero = (static_cast<T>(wanted) > mad(a, T(2), T(1100))) | (a == infinity<T>);
  Orders<T> at = {of_order_0, bessel_j<1>(a)};
  raise(at, a, [=](const Orders<T>& now) {
    return !is_zero & (now.order < wanted) & (static_cast<T>(now.order + 1) <= a);
  });
  const T ratio = ratio_of_orders(at.order, wanted, a, !is_zero & (at.order < wanted) & (a == a));
  const T result = pick(n == 0, of_order_0, pick(is_zero, T(0), at.higher * ratio));
  return pick(((n & 1) != 0) & ((n < 0) != has_sign(x)), -result, result);
}

template <class T>
T yn(int n, T x) {
  const unsigned wanted = magnitude_of(n);
  const T of_order_0 = bessel_y<0>(x);
  Orders<T> at = {of_order_0, bessel_y<1>(x)};
  raise(at, x, [=](const Orders<T>& now) {
    return (now.order < wanted) & (now.higher > -infinity<T>)&(x < infinity<T>);
  });
  return pick(n == 0, of_order_0, pick(((n & 1) != 0) & (n < 0), -at.higher, at.higher));
}

}  // namespace
}  // namespace kiln::math
