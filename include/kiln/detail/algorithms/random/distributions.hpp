// The distributions of random arrays. Each turns four random words into `draws` elements.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <limits>

#include "kiln/detail/expression/promotion.hpp"
#include "kiln/kernel/random.hpp"

namespace kiln::detail {

using RandomWords = std::array<std::uint32_t, 4>;

inline std::uint64_t wide_word(const RandomWords& words, Index k) {
  return words[2 * k] | std::uint64_t{words[2 * k + 1]} << 32;
}

template <class T, Index count, class F>
std::array<T, count> draw_each(const F& f) {
  std::array<T, count> values;
  unroll<count>([&](Index k) { values[k] = static_cast<T>(f(k)); });
  return values;
}

/// Floats from 0 up to but excluding 1, and integers with every bit random.
template <class T>
struct Uniform {
  static constexpr Index draws = sizeof(T) > 4 ? 2 : 4;

  std::array<T, draws> operator()(const RandomWords& words) const {
    return draw_each<T, draws>([&](Index k) {
      if constexpr (std::same_as<T, bool>) {
        return words[k] >> 31;
      } else if constexpr (std::same_as<T, double>) {
        return unit_interval(wide_word(words, k));
      } else if constexpr (Floating<T>) {
        // Only as many bits as the type holds, so that nothing rounds up to 1.
        return unit_interval(words[k] & ~(UINT32_MAX >> std::numeric_limits<T>::digits));
      } else if constexpr (sizeof(T) > 4) {
        return wide_word(words, k);
      } else {
        return words[k];
      }
    });
  }
};

/// Each draw scales at least 32 more bits than the type has, which keeps the bias below 2^-32.
template <class T>
struct UniformBetween {
  static constexpr Index draws = sizeof(T) > 4 ? 1 : 2;

  std::uint64_t lowest, choices;

  std::array<T, draws> operator()(const RandomWords& words) const {
    return draw_each<T, draws>([&](Index k) {
      const std::uint64_t bits = wide_word(words, k);
      std::uint64_t choice = multiply_high(bits, choices);
      if constexpr (draws == 1)
        choice += ~(bits * choices) < multiply_high(wide_word(words, 1), choices) ? 1 : 0;
      return lowest + choice;
    });
  }
};

/// The logarithm of a normal float, within 2 units in the last place. It has no branch and no table.
inline float plain_log(float x) {
  constexpr std::int32_t root_of_half = 0x3f35'04f3;
  const std::int32_t shifted = __builtin_bit_cast(std::int32_t, x) - root_of_half;
  const float f = __builtin_bit_cast(float, (shifted & 0x7f'ffff) + root_of_half) - 1;
  // A least-squares fit of (log(1 + f) - f) / f^2.
  const float high = -0.16565159F + f * (0.149023309F + f * (-0.143374026F + f * 0.0881287828F));
  const float series =
      -0.499999881F + f * (0.333339274F + f * (-0.250020355F + f * (0.199631378F + f * high)));
  return static_cast<float>(shifted >> 23) * 0.693147181F + (f + f * f * series);
}

/// Box and Muller's transform. The angle is drawn within one quadrant, where short series are exact enough,
/// and two more bits reflect the point into any of the four.
inline std::array<float, 2> normal_floats(std::uint32_t radial, std::uint32_t angular) {
  const float radius = __builtin_sqrtf(-2 * plain_log(static_cast<float>(radial) * 0x1p-32F + 0x1p-33F));
  const float angle = static_cast<float>(static_cast<std::int32_t>(angular)) * (0.785398163F * 0x1p-31F);
  const float square = angle * angle;
  const float sine =
      angle +
      angle * square * (-1.F / 6 + square * (1.F / 120 + square * (-1.F / 5040 + square * (1.F / 362880))));
  const float cosine =
      1 + square * (-0.5F + square * (1.F / 24 + square * (-1.F / 720 + square * (1.F / 40320))));
  const float length = (angular & 1) != 0 ? -radius : radius;
  const bool swap = (angular & 2) != 0;
  return {length * (swap ? sine : cosine), length * (swap ? cosine : sine)};
}

template <class T>
struct Normal {
  static constexpr Index draws = sizeof(T) > 4 ? 2 : 4;

  std::array<T, draws> operator()(const RandomWords& words) const {
    if constexpr (draws == 2) {
      return normal_pair(unit_interval(wide_word(words, 0)), unit_interval(wide_word(words, 1)));
    } else {
      const std::array pairs{normal_floats(words[0], words[1]), normal_floats(words[2], words[3])};
      return draw_each<T, draws>([&](Index k) { return pairs[k / 2][k % 2]; });
    }
  }
};

}  // namespace kiln::detail
