// The sparse/ rows: CSR matrices of doubles with 32-bit indices, their products, and conjugate gradients.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "harness/data.hpp"

namespace bench {

/// A square matrix.
struct Csr {
  /// The operator of HPCCG: 27 on the diagonal, and -1 for each of a point's 26 neighbours in a cube.
  static Csr stencil(Trial& trial) {
    const Index side = trial.extent(48, 160);
    const auto span = [=](Index index) { return 3 - (index == 0) - (index == side - 1); };
    const auto length = [=](Index row) {
      return span(row / side / side) * span(row / side % side) * span(row % side);
    };
    return {side * side * side, length, [=](Index row, std::int32_t* column, double* value, Index) {
              const Index z = row / side / side, y = row / side % side, x = row % side;
              for (Index k = 0; k < 27; ++k) {
                const Index at[] = {z + k / 9 - 1, y + k / 3 % 3 - 1, x + k % 3 - 1};
                if (std::ranges::min(at) < 0 || std::ranges::max(at) >= side) continue;
                *column++ = static_cast<std::int32_t>((at[0] * side + at[1]) * side + at[2]);
                *value++ = k == 13 ? 27 : -1;
              }
            }};
  }

  /// One row in `k^1.2` has more than `4 k` entries, in random columns. Half of the rows have fewer than 8.
  static Csr power_law(Trial& trial) {
    const Index rows = trial.extent(1 << 16, 1 << 21);
    const auto length = [=](Index row) {
      return std::min(rows / 2, static_cast<Index>(4 * std::pow(1.0 - random_float(3, row), -1 / 1.2)));
    };
    return {rows, length, [=](Index row, std::int32_t* columns, double* values, Index count) {
              for (Index k = 0; k < count; ++k) {
                // One column from each of `count` equal stretches, so they ascend.
                const Index first = k * rows / count, width = (k + 1) * rows / count - first;
                columns[k] = static_cast<std::int32_t>(first + random_bits(4, row * rows + k) % width);
                values[k] = random_float(5, row * rows + k) - 0.5;
              }
            }};
  }

  Csr(Index rows, auto length, auto fill_row) : rows(rows) {
    offsets = tabulate<std::int32_t>(rows + 1, [&](Index row) { return row == 0 ? 0 : length(row - 1); });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    columns.resize(offsets.back());
    values.resize(offsets.back());
    on_all_cores(rows, [&](Index row) {
      fill_row(row, &columns[offsets[row]], &values[offsets[row]], offsets[row + 1] - offsets[row]);
    });
  }

  Index product_bytes() const { return 12 * std::ssize(values) + 20 * rows; }
  std::vector<double> x() const {
    return tabulate<double>(rows, [](Index i) { return random_float(1, i); });
  }

  double row_times(Index row, const std::vector<double>& vector) const {
    double sum = 0;
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k) sum += values[k] * vector[columns[k]];
    return sum;
  }

  void check_product(const std::vector<double>& y) const {
    expect_elements(y, rows, [this, x = x()](Index row) { return row_times(row, x); }, 1e-10);
  }

  /// One call of the conjugate-gradient row is this many iterations from a guess of zero, with `x()` as the
  /// right side.
  static constexpr int iterations = 20;

  void check_iterations(const std::vector<double>& solution) const {
    std::vector<double> r = x(), p = r, ap(rows), expected(rows);
    const auto dot = [](const auto& a, const auto& b) {
      return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
    };
    double residual = dot(r, r);
    for (int k = 0; k < iterations; ++k) {
      on_all_cores(rows, [&](Index row) { ap[row] = row_times(row, p); });
      const double alpha = residual / dot(p, ap);
      on_all_cores(rows, [&](Index i) { expected[i] += alpha * p[i], r[i] -= alpha * ap[i]; });
      const double last = std::exchange(residual, dot(r, r));
      on_all_cores(rows, [&](Index i) { p[i] = r[i] + residual / last * p[i]; });
    }
    expect_elements(solution, rows, [&](Index i) { return expected[i]; }, 1e-9);
  }

  Index rows;
  std::vector<std::int32_t> offsets, columns;
  std::vector<double> values;
};

}  // namespace bench
