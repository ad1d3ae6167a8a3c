// Random inputs for rows, and checks of their results.
#pragma once

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "harness/host.hpp"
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

/// `value(0)` to `value(count - 1)`, computed on all cores.
template <class T, class Value>
std::vector<T> tabulate(Index count, Value value) {
  static_assert(!std::is_same_v<T, bool>, "threads cannot fill a vector<bool>; use bytes");
  std::vector<T> values(count);
  on_all_cores(count, [=, data = values.data()](Index i) { data[i] = static_cast<T>(value(i)); });
  return values;
}

inline std::vector<float> random_floats(Index count, std::uint64_t seed = 0) {
  return tabulate<float>(count, [=](Index i) { return random_float(seed, i); });
}

/// Uniform from `lowest` to `highest`, both included, which are less than 2^32 apart.
template <class T>
std::vector<T> random_integers(Index count, Index lowest, Index highest, std::uint64_t seed = 0) {
  const auto choices = static_cast<std::uint64_t>(highest - lowest + 1);
  return tabulate<T>(count, [=](Index i) {
    return lowest + static_cast<Index>((random_bits(seed, i) >> 32) * choices >> 32);
  });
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
/// `expected` is called from many threads, in any order.
template <class T, class Expected>
void expect_elements(const std::vector<T>& actual, Index count, Expected expected, double tolerance = 0) {
  expect(static_cast<Index>(actual.size()) == count, "it has " + std::to_string(actual.size()) + " elements");
  on_all_cores(count, [&](Index i) {
    const auto wanted = expected(i);
    if (actual[i] != wanted) expect_near(actual[i], wanted, tolerance, i);
  });
}

}  // namespace bench
