// Counter-based random numbers for kernels: Philox4x32-10 (Salmon et al., 2011) and a generator over it.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>

#include "kiln/kernel/unroll.hpp"

namespace kiln {

/// Four random words for each counter and key.
constexpr std::array<std::uint32_t, 4> philox4x32(std::array<std::uint32_t, 4> counter,
                                                  std::array<std::uint32_t, 2> key) {
  constexpr std::uint32_t first = 0xd2511f53;
  constexpr std::uint32_t second = 0xcd9e8d57;
  unroll<10>([&](Index) {
    // Each half of a product is named apart, which keeps the arithmetic in 32 bits.
    const auto high = [](std::uint32_t a, std::uint32_t b) {
      return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
    };
    counter = {high(second, counter[2]) ^ counter[1] ^ key[0], second * counter[2],
               high(first, counter[0]) ^ counter[3] ^ key[1], first * counter[0]};
    key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
  });
  return counter;
}

namespace detail {

/// A multiple of 2^-24 or 2^-53 in [0, 1), from the highest bits of a word.
constexpr float unit_interval(std::uint32_t bits) { return static_cast<float>(bits >> 8) * 0x1p-24F; }
constexpr double unit_interval(std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

/// Box and Muller's two independent normal draws from two uniform ones. Both are finite, as 1 - u is never 0.
inline std::array<float, 2> normal_pair(float u, float v) {
  const float radius = __builtin_sqrtf(-2 * __builtin_logf(1 - u));
  const float angle = 6.28318531F * v;
  return {radius * __builtin_cosf(angle), radius * __builtin_sinf(angle)};
}
inline std::array<double, 2> normal_pair(double u, double v) {
  const double radius = __builtin_sqrt(-2 * __builtin_log(1 - u));
  const double angle = 6.283185307179586 * v;
  return {radius * __builtin_cos(angle), radius * __builtin_sin(angle)};
}

}  // namespace detail

/// A sequence of 2^34 random words for each seed, stream and round, the same on every device. It is cheap to
/// make: give each item its index as the stream, and each launch its own round.
class Random {
 public:
  /// One word. With `min` and `max`, this makes it a standard generator.
  using result_type = std::uint32_t;

  /// Starts at the first word of a sequence.
  constexpr Random(std::uint64_t seed, std::uint64_t stream, std::uint32_t round = 0)
      : key_{low(seed), high(seed)}, counter_{0, round, low(stream), high(stream)} {}

  /// The least word.
  static constexpr result_type min() { return 0; }
  /// The greatest word.
  static constexpr result_type max() { return UINT32_MAX; }

  /// The next word, as from a standard generator.
  constexpr result_type operator()() {
    if (unused_ == 0) {
      words_ = philox4x32(counter_, key_);
      ++counter_[0];
      unused_ = 4;
    }
    --unused_;
    // Shifting the words, rather than indexing them, keeps them in registers.
    const result_type word = words_[0];
    words_ = {words_[1], words_[2], words_[3], 0};
    return word;
  }

  /// An integer with every bit random.
  template <std::integral T = std::uint64_t>
  constexpr T bits() {
    const std::uint64_t first = (*this)();
    if constexpr (std::same_as<T, bool>) {
      return (first & 1) != 0;
    } else if constexpr (sizeof(T) > 4) {
      return static_cast<T>(first | std::uint64_t{(*this)()} << 32);
    } else {
      return static_cast<T>(first);
    }
  }

  /// Uniform in [0, 1).
  template <std::floating_point T = float>
  constexpr T uniform() {
    if constexpr (std::same_as<T, float>) {
      return detail::unit_interval(bits<std::uint32_t>());
    } else {
      return detail::unit_interval(bits<std::uint64_t>());
    }
  }

  /// Normal, with mean 0 and variance 1, and always finite.
  template <std::floating_point T = float>
  T normal() {
    const T u = uniform<T>();
    return detail::normal_pair(u, uniform<T>())[0];
  }

 private:
  static constexpr std::uint32_t low(std::uint64_t word) { return static_cast<std::uint32_t>(word); }
  static constexpr std::uint32_t high(std::uint64_t word) { return static_cast<std::uint32_t>(word >> 32); }

  std::array<std::uint32_t, 2> key_;
  std::array<std::uint32_t, 4> counter_;
  std::array<std::uint32_t, 4> words_{};
  std::uint32_t unused_ = 0;
};

}  // namespace kiln
