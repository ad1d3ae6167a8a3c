// IEEE 754 arithmetic on the bits of a double, rounding to nearest, and conversions between the formats.
// It is at once OpenCL C, MSL and C++. Blank lines separate the definitions.

#define kiln_sign_bit 0x8000000000000000ul

#define kiln_infinity 0x7ff0000000000000ul

#define kiln_nan 0x7ff8000000000000ul

#define kiln_one 0x3ff0000000000000ul

#define kiln_f64_fabs(a) ((a) & ~kiln_sign_bit)

#define kiln_f64_copysign(a, b) (kiln_f64_fabs(a) | ((b) & kiln_sign_bit))

#define kiln_is_nan(a) (kiln_f64_fabs(a) > kiln_infinity)

// Zero, infinite or NaN.
#define kiln_is_special(a) (kiln_f64_fabs(a) - 1 >= kiln_infinity - 1)

// The biased exponent of a finite number other than zero, as if subnormals were normalized.
static int kiln_exponent(ulong a) {
  int field = (int)(a >> 52) & 0x7ff;
  return field != 0 ? field : 12 - (int)kiln_clz(kiln_f64_fabs(a));
}

// Its significand, with the leading one in bit 52.
static ulong kiln_significand(ulong a) {
  ulong fraction = a & 0xffffffffffffful;
  return (a & kiln_infinity) != 0 ? fraction | 0x10000000000000ul : fraction << (kiln_clz(fraction) - 11);
}

// Shifts right, and sets the lowest bit if any that was lost was set.
static ulong kiln_shift_sticky(ulong x, int count) {
  return count > 63 ? (ulong)(x != 0) : (x >> count) | (ulong)(((x << 1) << (63 - count)) != 0);
}

// The bits of the positive float nearest to significand * 2^(exponent - bias - 62), for 0 < significand < 2^63.
static ulong kiln_round_bits(int exponent, ulong significand, int fraction_bits, int top_exponent) {
  int shift = (int)kiln_clz(significand) - 1;
  significand <<= shift;
  exponent -= shift;
  if (exponent >= top_exponent) return (ulong)top_exponent << fraction_bits;
  if (exponent < 1) {
    significand = kiln_shift_sticky(significand, 1 - exponent);
    exponent = 1;
  }
  int lost = 62 - fraction_bits;
  ulong rounded = (significand + (1ul << (lost - 1)) - 1 + ((significand >> lost) & 1)) >> lost;
  return ((ulong)(exponent - 1) << fraction_bits) + rounded;
}

static ulong kiln_pack(ulong sign, int exponent, ulong significand) {
  return (sign & kiln_sign_bit) | kiln_round_bits(exponent, significand, 52, 2047);
}

// The result when an operand is NaN or the operation is invalid.
static ulong kiln_pass_nan(ulong a, ulong b) {
  return (kiln_is_nan(a) ? a : kiln_is_nan(b) ? b : 0ul) | kiln_nan;
}

__attribute__((noinline)) static ulong kiln_f64_add(ulong a, ulong b) {
  bool swap = kiln_f64_fabs(a) < kiln_f64_fabs(b);
  ulong big = swap ? b : a, small = swap ? a : b;
  if (kiln_is_special(big) || kiln_is_special(small)) {
    if (kiln_f64_fabs(big) == 0) return a & b;
    return kiln_is_nan(big) || (a ^ b) == kiln_sign_bit ? kiln_pass_nan(a, b) : big;
  }
  int exponent = kiln_exponent(big);
  ulong x = kiln_significand(big) << 9;
  ulong y = kiln_shift_sticky(kiln_significand(small) << 9, exponent - kiln_exponent(small));
  ulong sum = ((a ^ b) & kiln_sign_bit) != 0 ? x - y : x + y;
  return sum == 0 ? 0 : kiln_pack(big, exponent + 1, sum);
}

static ulong kiln_f64_sub(ulong a, ulong b) { return kiln_f64_add(a, kiln_is_nan(b) ? b : b ^ kiln_sign_bit); }

__attribute__((noinline)) static ulong kiln_f64_mul(ulong a, ulong b) {
  if (kiln_is_special(a) || kiln_is_special(b)) {
    bool zero = kiln_f64_fabs(a) == 0 || kiln_f64_fabs(b) == 0;
    bool infinite = kiln_f64_fabs(a) == kiln_infinity || kiln_f64_fabs(b) == kiln_infinity;
    if (kiln_is_nan(a) || kiln_is_nan(b) || (zero && infinite)) return kiln_pass_nan(a, b);
    return kiln_f64_copysign(zero ? 0 : kiln_infinity, a ^ b);
  }
  ulong x = kiln_significand(a) << 10, y = kiln_significand(b) << 11;
  return kiln_pack(a ^ b, kiln_exponent(a) + kiln_exponent(b) - 1022, kiln_multiply_high(x, y) | (ulong)(x * y != 0));
}

