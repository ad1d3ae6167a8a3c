// What fast math makes of the functions on float, on a GPU: little more than its estimates.
#pragma once

#include "math/power.hpp"

namespace kiln::math {
namespace {

inline float quick_sin(float x) { return kiln_estimate_sinf(x); }
inline float quick_cos(float x) { return kiln_estimate_cosf(x); }
inline float quick_tan(float x) { return quotient(quick_sin(x), quick_cos(x)); }
inline float quick_exp2(float x) { return kiln_estimate_exp2f(x); }
inline float quick_exp(float x) { return quick_exp2(x * term<log2_e_parts, 0, float>); }
inline float quick_exp10(float x) { return quick_exp2(x * term<log2_10_parts, 0, float>); }
inline float quick_log2(float x) { return kiln_estimate_log2f(x); }
inline float quick_log(float x) { return quick_log2(x) * ln2<float>; }
inline float quick_log10(float x) { return quick_log2(x) * 0.30103F; }
inline float quick_rsqrt(float x) { return estimate_rsqrt(x); }

inline float quick_pow(float x, float y) {
  return pow_by(x, y, [=] {
    const float magnitude = quick_exp2(y * quick_log2(fabs(x)));
    return unless(has_sign(x) | (x == 1), magnitude, [=] { return signed_power(magnitude, x, y); });
  });
}

}  // namespace
}  // namespace kiln::math
