// Calls the functions of the math library, in float or with -DDOUBLE, for tests of the code that they become.
#pragma once

#ifdef DOUBLE
using Real = double;
#define SYMBOL(name) kiln_math_##name
#else
using Real = float;
#define SYMBOL(name) kiln_math_##name##f
#endif

// Those without loops or calls, and the others.
// clang-format off
#define STRAIGHT(ONE, TWO)                                                                                      \
  ONE(exp) ONE(exp2) ONE(exp10) ONE(expm1) ONE(sinh) ONE(cosh) ONE(tanh) ONE(log) ONE(log2) ONE(log10) ONE(log1p) \
  ONE(asinh) ONE(acosh) ONE(atanh) ONE(rsqrt) ONE(cbrt) ONE(sinpi) ONE(cospi) ONE(asin) ONE(acos) ONE(atan)     \
  ONE(erf) ONE(erfc) ONE(erfinv) ONE(lgamma) ONE(i0) ONE(i1) ONE(logb) TWO(pow) TWO(hypot) TWO(atan2) TWO(nextafter)
#define WINDING(ONE, TWO) ONE(sin) ONE(cos) ONE(tan) ONE(tgamma) TWO(fmod) TWO(remainder)
// clang-format on

#define DECLARE_ONE(name) extern "C" Real SYMBOL(name)(Real) noexcept;
#define DECLARE_TWO(name) extern "C" Real SYMBOL(name)(Real, Real) noexcept;
STRAIGHT(DECLARE_ONE, DECLARE_TWO)
WINDING(DECLARE_ONE, DECLARE_TWO)
extern "C" Real SYMBOL(jn)(int, Real) noexcept, SYMBOL(yn)(int, Real) noexcept;

#define ADD_ONE(name) +SYMBOL(name)(x)
#define ADD_TWO(name) +SYMBOL(name)(x, y)

inline Real straight_functions(Real x, Real y) { return STRAIGHT(ADD_ONE, ADD_TWO); }

/// `jn` and `yn` hold the functions of orders 0 and 1.
inline Real winding_functions(Real x, Real y) {
  return SYMBOL(jn)(int(y), x) + SYMBOL(yn)(int(y), x) WINDING(ADD_ONE, ADD_TWO);
}