__attribute__((noinline)) static ulong kiln_f64_div(ulong a, ulong b) {
  if (kiln_is_special(a) || kiln_is_special(b)) {
    if (kiln_is_nan(a) || kiln_is_nan(b) || kiln_f64_fabs(a ^ b) == 0) return kiln_pass_nan(a, b);
    return kiln_f64_copysign(kiln_f64_fabs(a) < kiln_f64_fabs(b) ? 0 : kiln_infinity, a ^ b);
  }
  // Two digits of 28 bits. Each is estimated from below, and leaves a remainder under twice the divisor.
  ulong rest = kiln_significand(a), divisor = kiln_significand(b), quotient = 0;
  ulong inverse = 0x7ffffffffffffffful / ((divisor >> 21) + 1);
  for (int step = 0; step < 2; ++step) {
    ulong digit = ((rest >> 22) * inverse) >> 34;
    rest = (rest << 28) - digit * divisor;
    quotient = (quotient << 28) + digit;
  }
  if (rest >= divisor) {
    rest -= divisor;
    ++quotient;
  }
  return kiln_pack(a ^ b, kiln_exponent(a) - kiln_exponent(b) + 1024, (quotient << 5) | (ulong)(rest != 0));
}

__attribute__((noinline)) static ulong kiln_f64_sqrt(ulong a) {
  if (kiln_f64_fabs(a) == 0 || a == kiln_infinity) return a;
  if (a > kiln_infinity) return kiln_pass_nan(a, a);
  int exponent = kiln_exponent(a) + 1023;
  ulong digits = kiln_significand(a) << (10 + (exponent & 1)), root = 0, rest = 0;
  for (int step = 0; step < 55; ++step) {
    rest = (rest << 2) | (digits >> 62);
    digits <<= 2;
    ulong trial = (root << 2) | 1;
    root = (root << 1) | (ulong)(rest >= trial);
    rest -= rest >= trial ? trial : 0;
  }
  return kiln_pack(0, exponent >> 1, (root << 8) | (ulong)(rest != 0));
}

typedef struct { ulong low, high; } kiln_u128;

// kiln_shift_wide is kiln_shift_sticky for two words.
static kiln_u128 kiln_shift_wide(kiln_u128 x, int count) {
  if (count >= 64) {
    x.low = kiln_shift_sticky(x.high, count - 64) | (ulong)(x.low != 0);
    x.high = 0;
  } else if (count > 0) {
    x.low = kiln_shift_sticky(x.low, count) | (x.high << (64 - count));
    x.high >>= count;
  }
  return x;
}

__attribute__((noinline)) static ulong kiln_f64_fma(ulong a, ulong b, ulong c) {
  if (kiln_is_special(a) || kiln_is_special(b)) return kiln_f64_add(kiln_f64_mul(a, b), c);
  if (kiln_is_special(c)) return kiln_f64_fabs(c) == 0 ? kiln_f64_mul(a, b) : kiln_f64_add(c, c);
  ulong x = kiln_significand(a) << 10, y = kiln_significand(b) << 10;
  kiln_u128 product = {x * y, kiln_multiply_high(x, y)}, addend = {0, kiln_significand(c) << 8};
  int lead = kiln_exponent(a) + kiln_exponent(b) - 1023 - kiln_exponent(c);
  product = kiln_shift_wide(product, -lead);
  addend = kiln_shift_wide(addend, lead);
  bool swap = product.high < addend.high || (product.high == addend.high && product.low < addend.low);
  kiln_u128 sum = swap ? addend : product, small = swap ? product : addend;
  if (((a ^ b ^ c) & kiln_sign_bit) != 0) {
    sum.high -= small.high + (ulong)(sum.low < small.low);
    sum.low -= small.low;
  } else {
    sum.low += small.low;
    sum.high += small.high + (ulong)(sum.low < small.low);
  }
  if ((sum.high | sum.low) == 0) return 0;
  int excess = sum.high != 0 ? 65 - (int)kiln_clz(sum.high) : (int)(sum.low >> 63);
  int exponent = kiln_exponent(c) + (lead > 0 ? lead : 0) + excess - 62;
  return kiln_pack(swap ? c : a ^ b, exponent, kiln_shift_wide(sum, excess).low);
}

// 1 if equal, 2 if greater, 4 if less, 8 if unordered.
static uint kiln_f64_compare(ulong a, ulong b) {
  if (kiln_is_nan(a) || kiln_is_nan(b)) return 8;
  long x = (long)(a >= kiln_sign_bit ? kiln_sign_bit - a : a), y = (long)(b >= kiln_sign_bit ? kiln_sign_bit - b : b);
  return x == y ? 1 : x > y ? 2 : 4;
}

static ulong kiln_f64_fmin(ulong a, ulong b) { return kiln_is_nan(a) || kiln_f64_compare(a, b) == 2 ? b : a; }

static ulong kiln_f64_fmax(ulong a, ulong b) { return kiln_is_nan(a) || kiln_f64_compare(a, b) == 4 ? b : a; }

static ulong kiln_f64_ldexp(ulong a, uint power) {
  if (kiln_is_special(a)) return kiln_f64_add(a, a);
  int n = (int)power;
  return kiln_pack(a, kiln_exponent(a) + (n < -4096 ? -4096 : n > 4096 ? 4096 : n), kiln_significand(a) << 10);
}

