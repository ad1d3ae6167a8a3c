// Gives the math library's functions their symbols. It is compiled into libkiln for the host and for `check`,
// and to the bitcode that the compiler links into kernels, once for each form of form.hpp.
#include "math/rare.hpp"

// Each symbol is one function that holds all of its code. GCC sees to that with `flatten`.
#ifdef __clang__
#pragma clang attribute push([[gnu::always_inline]], apply_to = function)
#endif
#include "math/bessel.hpp"
#include "math/complex.hpp"
#include "math/error_function.hpp"
#include "math/exact.hpp"
#include "math/gamma.hpp"
#include "math/power.hpp"
#include "math/trigonometric.hpp"
#ifdef KILN_MATH_ESTIMATES
#include "math/quick.hpp"
#endif
#ifdef __clang__
#pragma clang attribute pop
#endif

#define EXPORT extern "C" [[gnu::flatten, gnu::visibility("default")]]
#define EXPORT_FOR(T, symbol, function, count) \
  EXPORT T symbol PARAMETERS_##count(T) noexcept { return function ARGUMENTS_##count; }
#define EXPORT_AS(name, function, count) \
  EXPORT_FOR(float, SYMBOL(name##f), function, count) EXPORT_FOR(double, SYMBOL(name), function, count)
#define EXPORT_1(name) EXPORT_AS(name, name, 1)
#define EXPORT_2(name) EXPORT_AS(name, name, 2)
#define EXPORT_4(name) EXPORT_AS(name, name, 4)
#define EXPORT_WITH_INTEGERS(T, suffix)                                       \
  EXPORT T SYMBOL(ldexp##suffix)(T x, int n) noexcept { return ldexp(x, n); } \
  EXPORT int SYMBOL(ilogb##suffix)(T x) noexcept { return ilogb(x); }         \
  EXPORT T SYMBOL(jn##suffix)(int n, T x) noexcept { return jn(n, x); }       \
  EXPORT T SYMBOL(yn##suffix)(int n, T x) noexcept { return yn(n, x); }
#define EXPORT_QUICK(name, count) EXPORT_FOR(float, SYMBOL(quick_##name##f), quick_##name, count)

namespace kiln::math {

// clang-format off
EXPORT_1(exp) EXPORT_1(exp2) EXPORT_1(exp10) EXPORT_1(expm1) EXPORT_1(sinh) EXPORT_1(cosh) EXPORT_1(tanh)
EXPORT_1(log) EXPORT_1(log2) EXPORT_1(log10) EXPORT_1(log1p) EXPORT_1(asinh) EXPORT_1(acosh) EXPORT_1(atanh)
EXPORT_2(pow) EXPORT_1(rsqrt) EXPORT_1(cbrt) EXPORT_2(hypot)
EXPORT_1(sin) EXPORT_1(cos) EXPORT_1(tan) EXPORT_1(sinpi) EXPORT_1(cospi)
EXPORT_1(asin) EXPORT_1(acos) EXPORT_1(atan) EXPORT_2(atan2)
EXPORT_1(erf) EXPORT_1(erfc) EXPORT_1(erfinv) EXPORT_1(tgamma) EXPORT_1(lgamma)
EXPORT_AS(j0, bessel_j<0>, 1) EXPORT_AS(y0, bessel_y<0>, 1) EXPORT_AS(i0, bessel_i<0>, 1)
EXPORT_AS(j1, bessel_j<1>, 1) EXPORT_AS(y1, bessel_y<1>, 1) EXPORT_AS(i1, bessel_i<1>, 1)
EXPORT_2(fmod) EXPORT_2(remainder) EXPORT_2(nextafter) EXPORT_1(logb)
EXPORT_2(real_log) EXPORT_4(real_product) EXPORT_4(real_quotient)
EXPORT_WITH_INTEGERS(float, f) EXPORT_WITH_INTEGERS(double, )
EXPORT_1(far_sin) EXPORT_1(far_cos) EXPORT_1(far_angle) EXPORT_2(far_fmod) EXPORT_4(far_real_quotient)

#ifdef KILN_MATH_ESTIMATES
EXPORT_QUICK(sin, 1) EXPORT_QUICK(cos, 1) EXPORT_QUICK(tan, 1) EXPORT_QUICK(rsqrt, 1) EXPORT_QUICK(pow, 2)
EXPORT_QUICK(exp, 1) EXPORT_QUICK(exp2, 1) EXPORT_QUICK(exp10, 1)
EXPORT_QUICK(log, 1) EXPORT_QUICK(log2, 1) EXPORT_QUICK(log10, 1)
#endif
// clang-format on

}  // namespace kiln::math
