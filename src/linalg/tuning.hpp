// The sizes by which the solvers cut up their work, and when a vendor's library is the faster.
#pragma once

#include "kiln/runtime/device.hpp"
#include "runtime/libraries/solver_library.hpp"

namespace kiln::detail::linalg {

/// A driver lowers any size that the device cannot hold.
struct Sizes {
  /// The most rows and columns of a matrix that is eliminated whole.
  Index largest_eliminated;
  /// The columns of a panel of a larger one, and the most rows that compete for its pivots at once.
  Index panel_width, panel_rows;
  /// The most rows of a matrix, or of a diagonal block, that Cholesky's method takes whole.
  Index largest_cholesky;
  /// The most rows of a triangle that is solved whole: for a few right-hand sides, and for many.
  Index largest_narrow_triangle, largest_triangle;
  /// The columns of a panel of a QR factorization, and the rows of a block of it.
  Index reflection_width, reflection_rows;
  /// The most rows of a matrix that Jacobi's method takes whole, and the rows of a block of a larger one.
  Index largest_rotated, rotated_block;
};

const Sizes& sizes_for(Device device);

bool library_is_faster(Device device, runtime::Routine routine, Index count, Index rows, Index columns);

}  // namespace kiln::detail::linalg
