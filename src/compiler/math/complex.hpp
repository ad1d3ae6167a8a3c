// The functions of C's <complex.h> that std::complex calls, and the compiler's own for products and
// quotients. Finite arguments give results within a few units in the last place of the result's magnitude.
//
// The common ones choose their operands instead of branching, since a vector loop would compute both sides.
#pragma once

#include "real.hpp"

namespace {

template <class T>
struct Complex {
  T re, im;
};

template <class T>
Complex<T> multiply(T a, T b, T c, T d) {
  return {real_product(a, b, c, d), real_product(b, -a, c, d)};
}

template <class T>
Complex<T> divide(T a, T b, T c, T d) {
  return {real_quotient(a, b, c, d), real_quotient(b, -a, c, d)};
}

template <class T>
Complex<T> times_i(Complex<T> z) {
  return {-z.im, z.re};
}

template <class T>
Complex<T> over_i(Complex<T> z) {
  return {z.im, -z.re};
}

/// Past this, `exp(x)` is near to overflowing, and `sinh(x)` and `cosh(x)` are both half of it.
template <class T>
constexpr T large_exponent = sizeof(T) == 4 ? 80 : 700;

/// Past this, sums and products of the parts of an argument may overflow.
template <class T>
constexpr T large_part = sizeof(T) == 4 ? 0x1p60 : 0x1p500;

// These functions are smooth on the axes, where `fabs` and `copysign` have kinks. So that derivatives are
// right there too, the kinks get the slopes of one side.

template <class T>
T magnitude(T x, bool is_positive) {
  return with_slope(fabs(x), x, is_positive ? T(1) : T(-1));
}

template <class T>
T magnitude(T x) {
  return with_slope(fabs(x), x, copysign(T(1), x));
}

/// Requires a `size` that is not negative.
template <class T>
T with_sign(T size, T sign) {
  return with_slope(copysign(size, sign), size, copysign(T(1), sign));
}

/// `factor * first * second`, which is finite if it can be, and zero if `factor` is.
template <class T>
T product(T factor, T first, T second) {
  const T result = factor * first * second;
  return factor == 0 ? with_slope(factor * copysign(T(1), first), factor, first * second) : result;
}

template <class T>
Complex<T> cexp(Complex<T> z) {
  const bool in_halves = z.re > large_exponent<T>;
  const T size = exp(z.re * (in_halves ? T(0.5) : 1));
  const T more = in_halves ? size : 1;
  return {cos(z.im) * size * more, product(sin(z.im), size, more)};
}

template <class T>
Complex<T> clog(Complex<T> z) {
  return {real_log(z.re, z.im), atan2(z.im, z.re)};
}

template <class T>
Complex<T> csqrt(Complex<T> z) {
  // The sum under the root may overflow, or be subnormal.
  const T size = fabs(z.re) + fabs(z.im);
  const T factor = size > large_part<T> ? T(0.25) : size < 1 / large_part<T> ? T(0x1p30) : 1;
  const T inverse = size > large_part<T> ? 4 : size < 1 / large_part<T> ? T(0x1p-30) : 1;
  const T re = z.re * (factor * factor);
  const T root = sqrt((magnitude(re, z.re >= 0) + hypot(re, z.im * (factor * factor))) / 2) * inverse;
  const T other = size == 0 ? 0 : magnitude(z.im) / (root + root);
  const Complex<T> result = {z.re >= 0 ? root : other, with_sign(z.re >= 0 ? other : root, z.im)};
  return is_inf(z.im) ? Complex<T>{infinity<T>, z.im} : result;
}

template <class T>
Complex<T> cpow(Complex<T> z, Complex<T> w) {
  if (w.re == 0 && w.im == 0) {
    return {1, 0};
  }
  if (z.re == 0 && z.im == 0 && w.re > 0) {
    return {0, 0};
  }
  const Complex<T> logarithm = clog(z);
  return cexp(multiply(w.re, w.im, logarithm.re, logarithm.im));
}

/// The hyperbolic sine and cosine of a number, each divided by `more` if they would come near to overflowing.
template <class T>
struct Hyperbolic {
  explicit Hyperbolic(T x) {
    const bool in_halves = fabs(x) > large_exponent<T>;
    sine = sinh(x * (in_halves ? T(0.5) : 1));
    cosine = cosh(x * (in_halves ? T(0.5) : 1));
    more = in_halves ? 2 * cosine : 1;
  }

