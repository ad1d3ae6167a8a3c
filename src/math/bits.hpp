// The formats of float and double, and work on their bits. The library uses no header of the host's.
#pragma once

#include "math/form.hpp"

namespace kiln::math {
namespace {

using Unsigned64 = unsigned long long;

template <class T>
constexpr bool is_float = sizeof(T) == 4;

/// One value for float and another for double.
template <class T>
constexpr T by_type(double for_float, double for_double) {
  return static_cast<T>(is_float<T> ? for_float : for_double);
}

template <class T>
constexpr int digits = is_float<T> ? 24 : 53;
template <class T>
constexpr int bias = is_float<T> ? 127 : 1023;
template <class T>
constexpr T least_normal = by_type<T>(0x1p-126, 0x1p-1022);
template <class T>
constexpr T infinity = __builtin_inff();
template <class T>
constexpr T not_a_number = __builtin_nanf("");
/// 2 to the power of `digits`, which makes any subnormal number normal.
template <class T>
constexpr T normalizer = by_type<T>(0x1p24, 0x1p53);
/// Adding it rounds a small number to a whole one, and leaves that in the sum's lowest bits.
template <class T>
constexpr T shifter = by_type<T>(0x1.8p23, 0x1.8p52);

template <bool wide>
struct Unsigned {
  using type = unsigned;
};
template <>
struct Unsigned<true> {
  using type = Unsigned64;
};

template <class T>
using Bits = typename Unsigned<!is_float<T>>::type;

template <class T>
constexpr Bits<T> bits_of(T x) {
  return __builtin_bit_cast(Bits<T>, x);
}

/// A GPU holds a double in two registers, and most work on its bits needs only one of them.
template <class T>
constexpr bool in_halves = has_estimates && !is_float<T>;
/// All the bits of a number, or half of them.
template <class T>
using Word = typename Unsigned<!is_float<T> && !in_halves<T>>::type;
/// Where the exponent starts in the top word.
template <class T>
constexpr int exponent_shift = digits<T> - (in_halves<T> ? 33 : 1);
template <class T>
constexpr int sign_shift = 8 * sizeof(Word<T>) - 1;

template <class T>
constexpr Word<T> top(T x) {
  return static_cast<Word<T>>(bits_of(x) >> (in_halves<T> ? 32 : 0));
}

template <class T>
constexpr Word<T> bottom(T x) {
  return static_cast<Word<T>>(bits_of(x));
}

template <class T>
T with_top(T x, Word<T> word) {
  if constexpr (in_halves<T>) {
    using Halves [[gnu::vector_size(8)]] = unsigned;
    auto halves = __builtin_bit_cast(Halves, x);
    halves[1] = word;
    return __builtin_bit_cast(T, halves);
  } else {
    return __builtin_bit_cast(T, word);
  }
}

template <class T>
T from_top(Word<T> word) {
  return with_top(T(0), word);
}

inline float fabs(float x) { return __builtin_fabsf(x); }
inline double fabs(double x) { return __builtin_fabs(x); }
inline float copysign(float x, float sign) { return __builtin_copysignf(x, sign); }
inline double copysign(double x, double sign) { return __builtin_copysign(x, sign); }

/// Negates `x` if the highest bit of `word` is set.
template <class T>
T flip_sign(T x, Word<T> word) {
  return with_top(x, top(x) ^ (word & top(T(-0.0))));
}

template <class T>
bool has_sign(T x) {
  return top(x) >> sign_shift<T> != 0;
}

/// Whether `|x| < limit`, for a limit of few digits below 2^1000. False for NaN.
template <class T>
bool is_within(T x, T limit) {
  if constexpr (in_halves<T>) {
    // Top words are ordered as floats are, and comparing those leaves the unit for doubles free.
    return fabs(__builtin_bit_cast(float, top(x))) < __builtin_bit_cast(float, top(limit));
  } else {
    return fabs(x) < limit;
  }
}

/// Whether `low <= x < high`, for positive limits of few digits. False for NaN.
template <class T>
bool is_between(T x, T low, T high) {
  return top(x) - top(low) < top(high) - top(low);
}

template <class T>
bool is_positive_normal(T x) {
  return is_between(x, least_normal<T>, infinity<T>);
}

/// What `biased_exponent` gives for the number 1.
template <class T>
constexpr T exponent_origin = shifter<T> + bias<T>;

/// The exponent in `word`, plus `exponent_origin`. Not every processor converts vectors of 64-bit integers.
template <class T>
T biased_exponent(Word<T> word) {
  return __builtin_bit_cast(T, bits_of(shifter<T>) | word >> exponent_shift<T>);
}

/// 2^n, for an `n` that the exponent of a normal number can be.
template <class T>
T two_to(Word<T> n) {
  return from_top<T>((n << exponent_shift<T>)+top(T(1)));
}

/// `x * 2^n`, if both that and `x` are normal.
template <class T>
T add_to_exponent(T x, Word<T> n) {
  return with_top(x, top(x) + (n << exponent_shift<T>));
}

}  // namespace
}  // namespace kiln::math
