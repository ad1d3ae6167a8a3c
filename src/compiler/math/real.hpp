// <cmath> for float and double under one name each, without the host's headers.
#pragma once

namespace {

#define OVERLOAD_1(name)                                                         \
  [[maybe_unused]] inline float name(float x) { return __builtin_##name##f(x); } \
  [[maybe_unused]] inline double name(double x) { return __builtin_##name(x); }
#define OVERLOAD_2(name)                                                                     \
  [[maybe_unused]] inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
  [[maybe_unused]] inline double name(double x, double y) { return __builtin_##name(x, y); }

// The parts of src/math/complex.hpp.
#define OVERLOAD_PARTS(T, suffix)                                                                           \
  extern "C" [[gnu::const]] T kiln_math_real_log##suffix(T, T), kiln_math_real_product##suffix(T, T, T, T), \
      kiln_math_real_quotient##suffix(T, T, T, T);                                                          \
  inline T real_log(T a, T b) { return kiln_math_real_log##suffix(a, b); }                                  \
  inline T real_product(T a, T b, T c, T d) { return kiln_math_real_product##suffix(a, b, c, d); }          \
  inline T real_quotient(T a, T b, T c, T d) { return kiln_math_real_quotient##suffix(a, b, c, d); }

// `y`, whose derivative is `slope` times that of `x`: see kiln/detail/abi/derivative_marks.hpp.
#define OVERLOAD_SLOPE(T, suffix)                                                     \
  extern "C" [[gnu::const]] T kiln_constant##suffix(T), kiln_attach##suffix(T, T, T); \
  inline T with_slope(T y, T x, T slope) { return kiln_attach##suffix(kiln_constant##suffix(y), x, slope); }

// clang-format off
OVERLOAD_SLOPE(float, f) OVERLOAD_SLOPE(double, )
OVERLOAD_1(asinh) OVERLOAD_1(cos) OVERLOAD_1(cosh) OVERLOAD_1(exp) OVERLOAD_1(fabs) OVERLOAD_1(log)
OVERLOAD_1(log1p) OVERLOAD_1(rint) OVERLOAD_1(round) OVERLOAD_1(sin) OVERLOAD_1(sinh) OVERLOAD_1(sqrt)
OVERLOAD_1(trunc)
OVERLOAD_2(atan2) OVERLOAD_2(copysign) OVERLOAD_2(fmax) OVERLOAD_2(fmin) OVERLOAD_2(fmod) OVERLOAD_2(hypot)
OVERLOAD_2(remainder)
OVERLOAD_PARTS(float, f) OVERLOAD_PARTS(double, )

template <class T> constexpr T infinity = __builtin_inff();
template <class T> bool is_inf(T x) { return __builtin_isinf(x); }
template <class T> bool is_nan(T x) { return __builtin_isnan(x); }
// clang-format on

[[maybe_unused]] inline float scale(float x, int exponent) { return __builtin_ldexpf(x, exponent); }
[[maybe_unused]] inline double scale(double x, int exponent) { return __builtin_ldexp(x, exponent); }

/// The exponent that `frexp` gives: 0 for a zero, an infinity or a NaN.
[[maybe_unused]] inline int exponent_of(float x) {
  return x != 0 && __builtin_isfinite(x) ? __builtin_ilogbf(x) + 1 : 0;
}
[[maybe_unused]] inline int exponent_of(double x) {
  return x != 0 && __builtin_isfinite(x) ? __builtin_ilogb(x) + 1 : 0;
}

}  // namespace
