// soft_float.cl as bitcode, for lowerings that emit no source text.

using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;

// The lowering supplies these two.
extern "C" [[gnu::const]] ulong kiln_clz(ulong);
extern "C" [[gnu::const]] ulong kiln_multiply_high(ulong, ulong);

static float kiln_bits_to_float(uint bits) { return __builtin_bit_cast(float, bits); }
static uint kiln_float_to_bits(float value) { return __builtin_bit_cast(uint, value); }

#include "soft_float.cl"

#define EXPORT_1(name, A) \
  extern "C" decltype(kiln_##name(A{})) linked_kiln_##name(A a) { return kiln_##name(a); }
#define EXPORT_2(name, B) \
  extern "C" decltype(kiln_##name(0UL, B{})) linked_kiln_##name(ulong a, B b) { return kiln_##name(a, b); }

// clang-format off
EXPORT_2(f64_add, ulong) EXPORT_2(f64_sub, ulong) EXPORT_2(f64_mul, ulong) EXPORT_2(f64_div, ulong)
EXPORT_2(f64_compare, ulong) EXPORT_2(f64_copysign, ulong) EXPORT_2(f64_fmin, ulong) EXPORT_2(f64_fmax, ulong)
EXPORT_2(f64_ldexp, uint)
EXPORT_1(f64_fabs, ulong) EXPORT_1(f64_sqrt, ulong) EXPORT_1(f64_trunc, ulong) EXPORT_1(f64_floor, ulong)
EXPORT_1(f64_ceil, ulong) EXPORT_1(f64_round, ulong) EXPORT_1(f64_rint, ulong)
EXPORT_1(f64_from_unsigned, ulong) EXPORT_1(f64_from_signed, ulong) EXPORT_1(f64_to_integer, ulong)
EXPORT_1(f64_to_f32, ulong) EXPORT_1(f64_to_f16, ulong) EXPORT_1(f64_to_bf16, ulong)
EXPORT_1(f32_to_f64, uint) EXPORT_1(f32_to_f16, uint) EXPORT_1(f32_to_bf16, uint)
EXPORT_1(f16_to_f32, ushort) EXPORT_1(bf16_to_f32, ushort)
extern "C" ulong linked_kiln_f64_fma(ulong a, ulong b, ulong c) { return kiln_f64_fma(a, b, c); }
// clang-format on
