// Where libclc 22 falls short on GPUs: it flushes some subnormal floats, drops the sign of some zeros, and
// gets tgamma from exp(lgamma). tests/conformance/math_test.cpp finds each of these.

extern "C" {
[[gnu::const]] double kiln_libclc_sin(double), kiln_libclc_tan(double), kiln_libclc_asin(double),
    kiln_libclc_atan(double), kiln_libclc_erf(double), kiln_libclc_sinh(double), kiln_libclc_cosh(double),
    kiln_libclc_erfc(double), kiln_libclc_log(double), kiln_libclc_expm1(double), kiln_libclc_lgamma(double),
    kiln_libclc_pow(double, double), kiln_libclc_fmod(double, double), kiln_libclc_remainder(double, double);
[[gnu::const]] float kiln_libclc_lgammaf(float), kiln_libclc_erfcf(float), kiln_libclc_sinhf(float),
    kiln_libclc_coshf(float);
}

namespace {

template <class T>
T clamp(T x, T limit) {
  return x > limit ? limit : x < -limit ? -limit : x;
}

float power_of_two(float /*type*/, int exponent) { return __builtin_bit_cast(float, (exponent + 127) << 23); }
double power_of_two(double /*type*/, int exponent) {
  return __builtin_bit_cast(double, (exponent + 1023L) << 52);
}

/// Three factors reach any exponent. Scaling down, the first two stop short of the subnormals if they can, so
/// that the result is rounded once.
template <int max_exponent, int digits, class T>
T scale(T x, int exponent) {
  constexpr int step_down = 1 - max_exponent + digits;
  for (int factor = 0; factor < 2; ++factor) {
    const int step = exponent > max_exponent ? max_exponent : exponent < 1 - max_exponent ? step_down : 0;
    x *= power_of_two(x, step);
    exponent -= step;
  }
  return x * power_of_two(x, exponent > max_exponent       ? max_exponent
                             : exponent < 1 - max_exponent ? 1 - max_exponent
                                                           : exponent);
}

/// e^rest * 2^whole, for a `rest` of at most ln(2) / 2 in size.
float exponential(float whole, float rest) {
  float sum = 0.00139261817F;
  constexpr float coefficients[] = {0.008363178F, 0.0416665561F, 0.166665763F, 0.5F, 1, 1};
  for (const float coefficient : coefficients) {
    sum = __builtin_fmaf(sum, rest, coefficient);
  }
  const int exponent = static_cast<int>(__builtin_fmaxf(whole, -200));
  return sum * power_of_two(sum, exponent >> 1) * power_of_two(sum, exponent - (exponent >> 1));
}

/// 1 / gamma(1 + r) on [-1/2, 1/2], from a Chebyshev fit that is good to 1e-18.
double reciprocal_gamma(double r) {
  static constexpr double coefficients[] = {0x1.5ec1275340197p-28,
                                            0x1.5372033fab1cbp-28,
                                            -0x1.b9af0d0892934p-23,
                                            0x1.3045d6e44720dp-20,
                                            -0x1.4faca92f845e7p-20,
                                            -0x1.51cef9e68440bp-16,
                                            0x1.0c8a78a9e1af1p-13,
                                            -0x1.c364fccf31d2ap-13,
                                            -0x1.317112cdf1782p-10,
                                            0x1.d919c527225ddp-8,
                                            -0x1.3b4af284842acp-7,
                                            -0x1.59af103c33358p-5,
                                            0x1.5512320b43fbfp-3,
                                            -0x1.5815e8fa27070p-5,
                                            -0x1.4fcf4026afa2ep-1,
                                            0x1.2788cfc6fb619p-1,
                                            1};
  double sum = 0;
  for (const double coefficient : coefficients) {
    sum = __builtin_fma(sum, r, coefficient);
  }
  return sum;
}

/// scale * first * (first + 1) * ... * last, with each product's rounding error carried along.
double rising_product(double first, double last, double scale) {
  double product = scale;
  double error = 0;
  for (double factor = first; factor <= last; factor += 1) {
    const double next = product * factor;
    error = __builtin_fma(error, factor, __builtin_fma(product, factor, -next));
    product = next;
  }
  return product + error;
}

/// Steps to the nearest point of [1/2, 3/2]. Every factor on the way is exact, since it is smaller than `x`.
double gamma(double x) {
  const double whole = __builtin_rint(x);
  const double rest = x - whole;
  if (x == 0) {
    return 1 / x;
  }
  if (!(x < 172)) {
    return x * __builtin_inf();
  }
  if (x < 0 && (rest == 0 || __builtin_isinf(x))) {
    return __builtin_nan("");
  }
  if (x < -190) {
    return (static_cast<long>(__builtin_floor(x)) & 1) != 0 ? -0.0 : 0.0;
  }
  // A product of many factors would overflow before the result does.
  const double shrink = __builtin_fabs(x) > 100 ? 0x1p-200 : 1;
  if (whole >= 1) {
    return rising_product(rest + 1, x - 1, shrink) / reciprocal_gamma(rest) / shrink;
  }
  return 1 / reciprocal_gamma(rest) / rising_product(x, rest, shrink) * shrink;
}

}  // namespace

