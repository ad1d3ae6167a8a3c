// Functions of one number that `<cmath>` lacks, for kernels and for the host.
//
// Integers are taken as doubles, and 16-bit floats are computed in float.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/kernel/half.hpp"

namespace kiln {
namespace detail {

template <class T>
concept MathArgument = std::integral<T> || (Floating<T> && sizeof(T) <= sizeof(double));

template <class T>
using MathResult = std::conditional_t<std::integral<T>, double, T>;

template <class T>
using MathOperand = std::conditional_t<sizeof(MathResult<T>) == sizeof(double), double, float>;

// The math library in libkiln has these. In a kernel, the plugin links their code instead.
#define KILN_DETAIL_MATH(name, ...)                                                \
  extern "C" [[gnu::const, gnu::visibility("default")]] float kiln_math_##name##f( \
      __VA_ARGS__ float) noexcept;                                                 \
  extern "C" [[gnu::const, gnu::visibility("default")]] double kiln_math_##name(   \
      __VA_ARGS__ double) noexcept;                                                \
  template <class T, class... Order>                                               \
  MathResult<T> call_##name(T x, Order... order) {                                 \
    if constexpr (std::same_as<MathOperand<T>, float>) {                           \
      return static_cast<T>(kiln_math_##name##f(order..., static_cast<float>(x))); \
    } else {                                                                       \
      return kiln_math_##name(order..., static_cast<double>(x));                   \
    }                                                                              \
  }

KILN_DETAIL_MATH(rsqrt, )
KILN_DETAIL_MATH(sin, )
KILN_DETAIL_MATH(cos, )
KILN_DETAIL_MATH(sinpi, )
KILN_DETAIL_MATH(cospi, )
KILN_DETAIL_MATH(erfinv, )
KILN_DETAIL_MATH(j0, )
KILN_DETAIL_MATH(j1, )
KILN_DETAIL_MATH(jn, int, )
KILN_DETAIL_MATH(y0, )
KILN_DETAIL_MATH(y1, )
KILN_DETAIL_MATH(yn, int, )
KILN_DETAIL_MATH(i0, )
KILN_DETAIL_MATH(i1, )

#undef KILN_DETAIL_MATH

}  // namespace detail

/// What `sincos` gives.
template <class T>
struct SinCos {
  /// The sine.
  T sin;
  /// The cosine.
  T cos;
};

/// `1 / sqrt(x)`, several times as fast, and within 2 units in the last place.
template <detail::MathArgument T>
detail::MathResult<T> rsqrt(T x) {
  return detail::call_rsqrt(x);
}

/// The sine and the cosine of an angle in radians. In a kernel they cost little more than one of them.
template <detail::MathArgument T>
SinCos<detail::MathResult<T>> sincos(T x) {
  return {detail::call_sin(x), detail::call_cos(x)};
}

/// `sin(pi * x)`, with no error from rounding pi.
template <detail::MathArgument T>
detail::MathResult<T> sinpi(T x) {
  return detail::call_sinpi(x);
}

/// `cos(pi * x)`, with no error from rounding pi.
template <detail::MathArgument T>
detail::MathResult<T> cospi(T x) {
  return detail::call_cospi(x);
}

/// The inverse of the error function: infinite at -1 and 1, and NaN beyond.
template <detail::MathArgument T>
detail::MathResult<T> erfinv(T x) {
  return detail::call_erfinv(x);
}

/// The Bessel function of the first kind, of order 0.
template <detail::MathArgument T>
detail::MathResult<T> j0(T x) {
  return detail::call_j0(x);
}

/// The Bessel function of the first kind, of order 1.
template <detail::MathArgument T>
detail::MathResult<T> j1(T x) {
  return detail::call_j1(x);
}

/// The Bessel function of the first kind, of any whole order. Its time grows with the order.
template <detail::MathArgument T>
detail::MathResult<T> jn(int order, T x) {
  return detail::call_jn(x, order);
}

/// The Bessel function of the second kind, of order 0: minus infinity at 0, and NaN below.
template <detail::MathArgument T>
detail::MathResult<T> y0(T x) {
  return detail::call_y0(x);
}

/// The Bessel function of the second kind, of order 1.
template <detail::MathArgument T>
detail::MathResult<T> y1(T x) {
  return detail::call_y1(x);
}

/// The Bessel function of the second kind, of any whole order. Its time grows with the order.
template <detail::MathArgument T>
detail::MathResult<T> yn(int order, T x) {
  return detail::call_yn(x, order);
}

/// The modified Bessel function of the first kind, of order 0.
template <detail::MathArgument T>
detail::MathResult<T> i0(T x) {
  return detail::call_i0(x);
}

/// The modified Bessel function of the first kind, of order 1.
template <detail::MathArgument T>
detail::MathResult<T> i1(T x) {
  return detail::call_i1(x);
}

}  // namespace kiln
