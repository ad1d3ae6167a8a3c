// The functions of C's <complex.h> that std::complex calls, and the compiler's own for products and
// quotients. Finite arguments give results within a few units in the last place of the result's magnitude.
#pragma once

#include "real.hpp"

namespace {

template <class T>
struct Complex {
  T re, im;
};

/// 1 for an infinity and 0 for anything else, keeping the sign.
template <class T>
T direction(T x) {
  return copysign(is_inf(x) ? T(1) : T(0), x);
}

template <class T>
T zero_if_nan(T x) {
  return is_nan(x) ? copysign(T(0), x) : x;
}

/// As in C's Annex G, an infinity times a nonzero number is an infinity.
template <class T>
Complex<T> multiply(T a, T b, T c, T d) {
  const Complex<T> plain = {(a * c) - (b * d), (a * d) + (b * c)};
  const bool left = is_inf(a) || is_inf(b);
  const bool right = is_inf(c) || is_inf(d);
  const bool overflowed = is_inf(a * c) || is_inf(b * d) || is_inf(a * d) || is_inf(b * c);
  if (!is_nan(plain.re) || !is_nan(plain.im) || !(left || right || overflowed)) {
    return plain;
  }
  const Complex<T> z =
      left ? Complex<T>{direction(a), direction(b)} : Complex<T>{zero_if_nan(a), zero_if_nan(b)};
  const Complex<T> w =
      right ? Complex<T>{direction(c), direction(d)} : Complex<T>{zero_if_nan(c), zero_if_nan(d)};
  return {infinity<T> * ((z.re * w.re) - (z.im * w.im)), infinity<T> * ((z.re * w.im) + (z.im * w.re))};
}

/// Scales both operands by powers of two, so that no product overflows.
template <class T>
Complex<T> divide(T a, T b, T c, T d) {
  const bool left_infinite = is_inf(a) || is_inf(b);
  const bool right_infinite = is_inf(c) || is_inf(d);
  if (c == 0 && d == 0) {
    return {copysign(infinity<T>, c) * a, copysign(infinity<T>, c) * b};
  }
  if (left_infinite != right_infinite) {
    const T size = left_infinite ? infinity<T> : T(0);
    const Complex<T> z = left_infinite ? Complex<T>{direction(a), direction(b)} : Complex<T>{a, b};
    const Complex<T> w = right_infinite ? Complex<T>{direction(c), direction(d)} : Complex<T>{c, d};
    return {size * ((z.re * w.re) + (z.im * w.im)), size * ((z.im * w.re) - (z.re * w.im))};
  }
  const int top = exponent_of(fmax(fabs(a), fabs(b)));
  const int bottom = exponent_of(fmax(fabs(c), fabs(d)));
  const Complex<T> z = {scale(a, -top), scale(b, -top)};
  const Complex<T> w = {scale(c, -bottom), scale(d, -bottom)};
  const T norm = (w.re * w.re) + (w.im * w.im);
  return {scale(((z.re * w.re) + (z.im * w.im)) / norm, top - bottom),
          scale(((z.im * w.re) - (z.re * w.im)) / norm, top - bottom)};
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

/// `factor * exp(x)`, which may be finite although `exp(x)` is not.
template <class T>
T times_exp(T factor, T x) {
  const T root = exp(x / 2);
  return factor == 0 ? factor : factor * root * root;
}

template <class T>
Complex<T> cexp(Complex<T> z) {
  if (z.re > large_exponent<T>) {
    return {times_exp(cos(z.im), z.re), times_exp(sin(z.im), z.re)};
  }
  const T size = exp(z.re);
  return {size * cos(z.im), z.im == 0 ? z.im : size * sin(z.im)};
}

template <class T>
Complex<T> clog(Complex<T> z) {
  const T large = fmax(fabs(z.re), fabs(z.im));
  const T small = fmin(fabs(z.re), fabs(z.im));
  // Near the unit circle the logarithm of a rounded magnitude would keep no digits.
  if (large > T(0.5) && large < 2 && !is_nan(z.re + z.im)) {
    return {log1p(((large - 1) * (large + 1)) + (small * small)) / 2, atan2(z.im, z.re)};
  }
  // The magnitude itself may overflow, or be subnormal.
  const int exponent = large > large_part<T> || large < 1 / large_part<T> ? exponent_of(large) : 0;
  const T magnitude = hypot(scale(z.re, -exponent), scale(z.im, -exponent));
  return {log(magnitude) + (T(exponent) * T(0.6931471805599453)), atan2(z.im, z.re)};
}

template <class T>
Complex<T> csqrt(Complex<T> z) {
  if (is_inf(z.im)) {
    return {infinity<T>, z.im};
  }
  if (z.re == 0 && z.im == 0) {
    return {0, z.im};
  }
  const int half = exponent_of(fmax(fabs(z.re), fabs(z.im))) / 2;
  const T re = scale(z.re, -2 * half);
  const T root = scale(sqrt((fabs(re) + hypot(re, scale(z.im, -2 * half))) / 2), half);
  const T other = fabs(z.im) / root / 2;
  return z.re >= 0 ? Complex<T>{root, copysign(other, z.im)} : Complex<T>{other, copysign(root, z.im)};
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

template <class T>
Complex<T> csinh(Complex<T> z) {
  if (fabs(z.re) > large_exponent<T>) {
    return {times_exp(copysign(T(0.5), z.re) * cos(z.im), fabs(z.re)), times_exp(sin(z.im) / 2, fabs(z.re))};
  }
  return {sinh(z.re) * cos(z.im), z.im == 0 ? z.im : cosh(z.re) * sin(z.im)};
}

template <class T>
Complex<T> ccosh(Complex<T> z) {
  if (fabs(z.re) > large_exponent<T>) {
    return {times_exp(cos(z.im) / 2, fabs(z.re)), times_exp(copysign(T(0.5), z.re) * sin(z.im), fabs(z.re))};
  }
  return {cosh(z.re) * cos(z.im), z.im == 0 ? z.im * copysign(T(1), z.re) : sinh(z.re) * sin(z.im)};
}

template <class T>
Complex<T> ctanh(Complex<T> z) {
  const T sine = sin(z.im);
  const T cosine = cos(z.im);
  if (fabs(z.re) > 20) {
    return {copysign(T(1), z.re), 4 * sine * cosine * exp(-2 * fabs(z.re))};
  }
  const T hyperbolic = sinh(z.re);
  const T norm = (hyperbolic * hyperbolic) + (cosine * cosine);
  return {hyperbolic * cosh(z.re) / norm, sine * cosine / norm};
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
  return {fabs(angle.im), copysign(angle.re, z.im)};
}

template <class T>
Complex<T> catanh(Complex<T> z) {
  if (is_large(z)) {
    return {divide(T(1), T(0), z.re, z.im).re, copysign(T(1.5707963267948966), z.im)};
  }
  const T re = fabs(z.re);
  const T distance = hypot(1 - re, z.im);
  const T logarithm =
      distance < 1 / large_part<T> ? 2 * (log(T(2)) - log(distance)) : log1p(4 * (re / distance) / distance);
  return {copysign(logarithm / 4, z.re), atan2(2 * z.im, ((1 - re) * (1 + re)) - (z.im * z.im)) / 2};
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
