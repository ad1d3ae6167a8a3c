// The solvers' drivers in libkiln, which cut an operation into launches of the kernels that they are given.
#pragma once

#include <optional>
#include <span>

#include "kiln/detail/expression/operand.hpp"

namespace kiln::detail::linalg {

/// How the factors of a product are read, and whether only the lower triangle of the result matters.
struct Update {
  bool conjugate_a = false, conjugate_b = false, lower_only = false;
};

/// The kernels of one element type. An operation fills in only those that it needs, so no others are
/// compiled.
struct Kernels {
  int element_bytes;
  bool is_complex;
  KernelDescriptor *repacking, *arrange;
  KernelDescriptor *report = nullptr, *elimination = nullptr, *trace_pivots = nullptr, *determinant = nullptr;
  KernelDescriptor *cholesky = nullptr, *substitution = nullptr, *reflection = nullptr;
  KernelDescriptor *jacobi = nullptr, *row_lengths = nullptr, *order_values = nullptr, *schur = nullptr;
  /// `c -= a * b`, for operands of rank 3.
  void (*subtract_product)(const Submission& submission, const Operand& a, const Operand& b, const Operand& c,
                           Update update) = nullptr;
};

/// One call of a solver. Its inputs have been noted in the submission, and broadcast to `batch`.
struct Call {
  Submission& submission;
  Kernels kernels;
  std::span<const Index> batch;
};

/// Which triangle of a matrix is solved, and how it is read.
struct TriangleForm {
  bool upper = false, conjugate = false, unit_diagonal = false;
};

#pragma GCC visibility push(default)

/// Throws unless the last two extents are equal.
void check_square_matrices(const char* operation, std::span<const Index> shape);

/// Gives the shape of the solutions of systems with matrices `a` and right-hand sides `b`, or throws.
void shape_solutions(const char* operation, std::span<const Index> a, std::span<const Index> b,
                     std::span<Index> solutions);

/// The tolerance for singular values, or its default. Throws if it is negative or NaN.
double tolerance_for(const char* operation, std::optional<double> tolerance, std::span<const Index> shape,
                     double epsilon);

// Results are new, dense arrays. A null pointer stands for one that is not wanted.

/// With no `b`, it gives the inverse. With `marks`, it notes the singular matrices there, and does not fail.
void solve_systems(const Call& call, const Operand& a, const Operand* b, const Operand& x,
                   const Operand* marks = nullptr);
void factor_lu(const Call& call, const Operand& a, const Operand& factors, const Operand& pivots);
void solve_factored(const Call& call, const Operand& factors, const Operand& pivots, const Operand& b,
                    const Operand& x);
void split_lu(const Call& call, const Operand& a, const Operand& p, const Operand& l, const Operand& u);
void find_determinants(const Call& call, const Operand& a, const Operand& values, const Operand* logarithms);

void factor_cholesky(const Call& call, const Operand& a, const Operand& factor, bool upper);
/// With `then_adjoint`, it goes on to solve with the adjoint of the triangle.
void solve_triangles(const Call& call, const Operand& a, const Operand& b, const Operand& x,
                     TriangleForm form, bool then_adjoint);

void factor_qr(const Call& call, const Operand& a, const Operand& q, const Operand& r);
void solve_by_qr(const Call& call, const Operand& a, const Operand& b, const Operand& x);

void find_eigenvalues(const Call& call, const Operand& a, bool upper, const Operand& values,
                      const Operand* vectors);
void find_general_eigenvalues(const Call& call, const Operand& a, const Operand& values,
                              const Operand* vectors);
void find_singular_values(const Call& call, const Operand& a, const Operand* u, const Operand& s,
                          const Operand* vh);

#pragma GCC visibility pop

}  // namespace kiln::detail::linalg
