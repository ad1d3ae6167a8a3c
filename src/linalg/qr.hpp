// The QR factorization of a batch, kept as reflections.
#pragma once

#include <vector>

#include "linalg/operation.hpp"

namespace kiln::detail::linalg {

class Reflections {
 public:
  /// Factors a copy of `a`, which `how` makes. That must scale it.
  Reflections(Operation& operation, const Batch& a, const Copying& how);

  /// `r` is the upper triangle of this.
  const Batch& triangle() const { return work_; }
  /// Overwrites `x` with `q * x`, or with the adjoint of `q` times `x`.
  void apply(const Batch& x, bool adjoint) const;
  /// Sets `q` to the first columns of the whole `q`. With `positive`, they go with a diagonal of `r` that is
  /// not negative.
  void form(const Batch& q, bool positive = false) const;

 private:
  /// Some rows of a panel, of which each block has reflections of its own.
  struct Level {
    Index first, width, rows, run_stride, block_rows;
    /// Where its vectors start among all of them.
    Index offset;
  };

  void plan();
  void run(const Level& level, const Batch& x, Reflecting action) const;

  Operation& operation_;
  bool by_library_;
  Batch work_;
  /// The vectors of all levels, or the library's factors.
  Batch stored_;
  std::vector<Level> levels_;
};

}  // namespace kiln::detail::linalg