static ulong kiln_f64_trunc(ulong a) {
  int whole_bits = ((int)(a >> 52) & 0x7ff) - 1023;
  if (whole_bits >= 52) return kiln_is_nan(a) ? a | kiln_nan : a;
  return whole_bits < 0 ? a & kiln_sign_bit : a & ~(0xffffffffffffful >> whole_bits);
}

static ulong kiln_f64_floor(ulong a) {
  ulong whole = kiln_f64_trunc(a);
  return kiln_f64_compare(whole, a) == 2 ? kiln_f64_sub(whole, kiln_one) : whole;
}

static ulong kiln_f64_ceil(ulong a) { return kiln_f64_floor(a ^ kiln_sign_bit) ^ kiln_sign_bit; }

// Adds the number just below a half.
static ulong kiln_f64_round(ulong a) {
  return kiln_f64_trunc(kiln_f64_add(a, kiln_f64_copysign(0x3fdffffffffffffful, a)));
}

// From 2^52 up, every number is whole.
static ulong kiln_f64_rint(ulong a) {
  ulong shifter = 0x4330000000000000ul;
  if (kiln_f64_fabs(a) >= shifter) return kiln_f64_trunc(a);
  return kiln_f64_copysign(kiln_f64_sub(kiln_f64_add(kiln_f64_fabs(a), shifter), shifter), a);
}

static ulong kiln_f64_from_unsigned(ulong n) {
  int excess = (int)(n >> 63);
  return n == 0 ? 0 : kiln_pack(0, 1085 + excess, kiln_shift_sticky(n, excess));
}

static ulong kiln_f64_from_signed(ulong n) {
  return (n & kiln_sign_bit) | kiln_f64_from_unsigned(n >= kiln_sign_bit ? 0 - n : n);
}

// Right for both signed and unsigned results, if they are in range.
static ulong kiln_f64_to_integer(ulong a) {
  int whole_bits = ((int)(a >> 52) & 0x7ff) - 1023;
  ulong magnitude = whole_bits < 0 || whole_bits > 63 ? 0 : ((a << 11) | kiln_sign_bit) >> (63 - whole_bits);
  return a >= kiln_sign_bit ? 0 - magnitude : magnitude;
}

static uint kiln_narrow(ulong a, int exponent_bits, int fraction_bits) {
  uint sign = (uint)(a >> 63) << (exponent_bits + fraction_bits);
  int top = (1 << exponent_bits) - 1;
  if (kiln_is_special(a)) {
    ulong bits = (kiln_is_nan(a) ? a | kiln_nan : a) >> (52 - fraction_bits);
    return sign | ((uint)bits & ((1u << (exponent_bits + fraction_bits)) - 1));
  }
  return sign | (uint)kiln_round_bits(kiln_exponent(a) - 1023 + top / 2, kiln_significand(a) << 10, fraction_bits, top);
}

#define kiln_f64_to_f32(a) kiln_narrow(a, 8, 23)

#define kiln_f64_to_f16(a) ((ushort)kiln_narrow(a, 5, 10))

#define kiln_f64_to_bf16(a) ((ushort)kiln_narrow(a, 8, 7))

static ulong kiln_f32_to_f64(uint a) {
  ulong sign = (ulong)(a >> 31) << 63, magnitude = a & 0x7fffffffu;
  if (magnitude >= 0x7f800000u) return sign | (magnitude << 29) | (magnitude > 0x7f800000u ? kiln_nan : kiln_infinity);
  if (magnitude >= 0x800000u) return sign | ((magnitude << 29) + (896ul << 52));
  return magnitude == 0 ? sign : kiln_pack(sign, 936, magnitude);
}

static uint kiln_f16_to_f32(ushort a) {
  uint sign = (uint)(a >> 15) << 31, magnitude = a & 0x7fffu;
  if (magnitude < 0x400u) return sign | kiln_float_to_bits((float)magnitude * 5.9604644775390625e-8f);
  return sign | ((magnitude << 13) + (magnitude >= 0x7c00u ? 224u << 23 : 112u << 23));
}

// Adding a half rounds a small number to the spacing of the subnormals.
static ushort kiln_f32_to_f16(uint a) {
  uint magnitude = a & 0x7fffffffu;
  uint bits = (magnitude - (112u << 23) + 0xfffu + ((a >> 13) & 1)) >> 13;
  if (magnitude < 113u << 23) bits = kiln_float_to_bits(kiln_bits_to_float(magnitude) + 0.5f) - (126u << 23);
  if (magnitude >= 143u << 23) bits = magnitude > 0x7f800000u ? 0x7e00u | ((a >> 13) & 0x3ffu) : 0x7c00u;
  return (ushort)(((a >> 31) << 15) | bits);
}

#define kiln_bf16_to_f32(a) ((uint)(a) << 16)

static ushort kiln_f32_to_bf16(uint a) {
  return (ushort)(((a & 0x7fffffffu) > 0x7f800000u ? a | 0x400000u : a + 0x7fffu + ((a >> 16) & 1)) >> 16);
}
