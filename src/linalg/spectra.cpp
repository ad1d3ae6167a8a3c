// Eigenvalues and singular values, by Jacobi's method on pairs of blocks of rows. For the singular values of
// all but a small square matrix it works on the triangle of a QR factorization, which makes it converge
// sooner: Drmac and Veselic, "New fast and accurate Jacobi SVD algorithm I", 2008.
#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <vector>

#include "kernel/describe.hpp"
#include "linalg/qr.hpp"

namespace kiln::detail::linalg {
namespace {

/// Some ten are usual.
constexpr int most_sweeps = 60;

class JacobiDriver {
 public:
  /// `x` is square matrices, with any further columns to their right.
  JacobiDriver(Operation& operation, const Batch& x, bool is_hermitian)
      : operation_(operation), x_(x), sweeps_(operation.marks(x.count)) {
    arguments_.x = x;
    arguments_.sweeps = sweeps_.first<int>();
    arguments_.rows = static_cast<int>(x.rows);
    arguments_.columns = static_cast<int>(x.columns);
    arguments_.tolerance = std::max(4, static_cast<int>(std::sqrt(x.rows)));
    arguments_.is_hermitian = is_hermitian;
    arguments_.multiplies = !is_hermitian;
    arguments_.diagonalizes = arguments_.rotates = true;
    arguments_.shares = arguments_.passes = arguments_.inner_sweeps = 1;
    const Sizes& sizes = operation.sizes();
    Index block_rows = x.rows <= sizes.largest_rotated ? divide_up(x.rows, 2) : sizes.rotated_block;
    while (block_rows > 1 && !operation.fits(operation.kernels().jacobi, lay_out(block_rows)))
      block_rows = std::min(divide_up(block_rows, 2), sizes.rotated_block);
    pairs_ = divide_up(x.rows, 2 * block_rows);
    arguments_.blocks = static_cast<int>(2 * pairs_);
    needs_ = lay_out(divide_up(x.rows, arguments_.blocks));
  }

  void run() {
    if (pairs_ == 1) {
      arguments_.passes = arguments_.is_hermitian ? 1 : most_sweeps;
      arguments_.inner_sweeps = arguments_.is_hermitian ? most_sweeps : 12;
      launch(arguments_);
      return operation_.report(sweeps_, Fault::no_convergence);
    }
    const std::vector<JacobiArguments> stages = plan_stages();
    int sweep = 0;
    do {
      for (int round = 0; round < arguments_.blocks - 1; ++round) {
        for (JacobiArguments stage : stages) {
          stage.sweep = sweep;
          stage.round = round;
          launch(stage);
        }
      }
    } while (++sweep < most_sweeps && !has_converged(sweep));
    operation_.report(sweeps_, Fault::no_convergence, most_sweeps);
  }

 private:
  TeamNeeds lay_out(Index block_rows) {
    const Index order = 2 * block_rows, bytes = operation_.element_bytes();
    const Index strip = std::min<Index>(x_.rows, bytes > 8 ? 32 : 64);
    LocalSpace space;
    arguments_.block_rows = static_cast<int>(block_rows);
    arguments_.strip = static_cast<int>(strip);
    space.reserve(order * (order + 1), bytes);
    arguments_.change_at = space.reserve(order * (order + 1), bytes);
    arguments_.strip_at = space.reserve((order + 1) * strip + (operation_.is_serial() ? 16 : 0), bytes);
    arguments_.turns_at = space.reserve(block_rows, bytes == 4 ? 16 : 32);
    const auto items =
        std::bit_floor(static_cast<std::uint64_t>(block_rows * block_rows / (x_.count > 256 ? 2 : 1)));
    return {std::clamp<Index>(static_cast<Index>(items), 2, 256), space.bytes()};
  }

  /// The launches of a round. If the pairs are too few to fill the device, jobs share their columns, and each
  /// stage is a launch of its own.
  std::vector<JacobiArguments> plan_stages() {
    const Index jobs = x_.count * pairs_, order = 2 * Index{arguments_.block_rows};
    const Index wanted = operation_.compute_units() * (operation_.is_serial() ? 1 : 4) / jobs;
    const auto shares_of = [&](Index columns) {
      return static_cast<int>(std::clamp<Index>(wanted, 1, divide_up(columns, arguments_.strip)));
    };
    if (wanted > 1 || arguments_.is_hermitian) arguments_.rotations = operation_.allocate(jobs, order, order);
    JacobiArguments products = arguments_, diagonal = arguments_, rows = arguments_;
    rows.multiplies = rows.diagonalizes = false;
    rows.shares = shares_of(x_.columns);
    std::vector<JacobiArguments> stages{arguments_};
    if (wanted > 1) {
      diagonal.multiplies = diagonal.rotates = products.diagonalizes = products.rotates = false;
      stages = {diagonal, rows};
    }
    if (wanted > 1 && !arguments_.is_hermitian) {
      stages[0].earlier_shares = products.shares = std::min(shares_of(x_.rows), 8);
      stages[0].products = products.products = operation_.allocate(jobs * products.shares, order, order);
      stages.insert(stages.begin(), products);
    }
    if (arguments_.is_hermitian) {
      JacobiArguments& columns = stages.emplace_back(rows);
      columns.x = x_.transposed();
      columns.columns = columns.rows;
      columns.shares = shares_of(x_.rows);
      columns.conjugate = true;
    }
    return stages;
  }

