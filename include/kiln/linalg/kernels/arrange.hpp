// The copy that puts matrices into the form that a solver needs, and takes its results out.
#pragma once

#include "kiln/linalg/kernels/team.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

/// An item has a few rows of one column, so that a transposed source is still read in whole lines.
template <class T>
struct Arrange : ArrangeArguments {
  using Code = Encoding<Real<T>>;

  void operator()() const {
    Index matrix = current_item().global(0);
    if (matrix >= items) return;
    const Index column = columns.take(matrix);
    const Index first = bands.take(matrix) * band;
    T values[band];
    unroll<band>([&](int k) { values[k] = first + k < rows ? element(matrix, first + k, column) : T{}; });
    if (!to) return measure(exponents.at<int>(matrix)(0, column), values);

    const int field = scaling == Scaling::none ? Code::bias : exponents.at<int>(matrix)(0, column);
    const bool is_finite = field != Code::not_finite;
    const int exponent = is_finite ? Code::exponent(field) : 0;
    const Real<T> factor = Code::two_to(scaling == Scaling::undo ? exponent : -exponent);
    unroll<band>([&](int k) {
      if (first + k >= rows) return;
      const Index row = to_rows ? to_rows.at<const int>(matrix)(first + k, 0) : first + k;
      const T value = is_finite || scaling != Scaling::apply_or_clear ? values[k] * factor : T{};
      if (row >= 0) to.at<T>(matrix)(row, column) = value;
    });
  }

 private:
  T element(Index matrix, Index row, Index column) const {
    if (from_rows) row = from_rows.at<const int>(matrix)(row, 0);
    const bool is_mirrored = part == Part::hermitian && row < column;
    const bool is_read = row < column   ? part == Part::all || part == Part::upper || is_mirrored
                         : row > column ? part != Part::upper && part != Part::signs
                                        : part != Part::unit_lower && from;
    T value(row == column ? 1 : 0);
    if (is_read) value = from.at<const T>(matrix)(is_mirrored ? column : row, is_mirrored ? row : column);
    if (row == column && part == Part::signs) return T(linalg::real_part(value) < 0 ? -1 : 1);
    if (row == column && part == Part::hermitian) return T(linalg::real_part(value));
    return linalg::conjugated(value, conjugate != is_mirrored);
  }

  static void measure(int& largest, const T (&values)[band]) {
    int field = 0;
    unroll<band>([&](int k) { field = kiln::maximum(field, Code::field(values[k])); });
    // Looking first spares nearly all of the items a write to one address.
    if (field > kiln::atomic_load(largest)) kiln::atomic_max(largest, field);
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
