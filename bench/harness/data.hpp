// Random inputs for rows, and checks of their results.
#pragma once

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/row.hpp"

namespace bench {

/// Word `i` of a random sequence: SplitMix64, which is fast enough for gigabytes.
inline std::uint64_t random_bits(std::uint64_t seed, Index i) {
  std::uint64_t bits = (seed << 40) + (i + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// Uniform in [0, 1). A check can call it instead of keeping a copy of the input.
inline float random_float(std::uint64_t seed, Index i) {
  return static_cast<float>(random_bits(seed, i) >> 40) * 0x1p-24F;
}

inline std::vector<float> random_floats(Index count, std::uint64_t seed = 0) {
  std::vector<float> values(count);
  for (Index i = 0; i < count; ++i) values[i] = random_float(seed, i);
  return values;
}

/// Uniform from `lowest` to `highest`, both included.
template <class T>
std::vector<T> random_integers(Index count, Index lowest, Index highest, std::uint64_t seed = 0) {
  std::vector<T> values(count);
  const auto choices = static_cast<std::uint64_t>(highest - lowest + 1);
  for (Index i = 0; i < count; ++i) {
    values[i] = static_cast<T>(lowest + static_cast<Index>(random_bits(seed, i) % choices));
  }
  return values;
}

inline void expect(bool right, const std::string& problem) {
  if (!right) throw std::runtime_error("wrong result: " + problem);
}

/// The error may be `tolerance` times the larger of 1 and the expected value. `position` is for the message.
inline void expect_near(double actual, double expected, double tolerance, Index position = 0) {
  if (std::abs(actual - expected) <= tolerance * std::fmax(1.0, std::abs(expected))) return;
  expect(false, "element " + std::to_string(position) + " is " + std::to_string(actual) + ", not " +
                    std::to_string(expected));
}

/// Checks that `actual` has `count` elements, and that element `i` is near `expected(i)`.
template <class T, class Expected>
void expect_elements(const std::vector<T>& actual, Index count, Expected expected, double tolerance = 0) {
  expect(static_cast<Index>(actual.size()) == count, "it has " + std::to_string(actual.size()) + " elements");
  for (Index i = 0; i < count; ++i) {
    const auto wanted = expected(i);
    if (actual[i] != wanted) expect_near(actual[i], wanted, tolerance, i);
  }
}

}  // namespace bench
