// Exponentials and hyperbolic functions. All take e^x apart as 2^n e^r, with a whole n and a small r.
#pragma once

#include "math/coefficients.hpp"

namespace kiln::math {
namespace {

/// `value * 2^n`, where `shifted` is `n + shifter`.
template <class T>
struct Scaled {
  T value, shifted;

  /// For a normal result.
  T near() const { return add_to_exponent(value, bottom(shifted)); }

  /// For an `n` up to 1.4 times the greatest exponent. Only the second of two factors rounds.
  T far() const {
    constexpr int half_range = (bias<T> + 1) / 2;
    const T part = pick(shifted < shifter<T>, T(-half_range), T(half_range));
    return value * two_to<T>(bottom(shifted - part)) * two_to<T>(bottom(shifter<T> + part));
  }
};

/// Up to here `Scaled::near` serves for e^x, and `Scaled::far` up to 1.4 times this.
template <class T>
constexpr T near_exponent = by_type<T>(86, 704);

/// The value of a power that has been computed for an exponent `x` that may lie anywhere.
template <class T>
T finish_far(Scaled<T> power, T x, T near_limit) {
  return pick(fabs(x) > near_limit * T(1.4), pick(x < 0, T(0), infinity<T>), power.far());
}

template <class T>
T finish(Scaled<T> power, T x, T near_limit) {
  return unless(!is_within(x, near_limit), power.near(), [&] { return finish_far(power, x, near_limit); });
}

/// `x - n * step`, where `parts` add up to the step.
template <const auto& parts, class T>
T subtract_steps(T x, T shifted) {
  const T n = shifted - shifter<T>;
  return mad(n, -term<parts, 1, T>, mad(n, -term<parts, 0, T>, x));
}

template <class T>
T count_doublings(T x) {
  return mad(x, term<log2_e_parts, 0, T>, shifter<T>);
}

/// e^(x + low), within one unit in the last place.
template <class T>
Scaled<T> precise_exp(T x, T low = T(-0.0)) {
  const T shifted = count_doublings(x);
  return {polynomial<exp_fit>(subtract_steps<ln2_parts>(x, shifted) + low), shifted};
}

/// The same where `low` may be up to 1/5000 of `x`.
template <class T>
Scaled<T> precise_exp(Wide<T> x) {
  if constexpr (is_float<T>) {
    return precise_exp(x.high, x.low);
  } else {
    const T shifted = count_doublings(x.high);
    return {polynomial<wider_exp_fit>(subtract_steps<ln2_parts>(x.high, shifted) + x.low), shifted};
  }
}

/// `x * factor - n`, where `parts` add up to the factor.
template <const auto& parts>
float excess_over(float x, float shifted) {
  return mad(x, term<parts, 1, float>, mad(x, term<parts, 0, float>, shifter<float> - shifted));
}

/// e^(x + low), within two units.
template <class T>
Scaled<T> scaled_exp(T x, T low = T(-0.0)) {
  if constexpr (is_estimated<T>) {
    const T shifted = count_doublings(x);
    return {kiln_estimate_exp2f(mad(low, term<log2_e_parts, 0, T>, excess_over<log2_e_parts>(x, shifted))),
            shifted};
  } else {
    return precise_exp(x, low);
  }
}

/// 2^(x * factor) without a branch: `n` stops at the normal exponents, and the estimate takes the rest.
template <const auto& parts>
float estimate_power(float x) {
  const float share = kiln_estimate_saturatef(mad(x, term<parts, 0, float> / 253, 126.0F / 253));
  const float shifted = mad(share, 253.0F, shifter<float> - 126);
  return kiln_estimate_exp2f(excess_over<parts>(x, shifted)) * two_to<float>(bottom(shifted));
}

template <class T>
T exp(T x) {
  if constexpr (is_estimated<T>) {
    return estimate_power<log2_e_parts>(x);
  } else {
    return finish(precise_exp(x), x, near_exponent<T>);
  }
}

template <class T>
Scaled<T> scaled_exp2(T x) {
  const T shifted = x + shifter<T>;
  return {polynomial<exp2_fit>(x - (shifted - shifter<T>)), shifted};
}

template <class T>
T exp2(T x) {
  if constexpr (is_estimated<T>) {
    const bool is_tiny = x < -126;
    const T power = kiln_estimate_exp2f(pick(is_tiny, x + 24, x));
    return pick(is_tiny, power * 0x1p-24F, power);
  } else {
    return finish(scaled_exp2(x), x, T(bias<T> - 3));
  }
}

template <class T>
T exp10(T x) {
  if constexpr (is_estimated<T>) {
    return estimate_power<log2_10_parts>(x);
  } else {
    const T shifted = mad(x, term<log2_10_parts, 0, T>, shifter<T>);
    return finish({polynomial<exp10_fit>(subtract_steps<log10_2_parts>(x, shifted)), shifted}, x,
                  by_type<T>(37, 306));
  }
}

/// e^r - 1, and n.
template <class T>
Scaled<T> reduced_expm1(T x) {
  const T shifted = count_doublings(x);
  const T r = subtract_steps<ln2_parts>(x, shifted);
  return {mad(r * r, polynomial<expm1_fit, 1>(r), r), shifted};
}

template <class T>
T near_expm1(Scaled<T> reduced) {
  const T scale = two_to<T>(bottom(reduced.shifted));
  return mad(scale, reduced.value, scale - 1);
}

template <class T>
T expm1(T x) {
  const Scaled<T> reduced = reduced_expm1(x);
  return unless(!is_within(x, near_exponent<T>), copysign(near_expm1(reduced), x),
                [&] { return finish_far<T>({reduced.value + 1, reduced.shifted}, x, near_exponent<T>) - 1; });
}

/// e^a / 2 + sign * e^-a / 2, by way of e^a / 4, which is finite wherever the result is.
template <class T>
T combine_exponentials(T a, T sign) {
  const Scaled<T> power = scaled_exp(at_most(a, by_type<T>(89.5, 710.5)));
  const T quarter = power.value * two_to<T>(bottom(power.shifted) - 2);
  return mad(quarter, T(2), sign / 8 * reciprocal(quarter));
}

template <class T>
T cosh(T x) {
  return combine_exponentials(fabs(x), T(1));
}

template <class T>
T sinh(T x) {
  const T a = fabs(x);
  const auto small = [=] { return odd_series<sinh_fit>(a); };
  const auto large = [=] { return combine_exponentials(a, T(-1)); };
  return copysign(is_float<T> ? pick(a < 1, small(), large()) : either(is_within(a, T(1)), small, large), x);
}

template <class T>
T tanh(T x) {
  const T a = fabs(x);
  if constexpr (is_estimated<T>) {
    const T power = kiln_estimate_exp2f(a * (2 * term<log2_e_parts, 0, T>));
    return pick(a < 0.6F, odd_series<tanh_fit>(x), copysign(mad(reciprocal(power + 1), -2.0F, 1.0F), x));
  } else {
    const T excess = near_expm1(reduced_expm1(2 * at_most(a, T(20))));
    return copysign(quotient(excess, excess + 2), x);
  }
}

}  // namespace
}  // namespace kiln::math