  void launch(JacobiArguments arguments) const {
    operation_.launch(operation_.kernels().jacobi, arguments.teams, x_.count, pairs_ * arguments.shares,
                      needs_);
  }

  /// It waits to see. A graph has all the sweeps instead, and those of a matrix that is done return at once.
  bool has_converged(int after) const {
    return !operation_.is_recorded() && operation_.greatest(sweeps_) < after;
  }

  Operation& operation_;
  Batch x_, sweeps_;
  Index pairs_ = 0;
  JacobiArguments arguments_{};
  TeamNeeds needs_{};
};

/// Sorts a column of real numbers into `sorted`, at their true scale. Returns where each came from.
Batch order_values(Operation& operation, const Batch& values, const Batch& exponents, const Batch& sorted,
                   bool falling) {
  const Batch order = operation.integers(values.count, values.rows);
  const auto length = static_cast<int>(values.rows);
  const OrderArguments arguments{{values, sorted, values.count * length, Divisor(length), length, length},
                                 order.first<int>(),
                                 exponents.first<int>(),
                                 falling};
  operation.launch(operation.kernels().order_values, &arguments, arguments.rows.items);
  return order;
}

Batch real_parts(const Operation& operation, Batch numbers) {
  const Index parts = numbers.element_bytes / operation.real_bytes();
  numbers.element_bytes /= parts;
  for (Index* stride : {&numbers.batch_stride, &numbers.row_stride, &numbers.column_stride}) *stride *= parts;
  return numbers;
}

/// Square matrices for Jacobi's method, with the identity beside them if their rotations are wanted.
Batch rotated_copy(Operation& operation, const Batch& a, const Copying& how, bool keeps_rotations) {
  const Index order = a.columns;
  const Batch x = operation.allocate(a.count, order, keeps_rotations ? 2 * order : order);
  operation.copy(a, x.first_columns(order), how);
  operation.set_identity(x.corner(0, order));
  return x;
}

/// Whether the columns are orthonormal, but for rounding. It waits to see.
bool are_orthonormal(Operation& operation, const Batch& vectors) {
  const Batch errors = operation.allocate(vectors.count, vectors.rows, vectors.rows);
  operation.set_identity(errors);
  operation.subtract_product(vectors.transposed(), vectors, errors, {.conjugate_a = true});
  // `measure` gives the exponent field of the greatest error. This is the field of the type's epsilon.
  const int epsilon = operation.real_bytes() == 4 ? 127 - 23 : 1023 - 52;
  return operation.greatest(operation.measure(errors, false)) <=
         epsilon + std::ilogb(32 * std::sqrt(vectors.rows));
}

/// Returns false if Jacobi's method must do the work after all. For some matrices of low rank, such as a
/// chequerboard of 0 and 1, a GPU's library gives up, or returns vectors that are far from orthogonal.
bool eigenvalues_by_library(Operation& operation, const Batch& lower, Copying how, const Batch& sorted,
                            const Operand* vectors) {
  const Index order = lower.rows;
  if (!operation.prefers_library(Routine::eigenvalues, lower.count, order, order)) return false;
  const Batch work = operation.allocate_column_major(lower.count, order, order);
  const Batch found = operation.allocate(lower.count, order, 1, operation.real_bytes());
  how.conjugate = !how.conjugate;
  operation.copy(lower, work.transposed(), how);
  const Routine routine = vectors != nullptr ? Routine::eigenvectors : Routine::eigenvalues;
  const Batch failed = operation.call_library(routine, work, found).marks;
  if (!operation.queue().device().is_gpu()) {
    operation.report(failed, Fault::no_convergence);
  } else if ((vectors != nullptr && !are_orthonormal(operation, work)) || operation.greatest(failed) > 0) {
    return false;
  }
  order_values(operation, found, how.exponents, sorted, false);
  if (vectors != nullptr) operation.copy(work, operation.output(*vectors));
  return true;
}

/// The decomposition of square matrices, which `how` makes of `a`. `u` and `v` may be empty.
struct SquareSvd {
  bool by_library(Operation& operation) const {
    if (!operation.prefers_library(Routine::singular_values, a.count, order, order)) return false;
    const auto square = [&] { return operation.allocate_column_major(a.count, order, order); };
    const Batch work = square(), left = square(), right = square();
    const Batch values = operation.allocate(a.count, order, 1, operation.real_bytes());
    operation.copy(a, work, how);
    const auto [outcome, failed] = operation.call_library(
        u.empty() ? Routine::singular_values : Routine::singular_vectors, work, values, left, right);
    if (outcome == runtime::Outcome::declined) return false;
    operation.report(failed, Fault::no_convergence);
    order_values(operation, values, exponents, s, true);
    operation.copy(left, u);
    const bool is_adjoint = outcome == runtime::Outcome::done;
    operation.copy(is_adjoint ? right.transposed() : right, v, {.conjugate = is_adjoint});
    return true;
  }

