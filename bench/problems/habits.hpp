// The inputs and checks of the habits/ rows: work that is shared among items in the ways that suit a GPU.
// Their peers on the CPU are the best plain loops for the same result. The floats are small whole numbers, so
// that sums are exact in any order.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "harness/data.hpp"
#include "problems/keys.hpp"

namespace bench::habits {

/// A sparse matrix times a vector. Rows have 8 to 56 entries, near the diagonal.
struct Sparse {
  static constexpr Index rows = Index{1} << 19;

  Sparse() {
    const std::vector<int> lengths = random_integers<int>(rows, 8, 56);
    std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
    columns.resize(starts.back());
    on_all_cores(rows, [&](Index row) {
      for (int k = starts[row]; k < starts[row + 1]; ++k)
        columns[k] = static_cast<int>((row + Index{k - starts[row]} * 16 + random_bits(1, k) % 16) % rows);
    });
    values = random_integers<double>(starts.back(), -4, 4, 2);
  }

  Index bytes() const { return starts.back() * Index{sizeof(int) + sizeof(double)}; }
  void check(const std::vector<double>& product) const {
    expect_elements(product, rows, [&](Index row) {
      double sum = 0;
      for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
      return sum;
    });
  }

  std::vector<int> starts = std::vector<int>(rows + 1), columns;
  std::vector<double> values;
  const std::vector<double> x = random_integers<double>(rows, -4, 4, 3);
};

/// Each row of a matrix, less its greatest element and its sum.
struct Rows {
  static constexpr Index rows = 16384, columns = 1000;
  static constexpr Index bytes = 2 * rows * columns * sizeof(float);
  const std::vector<float> input = random_integers<float>(rows * columns, -999, 999);

  void check(const std::vector<float>& output) const {
    const std::vector<float> shifts = tabulate<float>(rows, [&](Index row) {
      const auto first = input.begin() + row * columns;
      return *std::max_element(first, first + columns) + std::accumulate(first, first + columns, 0.0F);
    });
    expect_elements(output, rows * columns, [&](Index i) { return input[i] - shifts[i / columns]; });
  }
};

/// A matrix whose sides are no multiples of the tiles.
struct Transpose {
  static constexpr Index tile = 32, rows = 4000, columns = 5001;
  static constexpr Index bytes = 2 * rows * columns * sizeof(float);
  const std::vector<float> input = random_floats(rows * columns);

  void check(const std::vector<float>& turned) const {
    expect_elements(turned, rows * columns, [&](Index i) { return input[i % rows * columns + i / rows]; });
  }
};

/// Seven points, on planes that no core's cache holds.
struct Stencil {
  static constexpr Index planes = 128, side = 512, plane = side * side;
  static constexpr Index bytes = 2 * planes * plane * sizeof(double);
  const std::vector<double> input = random_integers<double>(planes * plane, -99, 99);

  static double at(const double* u) {
    return u[-plane] + u[plane] + u[-side] + u[side] + u[-1] + u[1] - 6 * *u;
  }
  void check(const std::vector<double>& output) const {
    expect_elements(output, planes * plane, [&](Index i) {
      const auto is_inside = [](Index index, Index extent) { return index > 0 && index < extent - 1; };
      const bool inside =
          is_inside(i / plane, planes) && is_inside(i / side % side, side) && is_inside(i % side, side);
      return inside ? at(&input[i]) : 0;
    });
  }
};

using Histogram = Keys<Index{1} << 25>;

}  // namespace bench::habits
