// The 16-bit floating-point types.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace kiln {
namespace detail {

/// IEEE binary16.
struct HalfFormat {
  static constexpr int fraction_bits = 10;

  static constexpr std::uint16_t encode(float value) {
#if defined(__clang__) && defined(__FLT16_MAX__)
    return __builtin_bit_cast(std::uint16_t, static_cast<_Float16>(value));
#else
    const auto bits = __builtin_bit_cast(std::uint32_t, value);
    const std::uint32_t magnitude = bits & 0x7fff'ffff;
    std::uint32_t result = 0;
    if (magnitude > 0x7f80'0000) {
      result = 0x7e00;
    } else if (magnitude >= 0x477f'f000) {  // 65520 is the first to round to infinity
      result = 0x7c00;
    } else if (magnitude < 0x3880'0000) {  // subnormal: the last place of 0.5f is the smallest half
      result = __builtin_bit_cast(std::uint32_t, __builtin_bit_cast(float, magnitude) + 0.5F) - 0x3f00'0000;
    } else {
      result = (magnitude - 0x3800'0000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    }
    return static_cast<std::uint16_t>((bits >> 16 & 0x8000) | result);
#endif
  }

  static constexpr float decode(std::uint16_t bits) {
#if defined(__clang__) && defined(__FLT16_MAX__)
    return static_cast<float>(__builtin_bit_cast(_Float16, bits));
#else
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t rebias = magnitude >= 0x7c00 ? 0x7000'0000 : 0x3800'0000;
    const float result = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F
                                           : __builtin_bit_cast(float, (magnitude << 13) + rebias);
    return (bits & 0x8000) != 0 ? -result : result;
#endif
  }
};

/// The upper half of a float.
struct Bfloat16Format {
  static constexpr int fraction_bits = 7;

  static constexpr std::uint16_t encode(float value) {
    const auto bits = __builtin_bit_cast(std::uint32_t, value);
    const bool is_nan = (bits & 0x7fff'ffff) > 0x7f80'0000;
    return static_cast<std::uint16_t>((is_nan ? bits | 0x40'0000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }

  static constexpr float decode(std::uint16_t bits) {
    return __builtin_bit_cast(float, std::uint32_t{bits} << 16);
  }
};

/// An inexact result gets an odd last bit, so that rounding it again gives what one rounding would.
constexpr float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto bits = __builtin_bit_cast(std::uint32_t, nearest);
  const bool above = nearest > value;
  if ((bits & 1) != 0 || !(above || nearest < value)) return nearest;
  return __builtin_bit_cast(float, above == (value > 0) ? bits - 1 : bits + 1);
}

/// Stored in 16 bits and computed in float. Two of one type give that type; with any other number it is a
/// float.
template <class Format>
class Float16 {
 public:
  Float16() = default;
  constexpr Float16(float value) : bits_(Format::encode(value)) {}
  constexpr Float16(double value) : Float16(round_to_odd(value)) {}
  constexpr Float16(std::integral auto value) : Float16(static_cast<float>(value)) {}
  template <class Other>
  constexpr explicit Float16(Float16<Other> value) : Float16(static_cast<float>(value)) {}

  static constexpr Float16 from_bits(std::uint16_t bits) { return __builtin_bit_cast(Float16, bits); }
  constexpr std::uint16_t bits() const { return bits_; }
  constexpr operator float() const { return Format::decode(bits_); }

  constexpr Float16 operator+() const { return *this; }
  constexpr Float16 operator-() const { return from_bits(bits_ ^ 0x8000); }
  constexpr Float16& operator+=(auto other) { return *this = static_cast<float>(*this) + other; }
  constexpr Float16& operator-=(auto other) { return *this = static_cast<float>(*this) - other; }
  constexpr Float16& operator*=(auto other) { return *this = static_cast<float>(*this) * other; }
  constexpr Float16& operator/=(auto other) { return *this = static_cast<float>(*this) / other; }

 private:
  std::uint16_t bits_;
};

template <class Format>
constexpr Float16<Format> operator+(Float16<Format> a, Float16<Format> b) {
  return a += b;
}
template <class Format>
constexpr Float16<Format> operator-(Float16<Format> a, Float16<Format> b) {
  return a -= b;
}
template <class Format>
constexpr Float16<Format> operator*(Float16<Format> a, Float16<Format> b) {
  return a *= b;
}
template <class Format>
constexpr Float16<Format> operator/(Float16<Format> a, Float16<Format> b) {
  return a /= b;
}

template <class T>
inline constexpr bool is_float16 = false;
template <class Format>
inline constexpr bool is_float16<Float16<Format>> = true;

/// A built-in floating-point type, `half` or `bfloat16`.
template <class T>
concept Floating = std::is_floating_point_v<T> || is_float16<T>;

}  // namespace detail

/// IEEE binary16: 11 significant bits, up to 65504. Conversions round to nearest, ties to even.
using half = detail::Float16<detail::HalfFormat>;

/// The range of a float with 8 significant bits. Conversions round to nearest, ties to even.
using bfloat16 = detail::Float16<detail::Bfloat16Format>;

}  // namespace kiln

// Conversions run both ways, so the conditional operator cannot choose a common type. Of the integers, a
// 16-bit float holds every value only of those of one byte.
template <class Format, class T>
  requires std::is_arithmetic_v<T>
struct std::common_type<kiln::detail::Float16<Format>, T>
    : std::conditional<sizeof(T) == 1, kiln::detail::Float16<Format>, std::common_type_t<T, float>> {};
template <class T, class Format>
  requires std::is_arithmetic_v<T>
struct std::common_type<T, kiln::detail::Float16<Format>>
    : std::common_type<kiln::detail::Float16<Format>, T> {};
template <class A, class B>
struct std::common_type<kiln::detail::Float16<A>, kiln::detail::Float16<B>>
    : std::conditional<std::is_same_v<A, B>, kiln::detail::Float16<A>, float> {};

template <class Format>
struct std::numeric_limits<kiln::detail::Float16<Format>> : std::numeric_limits<float> {
 private:
  using T = kiln::detail::Float16<Format>;
  static constexpr int fraction = Format::fraction_bits;
  static constexpr int bias = (1 << (14 - fraction)) - 1;
  static constexpr int infinity_bits = (2 * bias + 1) << fraction;

 public:
  static constexpr bool is_iec559 = std::is_same_v<T, kiln::half>;
  static constexpr int digits = fraction + 1;
  static constexpr int digits10 = fraction * 301 / 1000;
  static constexpr int max_digits10 = digits * 301 / 1000 + 2;
  static constexpr int min_exponent = 2 - bias;
  static constexpr int max_exponent = bias + 1;
  static constexpr int min_exponent10 = (1 - bias) * 301 / 1000;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;

  static constexpr T min() { return T::from_bits(1 << fraction); }
  static constexpr T max() { return T::from_bits(infinity_bits - 1); }
  static constexpr T lowest() { return -max(); }
  static constexpr T epsilon() { return T::from_bits((bias - fraction) << fraction); }
  static constexpr T round_error() { return 0.5F; }
  static constexpr T infinity() { return T::from_bits(infinity_bits); }
  static constexpr T quiet_NaN() { return T::from_bits(infinity_bits | 1 << (fraction - 1)); }
  static constexpr T signaling_NaN() { return T::from_bits(infinity_bits | 1); }
  static constexpr T denorm_min() { return T::from_bits(1); }
};
