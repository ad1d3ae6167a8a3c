// The HPCCG problem: a 27-point operator on a cube, whose solution is all ones, and conjugate gradients for
// it.
#pragma once

#include <cstdint>
#include <kiln/kiln.hpp>
#include <utility>

namespace hpccg {

using kiln::Index;
using Matrix = kiln::CsrMatrix<double>;
using Vector = kiln::Array<double>;

/// Calls `visit(column)` for a point and each of its neighbours, in order.
void for_each_neighbour(Index side, Index point, auto visit) {
  const Index z = point / (side * side), y = point / side % side, x = point % side;
  const auto outside = [=](Index index) { return index < 0 || index >= side; };
  for (int k = 0; k < 27; ++k) {
    const Index nz = z + k / 9 - 1, ny = y + k / 3 % 3 - 1, nx = x + k % 3 - 1;
    if (!outside(nz) && !outside(ny) && !outside(nx)) visit((nz * side + ny) * side + nx);
  }
}

/// Some rows of the operator, which has 27 on its diagonal and -1 for each neighbour. The columns start
/// `margin` before the first row, and end as far after the last.
inline Matrix make_matrix(Index side, Index first_row, Index rows, Index margin) {
  const auto lengths = kiln::zeros<std::int32_t>(rows + 1);
  kiln::parallel_for(
      rows,
      [=](Index row, auto lengths) {
        for_each_neighbour(side, first_row + row, [&](Index) { ++lengths(row); });
      },
      lengths);
  const auto offsets = kiln::exclusive_scan(lengths, 0, kiln::plus);
  const auto columns = kiln::empty<std::int32_t>(offsets.get(rows));
  const auto values = kiln::empty<double>(columns.size());
  kiln::parallel_for(
      rows,
      [=](Index row, auto offsets, auto columns, auto values) {
        Index entry = offsets(row);
        for_each_neighbour(side, first_row + row, [&](Index column) {
          columns(entry) = static_cast<std::int32_t>(column - first_row + margin);
          values(entry++) = column == first_row + row ? 27 : -1;
        });
      },
      offsets, columns, values);
  return kiln::csr_matrix({rows, rows + 2 * margin}, offsets, columns, values);
}

/// Conjugate gradients on one device. Its scalars stay there, so an iteration neither waits nor allocates.
class Solver {
 public:
  Solver(Matrix matrix, Vector right_side) : matrix_(std::move(matrix)), b_(std::move(right_side)) {
    restart();
  }

  /// From a guess of zero.
  void restart() {
    residual_(
        b_.size(),
        [](Index i, auto b, auto x, auto r, auto p) {
          x(i) = 0;
          p(i) = r(i) = b(i);
          return b(i) * b(i);
        },
        b_, x_, r_, p_);
  }

  void iterate() {
    kiln::matmul(matrix_, p_, kiln::into(ap_));
    curvature_(b_.size(), [](Index i, auto p, auto ap) { return p(i) * ap(i); }, p_, ap_);
    std::swap(residual_, last_residual_);
    using Scalar = kiln::ReadOnlyView<double>;
    residual_(
        b_.size(),
        [](Index i, Scalar last, Scalar curvature, auto ap, auto r) {
          r(i) -= ratio(last(0), curvature(0)) * ap(i);
          return r(i) * r(i);
        },
        last_residual_.result(), curvature_.result(), ap_, r_);
    kiln::parallel_for(
        b_.size(),
        [](Index i, Scalar last, Scalar curvature, Scalar residual, auto r, auto p, auto x) {
          const double direction = p(i);
          p(i) = r(i) + ratio(residual(0), last(0)) * direction;
          x(i) += ratio(last(0), curvature(0)) * direction;
        },
        last_residual_.result(), curvature_.result(), residual_.result(), r_, p_, x_);
  }

  /// Waits.
  double squared_residual() const { return residual_.value(); }
  const Vector& solution() const { return x_; }

 private:
  /// Iterations after the exact solution change nothing.
  static double ratio(double above, double below) { return below == 0 ? 0 : above / below; }

  Matrix matrix_;
  Vector b_;
  Vector x_{b_.size()}, r_{b_.size()}, p_{b_.size()}, ap_{b_.size()};
  /// r . r, now and before the last iteration, and p . Ap.
  kiln::Reducer<double> residual_, last_residual_, curvature_;
};

}  // namespace hpccg