  T sine, cosine, more;
};

template <class T>
Complex<T> csinh(Complex<T> z) {
  const Hyperbolic<T> h(z.re);
  return {cos(z.im) * h.sine * h.more, product(sin(z.im), h.cosine, h.more)};
}

template <class T>
Complex<T> ccosh(Complex<T> z) {
  const Hyperbolic<T> h(z.re);
  return {cos(z.im) * h.cosine * h.more, product(sin(z.im), h.sine, h.more)};
}

template <class T>
Complex<T> ctanh(Complex<T> z) {
  const T sine = sin(z.im);
  const T cosine = cos(z.im);
  const T hyperbolic = sinh(z.re);
  const T norm = (hyperbolic * hyperbolic) + (cosine * cosine);
  const T re = hyperbolic * cosh(z.re) / norm;
  return {fabs(z.re) > 20 ? copysign(T(1), z.re) : re, sine * cosine / norm};
}

// The inverse functions follow Kahan's formulas, which put the branch cuts where C has them.

template <class T>
bool is_large(Complex<T> z) {
  return fmax(fabs(z.re), fabs(z.im)) > large_part<T>;
}

/// The magnitude of the imaginary part of `asin(z)` and `acos(z)`, for a large `z`.
template <class T>
T log_of_twice(Complex<T> z) {
  return clog(z).re + T(0.6931471805599453);
}

template <class T>
Complex<T> casin(Complex<T> z) {
  if (is_large(z)) {
    return {atan2(z.re, fabs(z.im)), copysign(log_of_twice(z), z.im)};
  }
  const Complex<T> below = csqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> above = csqrt(Complex<T>{1 + z.re, z.im});
  return {atan2(z.re, (below.re * above.re) - (below.im * above.im)),
          asinh((below.re * above.im) - (below.im * above.re))};
}

template <class T>
Complex<T> cacos(Complex<T> z) {
  if (is_large(z)) {
    return {atan2(fabs(z.im), z.re), -copysign(log_of_twice(z), z.im)};
  }
  const Complex<T> below = csqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> above = csqrt(Complex<T>{1 + z.re, z.im});
  return {2 * atan2(below.re, above.re), asinh((above.re * below.im) - (above.im * below.re))};
}

template <class T>
Complex<T> cacosh(Complex<T> z) {
  const Complex<T> angle = cacos(z);
  return {magnitude(angle.im), with_sign(angle.re, z.im)};
}

template <class T>
Complex<T> catanh(Complex<T> z) {
  if (is_large(z)) {
    return {real_quotient(T(1), T(0), z.re, z.im), copysign(T(1.5707963267948966), z.im)};
  }
  const T re = magnitude(z.re);
  const T distance = hypot(1 - re, z.im);
  const T logarithm =
      distance < 1 / large_part<T> ? 2 * (log(T(2)) - log(distance)) : log1p(4 * (re / distance) / distance);
  return {with_sign(logarithm / 4, z.re), atan2(2 * z.im, ((1 - re) * (1 + re)) - (z.im * z.im)) / 2};
}

template <class T>
Complex<T> cproj(Complex<T> z) {
  return is_inf(z.re) || is_inf(z.im) ? Complex<T>{infinity<T>, copysign(T(0), z.im)} : z;
}

// clang-format off
template <class T> Complex<T> csin(Complex<T> z) { return over_i(csinh(times_i(z))); }
template <class T> Complex<T> ccos(Complex<T> z) { return ccosh(times_i(z)); }
template <class T> Complex<T> ctan(Complex<T> z) { return over_i(ctanh(times_i(z))); }
template <class T> Complex<T> casinh(Complex<T> z) { return times_i(casin(over_i(z))); }
template <class T> Complex<T> catan(Complex<T> z) { return over_i(catanh(times_i(z))); }

Complex<float> split(_Complex float z) { return {__real__ z, __imag__ z}; }
Complex<double> split(_Complex double z) { return {__real__ z, __imag__ z}; }
_Complex float join(Complex<float> z) { return __builtin_complex(z.re, z.im); }
_Complex double join(Complex<double> z) { return __builtin_complex(z.re, z.im); }
// clang-format on

}  // namespace

#define EXPORT_UNARY(name, T, suffix) \
  extern "C" _Complex T name##suffix(_Complex T z) { return join(name(split(z))); }

#define EXPORT_ALL(T, suffix, mode)                                                                         \
  EXPORT_UNARY(cexp, T, suffix)                                                                             \
  EXPORT_UNARY(clog, T, suffix)                                                                             \
  EXPORT_UNARY(csqrt, T, suffix)                                                                            \
  EXPORT_UNARY(cproj, T, suffix)                                                                            \
  EXPORT_UNARY(csin, T, suffix)                                                                             \
  EXPORT_UNARY(ccos, T, suffix)                                                                             \
  EXPORT_UNARY(ctan, T, suffix)                                                                             \
  EXPORT_UNARY(csinh, T, suffix)                                                                            \
  EXPORT_UNARY(ccosh, T, suffix)                                                                            \
  EXPORT_UNARY(ctanh, T, suffix)                                                                            \
  EXPORT_UNARY(casin, T, suffix)                                                                            \
  EXPORT_UNARY(cacos, T, suffix)                                                                            \
  EXPORT_UNARY(catan, T, suffix)                                                                            \
  EXPORT_UNARY(casinh, T, suffix)                                                                           \
  EXPORT_UNARY(cacosh, T, suffix)                                                                           \
  EXPORT_UNARY(catanh, T, suffix)                                                                           \
  extern "C" T cabs##suffix(_Complex T z) { return hypot(__real__ z, __imag__ z); }                         \
  extern "C" T carg##suffix(_Complex T z) { return atan2(__imag__ z, __real__ z); }                         \
  extern "C" _Complex T cpow##suffix(_Complex T z, _Complex T w) { return join(cpow(split(z), split(w))); } \
  extern "C" _Complex T __mul##mode##3(T a, T b, T c, T d) { return join(multiply(a, b, c, d)); }           \
  extern "C" _Complex T __div##mode##3(T a, T b, T c, T d) { return join(divide(a, b, c, d)); }

EXPORT_ALL(float, f, sc)
EXPORT_ALL(double, , dc)
