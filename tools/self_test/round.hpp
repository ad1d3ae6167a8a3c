// What each case of the self-test is given: a size, random inputs, and ways to compare results.
#pragma once

#include <cmath>
#include <kiln/kiln.hpp>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace self_test {

using kiln::Index;

class Round {
 public:
  /// Sizes are odd, and climb from a few hundred to a few million before they start again.
  explicit Round(int number) : generator_(number) {
    const Index least = Index{256} << (number % 7 * 2);
    size = (least + generator_() % least) | 1;
  }

  /// `size` numbers from `low` up to `high`.
  template <class T>
  std::vector<T> draw(double low, double high) {
    std::uniform_real_distribution<double> numbers(low, high);
    std::vector<T> values(size);
    for (T& value : values) value = static_cast<T>(numbers(generator_));
    return values;
  }

  Index size;

 private:
  std::mt19937 generator_;
};

/// Throws unless `found` is within `tolerance` of `expected`, relative to the greater of that and 1.
inline void expect(std::string_view what, double found, double expected, double tolerance = 0,
                   Index at = -1) {
  if (std::abs(found - expected) <= tolerance * std::fmax(1, std::abs(expected))) return;
  std::ostringstream text;
  text.precision(17);
  text << what;
  if (at >= 0) text << "[" << at << "]";
  text << " is " << found << ", not " << expected;
  throw std::runtime_error(text.str());
}

/// The same for each element, in row-major order, against `expected(index)`.
template <class T, int Rank>
void expect_each(std::string_view what, const kiln::Array<T, Rank>& array, const auto& expected,
                 double tolerance = 0) {
  const std::vector<T> found = kiln::to_host(array);
  for (Index i = 0; i < std::ssize(found); ++i)
    expect(what, static_cast<double>(found[i]), static_cast<double>(expected(i)), tolerance, i);
}

}  // namespace self_test