  /// The rotations `j` make the rows of `j * a` orthogonal. So `u` is the adjoint of `j`, and the rows lie
  /// along the columns of `v`.
  void by_jacobi(Operation& operation) const {
    const Batch x = rotated_copy(operation, a, how, !u.empty());
    JacobiDriver(operation, x, /*is_hermitian=*/false).run();
    const Batch lengths = operation.allocate(a.count, order, 1, operation.real_bytes());
    const RowArguments arguments{
        x, lengths, a.count * order, Divisor(order), static_cast<int>(order), static_cast<int>(order)};
    operation.launch(operation.kernels().row_lengths, &arguments, arguments.items);
    const Batch sources = order_values(operation, lengths, exponents, s, true);
    if (u.empty()) return;
    operation.copy(x.corner(0, order), u.transposed(), {.conjugate = true, .from_rows = sources});
    // Rows that are zero, or lost in rounding, have no direction. A QR factorization gives them one.
    const Batch directions = operation.allocate(a.count, order, order);
    operation.copy(x, directions, {.conjugate = true, .from_rows = sources});
    const Batch scales = operation.measure(directions.transposed(), true);
    Reflections(operation, directions.transposed(), {.scaling = Scaling::apply, .exponents = scales})
        .form(v, true);
  }

  Batch a;
  Index order;
  Copying how;
  Batch exponents, u, s, v;
};

}  // namespace

double tolerance_for(const char* operation, std::optional<double> tolerance, std::span<const Index> shape,
                     double epsilon) {
  if (tolerance && !(*tolerance >= 0)) refuse(operation, "the tolerance must be 0 or more");
  return tolerance.value_or(epsilon * static_cast<double>(std::ranges::max(shape.last(2))));
}

void find_eigenvalues(const Call& call, const Operand& a, bool upper, const Operand& values,
                      const Operand* vectors) {
  Operation operation(call);
  const Batch lower = upper ? operation.input(a).transposed() : operation.input(a);
  if (lower.empty()) return;
  const Index order = lower.rows;
  const Batch sorted = operation.output(values, order);
  const Batch exponents = operation.measure(lower, false, Part::lower);
  const Copying how{.part = Part::hermitian,
                    .conjugate = upper,
                    .scaling = Scaling::apply_or_clear,
                    .exponents = exponents};
  if (!eigenvalues_by_library(operation, lower, how, sorted, vectors)) {
    const Batch x = rotated_copy(operation, lower, how, vectors != nullptr);
    JacobiDriver(operation, x, /*is_hermitian=*/true).run();
    const Batch sources =
        order_values(operation, real_parts(operation, x.diagonal()), exponents, sorted, false);
    if (vectors != nullptr)
      operation.copy(x.corner(0, order), operation.output(*vectors).transposed(),
                     {.conjugate = true, .from_rows = sources});
  }
  operation.report_not_finite(exponents, Fault::not_finite);
}

void find_singular_values(const Call& call, const Operand& a, const Operand* u, const Operand& s,
                          const Operand* vh) {
  Operation operation(call);
  const Batch given = operation.input(a);
  // A wide matrix is transposed, which exchanges the transposes of `u` and `vh`.
  const bool is_wide = given.rows < given.columns;
  const Batch tall = is_wide ? given.transposed() : given;
  Batch left, right;
  if (u != nullptr) {
    left = is_wide ? operation.output(*vh).transposed() : operation.output(*u);
    right = is_wide ? operation.output(*u).transposed() : operation.output(*vh);
  }
  if (tall.empty()) return operation.set_identity(left);
  const Index order = tall.columns;
  const Batch exponents = operation.measure(tall, false);
  const Batch v = u != nullptr ? operation.allocate(tall.count, order, order) : Batch{};
  SquareSvd square{tall,
                   order,
                   {.scaling = Scaling::apply_or_clear, .exponents = exponents},
                   exponents,
                   left.block(0, 0, v.rows, v.rows),
                   operation.output(s, order),
                   v};
  const bool is_square = tall.rows == order;
  if (is_square && order <= operation.sizes().largest_rotated) {
    if (!square.by_library(operation)) square.by_jacobi(operation);
  } else if (!is_square || !square.by_library(operation)) {
    const Reflections reflections(operation, tall, square.how);
    square.a = reflections.triangle();
    square.how = {.part = Part::upper};
    if (!is_square) operation.set_identity(left);
    if (is_square || !square.by_library(operation)) square.by_jacobi(operation);
    reflections.apply(left, false);
  }
  operation.copy(v.transposed(), right, {.conjugate = true});
  operation.report_not_finite(exponents, Fault::not_finite);
}

}  // namespace kiln::detail::linalg
