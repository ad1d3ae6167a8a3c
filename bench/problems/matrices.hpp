// The rows that work on row-major matrices of floats.
#pragma once

#include <vector>

#include "harness/data.hpp"

namespace bench {

/// The matrix that most rows use.
struct Matrix {
  /// `matrices` is how many matrices one call reads or writes.
  Matrix(Trial& trial, int matrices)
      : Matrix(trial, matrices, trial.extent(1000, 16000), trial.extent(512, 8192)) {}
  Matrix(Trial& trial, int matrices, Index rows, Index columns)
      : rows(rows), columns(columns), count(rows * columns) {
    trial.set_bytes(matrices * count * 4);
  }

  std::vector<float> input(int seed = 0) const { return random_floats(count, seed); }

  void check_copy(const std::vector<float>& result) const {
    expect_elements(result, count, [](Index i) { return random_float(0, i); });
  }
  void check_transpose(const std::vector<float>& result) const {
    expect_elements(result, count, [&](Index i) { return random_float(0, i % rows * columns + i / rows); });
  }

  Index rows;
  Index columns;
  Index count;
};

/// The integration/byval rows: sums of two matrices, several in one launch.
struct Sums : Matrix {
  Sums(Trial& trial, int slices)
      : Matrix(trial, 3 * slices, trial.extent(1536, 16000), trial.extent(3072, 8192)) {}

  std::vector<float> left(int slice) const { return input(2 * slice); }
  std::vector<float> right(int slice) const { return input(2 * slice + 1); }

  void check(int slice, const std::vector<float>& result) const {
    const int seed = 2 * slice;
    expect_elements(result, count,
                    [&](Index i) { return random_float(seed, i) + random_float(seed + 1, i); });
  }
};

/// The integration/metaldevrt row: a group of 256 items adds one number to a row. Each item advances by
/// the number of groups, so only some columns are touched, and the result is zero in the others.
struct RowOffsets : Matrix {
  static constexpr int group_items = 256;

  explicit RowOffsets(Trial& trial) : Matrix(trial, 0, trial.extent(1536, 16000), trial.extent(3072, 8192)) {}

  std::vector<float> offsets() const { return random_floats(rows, 1); }

  void check(const std::vector<float>& result) const {
    expect_elements(result, count, [&](Index i) {
      return i % columns % rows < group_items ? random_float(0, i) + random_float(1, i / columns) : 0.0F;
    });
  }
};

/// The product of two square matrices whose side is a multiple of 64.
struct Product {
  explicit Product(Trial& trial) : side(trial.pick(512, 2048)), count(side * side) {}

  // Small whole numbers make every sum exact, in any order.
  std::vector<float> left() const { return random_integers<float>(count, -10, 10, 1); }
  std::vector<float> right() const { return random_integers<float>(count, -10, 10, 2); }

  /// Freivalds' test, which sees every element: C v = A (B v) for a random v without zeros.
  void check(const std::vector<float>& result) const {
    const std::vector<double> probe = random_integers<double>(side, 1, 1000, 3);
    const std::vector<double> expected = times(left(), times(right(), probe));
    expect_elements(times(result, probe), side, [&](Index i) { return expected[i]; });
  }

  Index side;
  Index count;

 private:
  std::vector<double> times(const std::vector<float>& matrix, const std::vector<double>& vector) const {
    std::vector<double> product(side);
    for (Index i = 0; i < count; ++i) product[i / side] += matrix.at(i) * vector[i % side];
    return product;
  }
};

}  // namespace bench