extern "C" {

float kiln_math_ldexpf(float x, int exponent) { return scale<127, 24>(x, exponent); }
double kiln_math_ldexp(double x, int exponent) { return scale<1023, 53>(x, exponent); }

float kiln_math_expf(float x) {
  x = clamp(x, 120.0F);
  const float whole = __builtin_rintf(x * 0x1.715476p0F);
  return exponential(whole, __builtin_fmaf(whole, 0x1.05c61p-29F, __builtin_fmaf(whole, -0x1.62e43p-1F, x)));
}

float kiln_math_exp2f(float x) {
  x = clamp(x, 170.0F);
  return exponential(__builtin_rintf(x), (x - __builtin_rintf(x)) * 0x1.62e43p-1F);
}

double kiln_math_tgamma(double x) { return gamma(x); }
float kiln_math_tgammaf(float x) { return static_cast<float>(gamma(x)); }

// Near zero, gamma is 1 / x.
double kiln_math_lgamma(double x) {
  if (__builtin_fabs(x) < 0x1p-60) {
    return -kiln_libclc_log(__builtin_fabs(x));
  }
  return __builtin_isinf(x) ? __builtin_inf() : kiln_libclc_lgamma(x);
}

float kiln_math_lgammaf(float x) {
  return x < 0x1p-20F ? static_cast<float>(kiln_math_lgamma(x)) : kiln_libclc_lgammaf(x);
}

float kiln_math_erfcf(float x) {
  return x > 9 ? static_cast<float>(kiln_libclc_erfc(x)) : kiln_libclc_erfcf(x);
}

// Beyond 2^64 the result is 0, 1 or infinite, and libclc's intermediate products overflow.
double kiln_math_pow(double x, double y) {
  return kiln_libclc_pow(x, __builtin_isinf(y) ? y : clamp(y, 0x1p64));
}

float kiln_math_remainderf(float x, float y) { return static_cast<float>(kiln_libclc_remainder(x, y)); }
float kiln_math_fmodf(float x, float y) { return static_cast<float>(kiln_libclc_fmod(x, y)); }

// libclc indexes a table with the argument converted to an int, which is undefined if that does not fit.
double kiln_math_sinh(double x) { return __builtin_isnan(x) ? x : kiln_libclc_sinh(clamp(x, 1000.0)); }
double kiln_math_cosh(double x) { return __builtin_isnan(x) ? x : kiln_libclc_cosh(clamp(x, 1000.0)); }
float kiln_math_sinhf(float x) { return __builtin_isnan(x) ? x : kiln_libclc_sinhf(clamp(x, 1000.0F)); }
float kiln_math_coshf(float x) { return __builtin_isnan(x) ? x : kiln_libclc_coshf(clamp(x, 1000.0F)); }

double kiln_math_sin(double x) { return x == 0 ? x : kiln_libclc_sin(x); }
double kiln_math_tan(double x) { return x == 0 ? x : kiln_libclc_tan(x); }
double kiln_math_asin(double x) { return x == 0 ? x : kiln_libclc_asin(x); }
double kiln_math_atan(double x) { return x == 0 ? x : kiln_libclc_atan(x); }
double kiln_math_erf(double x) { return x == 0 ? x : kiln_libclc_erf(x); }
double kiln_math_expm1(double x) { return x == 0 ? x : kiln_libclc_expm1(x); }

}  // extern "C"
