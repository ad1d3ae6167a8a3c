// The inputs and checks of the groups/ rows: four classic kernels with barriers and local memory.
// The floats are small whole numbers, so that sums are exact in any order.
#pragma once

#include <numeric>
#include <vector>

#include "harness/data.hpp"
#include "problems/keys.hpp"

namespace bench::groups {

/// One partial sum for each group, by a tree.
struct Reduce {
  static constexpr Index group = 256;
  static constexpr Index count = Index{1} << 24;
  static constexpr Index bytes = count * sizeof(float);
  const std::vector<float> input = random_integers<float>(count, -8, 8);

  void check(const std::vector<float>& sums) const {
    expect_elements(sums, count / group, [&](Index i) {
      return std::accumulate(input.begin() + i * group, input.begin() + (i + 1) * group, 0.0F);
    });
  }
};

/// The product of two square matrices, tile by tile.
struct Matmul {
  static constexpr Index tile = 16;
  static constexpr Index side = 1024;
  const std::vector<float> a = random_integers<float>(side * side, -4, 4, 1);
  const std::vector<float> b = random_integers<float>(side * side, -4, 4, 2);

  void check(const std::vector<float>& product) const {
    std::vector<float> expected(side * side);
    for (Index i = 0; i < side; ++i) {
      for (Index k = 0; k < side; ++k) {
        for (Index j = 0; j < side; ++j) expected[i * side + j] += a[i * side + k] * b[k * side + j];
      }
    }
    expect_elements(product, side * side, [&](Index i) { return expected[i]; });
  }
};

/// A square matrix turned through padded tiles.
struct Transpose {
  static constexpr Index tile = 32;
  static constexpr Index side = 4096;
  static constexpr Index bytes = 2 * side * side * sizeof(float);
  const std::vector<float> input = random_floats(side * side);

  void check(const std::vector<float>& turned) const {
    expect_elements(turned, side * side, [&](Index i) { return input[i % side * side + i / side]; });
  }
};

/// Each group counts its keys in local bins, and adds those to the global ones.
struct Histogram : Keys<Index{1} << 24> {
  static constexpr Index group = 256;
  static constexpr Index keys_per_item = 16;
  static constexpr Index groups = count / (group * keys_per_item);
};

}  // namespace bench::groups
