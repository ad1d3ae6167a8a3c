// Cholesky's method, which halves the columns of a matrix until a team can factor their diagonal block.
#include <algorithm>

#include "linalg/triangular.hpp"

namespace kiln::detail::linalg {
namespace {

class CholeskyDriver {
 public:
  CholeskyDriver(const Operation& operation, const Batch& indefinite, Index order)
      : operation_(operation), indefinite_(indefinite), most_rows_(operation.sizes().largest_cholesky) {
    CholeskyArguments trial{};
    while (most_rows_ > 1 &&
           !operation.fits(operation.kernels().cholesky, lay_out(trial, std::min(most_rows_, order))))
      most_rows_ /= 2;
  }

  /// `a` is read only on and below its diagonal.
  void factor(const Batch& a, const Batch& factor) const {
    if (a.rows <= most_rows_) return factor_whole(a, factor);
    operation_.copy(a, factor, {.part = Part::lower});
    factor_columns(factor);
    // Products may have written above the diagonal.
    operation_.copy(factor, factor, {.part = Part::lower});
  }

 private:
  TeamNeeds lay_out(CholeskyArguments& arguments, Index rows) const {
    LocalSpace space;
    arguments.rows = static_cast<int>(rows);
    arguments.leading = arguments.rows | 1;
    space.reserve(rows * arguments.leading, operation_.element_bytes());
    arguments.slabs_at = space.reserve(rows, operation_.slab_bytes());
    arguments.roots_at = space.reserve(rows, operation_.real_bytes());
    // Items share rows if there are too few matrices to keep the device busy.
    const Index owners = operation_.team_size(rows);
    const bool is_idle = indefinite_.count < 2 * operation_.compute_units() && !operation_.is_serial();
    arguments.sharing = is_idle && owners >= 32 ? static_cast<int>(std::max<Index>(256 / owners, 1)) : 1;
    return {owners * arguments.sharing, space.bytes()};
  }

  void factor_whole(const Batch& a, const Batch& factor) const {
    CholeskyArguments arguments{};
    arguments.a = a;
    arguments.factor = factor;
    arguments.failed = indefinite_.first<int>();
    const TeamNeeds needs = lay_out(arguments, a.rows);
    operation_.launch(operation_.kernels().cholesky, arguments.teams, a.count, 1, needs);
  }

  /// Some columns, from the diagonal down, to which all earlier ones have been applied.
  void factor_columns(const Batch& a) const {
    if (a.columns <= most_rows_) {
      const Batch square = a.first_rows(a.columns);
      factor_whole(square, square);
      substitute(operation_, square, a.corner(a.columns, 0).transposed(), {.conjugate = true});
      return;
    }
    const Index cut = split_point(a.columns, most_rows_);
    const Batch left = a.block(cut, 0, a.rows - cut, cut), right = a.corner(cut, cut);
    factor_columns(a.first_columns(cut));
    operation_.subtract_product(left, left.first_rows(right.columns).transposed(), right,
                                {.conjugate_b = true, .lower_only = true});
    factor_columns(right);
  }

  const Operation& operation_;
  Batch indefinite_;
  Index most_rows_;
};

void factor_by_library(Operation& operation, const Batch& a, const Batch& factor) {
  const Batch work = operation.allocate_column_major(a.count, a.rows, a.rows);
  operation.copy(a.transposed(), work.transposed(), {.part = Part::upper});
  operation.report(operation.call_library(Routine::cholesky, work).marks, Fault::indefinite);
  // Some libraries take a NaN for a positive number.
  operation.report_not_finite(operation.measure(work.diagonal(), false), Fault::indefinite);
  operation.copy(work, factor, {.part = Part::lower});
}

}  // namespace

void factor_cholesky(const Call& call, const Operand& a, const Operand& factor, bool upper) {
  Operation operation(call);
  // The transpose of a Hermitian matrix is its conjugate, whose lower factor is the transpose of the upper
  // one.
  const Batch matrices = upper ? operation.input(a).transposed() : operation.input(a);
  const Batch result = upper ? operation.output(factor).transposed() : operation.output(factor);
  if (result.empty()) return;
  if (operation.prefers_library(Routine::cholesky, result.count, result.rows, result.rows))
    return factor_by_library(operation, matrices, result);
  const Batch indefinite = operation.marks(result.count);
  CholeskyDriver(operation, indefinite, result.rows).factor(matrices, result);
  operation.report(indefinite, Fault::indefinite);
}

}  // namespace kiln::detail::linalg
