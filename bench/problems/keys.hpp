// The input and the check of the rows that count keys in bins.
#pragma once

#include <vector>

#include "harness/data.hpp"

namespace bench {

template <Index key_count>
struct Keys {
  static constexpr Index bins = 256, count = key_count;
  static constexpr Index bytes = count * sizeof(int);
  const std::vector<int> keys = random_integers<int>(count, 0, bins - 1);

  void check(const std::vector<int>& counts) const {
    std::vector<int> expected(bins);
    for (const int key : keys) ++expected[key];
    expect_elements(counts, bins, [&](Index i) { return expected[i]; });
  }
};

}  // namespace bench
