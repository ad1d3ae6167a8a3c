// The arguments of the solvers' kernels. They name no element type, so that libkiln can fill them in.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/kernel/divisor.hpp"

namespace kiln::detail::linalg {

/// One matrix of a batch.
template <class T>
struct Matrix {
  T& operator()(Index row, Index column) const { return data[row * row_stride + column * column_stride]; }

  T* data;
  Index row_stride, column_stride;
};

/// Where the matrices of a batch lie. The strides count elements.
template <class Void>
struct Matrices {
  explicit operator bool() const { return data != nullptr; }
  template <class T>
  Matrix<T> at(Index matrix) const {
    return {static_cast<T*>(data) + matrix * batch_stride, row_stride, column_stride};
  }

  Void* data = nullptr;
  Index batch_stride = 0, row_stride = 0, column_stride = 0;
};

using Read = Matrices<const void>;
using Written = Matrices<void>;

/// How a launch is cut into jobs, each of which a team of items does in its own part of local memory.
struct Teams {
  Index jobs = 0;
  /// The jobs of one matrix are neighbours.
  Divisor jobs_per_matrix;
  SmallDivisor size;
  int per_group = 1;
  int local_bytes = 0;
};

/// How many steps of an elimination are applied to a row at once, from registers.
constexpr int slab_width(std::size_t element_bytes) { return element_bytes <= 8 ? 8 : 4; }

/// What a copy makes of a matrix.
enum class Part : std::uint8_t {
  all,
  lower,
  upper,
  /// What is below the diagonal, with ones on it.
  unit_lower,
  /// The lower triangle, and its conjugate above.
  hermitian,
  /// The signs of the diagonal; with no source, the identity.
  signs,
};

/// Multiplication by the power of two that brings the largest magnitude to between 1 and 4, or by its
/// inverse.
enum class Scaling : std::uint8_t {
  none,
  apply,
  /// The same, but what holds a NaN or an infinity becomes zero, so that no iteration meets one.
  apply_or_clear,
  undo,
};

struct ArrangeArguments {
  /// Rows for each item.
  static constexpr int band = 4;

  Read from;
  /// If there is none, the kernel raises each of `exponents` to that of its largest element.
  Written to;
  /// Columns of `int`s that say which row is read, and which is written. A negative row is not written.
  Read from_rows, to_rows;
  /// The exponent fields of the largest magnitudes: a row of `int`s, or one for all columns.
  Written exponents;
  Index items, rows;
  Divisor columns, bands;
  Part part;
  Scaling scaling;
  bool conjugate;
};

/// The members that end in `_at` are offsets into a team's local memory, here and below.
struct EliminationArguments {
  Teams teams;
  Read a;
  /// The right-hand sides; if there are `sides` but no `b`, the identity.
  Read b;
  /// The solution if there are `sides`, and otherwise the first `kept_rows` of the factors.
  Written result;
  /// The rows of `a` that take part, unless all do; and for each job, those that became its pivots.
  const int* candidates;
  int* winners;
  /// A column of `int`s in LAPACK's form, to which `first_row` is added.
  Written pivots;
  /// For each matrix, four lists with an entry for each pivot: two of rows to read, and two of where they go.
  int* moves;
  int* failed;
  /// The `rows` are cut into blocks, of which the first so many have one more.
  int rows, block_rows, longer_blocks;
  int columns, sides, steps, kept_rows, first_row;
  int leading, slabs_at, order_at, rows_at, offers_at, strengths_at, pivots_at;
};

struct CholeskyArguments {
  Teams teams;
  Read a;
  Written factor;
  int* failed;
  int rows;
  /// How many items share each row.
  int sharing;
  int leading, slabs_at, roots_at;
};

/// For a lower triangle. A job has a strip of the columns of `x`.
struct SubstitutionArguments {
  Teams teams;
  Read a;
  Written x;
  int* failed;
  Index columns;
  int rows, strip;
  bool conjugate, unit_diagonal;
  int leading, slabs_at, corner_at, pivots_at;
};

enum class Reflecting : std::uint8_t { factor, apply, apply_adjoint };

/// The rows of a column that an item of the GPU body holds.
constexpr int reflection_depth(std::size_t element_bytes) { return 2 * slab_width(element_bytes); }

/// A job has a block of rows, and unless it factors them, a strip of the columns of `x`.
struct ReflectionArguments {
  Teams teams;
  Written x;
  /// The reflections' vectors below the diagonal of each block, and their factors on it.
  Written vectors;
  /// The rows come in runs of `width`, which start `run_stride` apart in `x`.
  Index rows, run_stride, columns;
  Divisor strips;
  SmallDivisor run;
  int block_rows, runs, width, strip;
  /// A team is a grid with 2^`across_bits` items in each row.
  int across_bits;
  Reflecting action;
  int leading, strip_at, sums_at, heads_at, reflections_at;
};

/// The rows of a matrix are cut into an even number of `blocks`. A job has a pair of them, and one of some
/// `shares` of their columns. A launch takes any of three stages, and the rest pass their results through
/// global memory.
struct JacobiArguments {
  Teams teams;
  /// A square matrix, and then any further columns that its rows' rotations are applied to.
  Written x;
  /// For each job, the products of its rows; for each pair, what its rotations add to the identity.
  Written products, rotations;
  /// For each matrix, how many sweeps have found work.
  int* sweeps;
  int rows, columns, blocks, block_rows, strip;
  /// `earlier_shares` are those in which the products were found.
  int shares, earlier_shares;
  int sweep, round, passes, inner_sweeps;
  /// Rows count as orthogonal if the cosine between them is within so many epsilons.
  int tolerance;
  /// Whether the matrix is to become diagonal, rather than its rows orthogonal. Then the rotations of its
  /// rows are followed by their conjugates, in a launch on its transpose.
  bool is_hermitian, conjugate;
  bool multiplies, diagonalizes, rotates;
  int change_at, strip_at, turns_at;
};

struct SchurArguments {
  Teams teams;
  /// The matrices, and what starts as the identity if there are `vectors`.
  Written a, basis;
  /// Three rows, and then as many as `basis` has.
  Written scratch;
  Written values, vectors;
  const int* exponents;
  int* failed;
  int rows;
};

/// A kernel with an item for each row of each matrix.
struct RowArguments {
  Read from;
  Written to;
  Index items;
  Divisor per_matrix;
  int rows, length;
};

struct OrderArguments {
  /// From a column of real numbers to another.
  RowArguments rows;
  /// Where each value came from.
  int* order;
  const int* exponents;
  bool falling;
};

struct DeterminantArguments {
  Read factors;
  const int* pivots;
  /// The determinants; or if there are `logarithms`, their signs.
  void* values;
  void* logarithms;
  Index count;
  int rows;
};

enum class Fault : std::uint8_t { singular, indefinite, not_finite, no_convergence };

/// A matrix has failed if its mark is at least `least`.
struct ReportArguments {
  const int* marks;
  Index count;
  Divisor extents[max_rank];
  int least;
  Fault fault;
};

}  // namespace kiln::detail::linalg
