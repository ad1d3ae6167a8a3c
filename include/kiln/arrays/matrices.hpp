// Outer products, triangles and diagonals of matrices. Each function takes an optional leading `Queue`.
#pragma once

#include <type_traits>

#include "kiln/arrays/products.hpp"
#include "kiln/arrays/rearrange.hpp"

namespace kiln {

/// The half of a square matrix that is read, with its diagonal.
enum class Triangle : bool { lower, upper };

inline namespace KILN_DETAIL_MODE {

/// The matrix of `x(i) * y(j)`.
auto outer(const Queue& queue, const VectorLike auto& x, const VectorLike auto& y) {
  return detail::copy_of("outer", queue, x.unsqueezed(1) * y);
}
auto outer(const VectorLike auto& x, const VectorLike auto& y) {
  return kiln::outer(detail::queue_for("outer", x, y), x, y);
}

/// The Kronecker product of two matrices.
auto kron(const Queue& queue, const MatrixLike auto& a, const MatrixLike auto& b) {
  const auto blocks = detail::materialize("kron", queue, a).unsqueezed(1).unsqueezed(3) *
                      detail::materialize("kron", queue, b).unsqueezed(1);
  return detail::copy_of("kron", queue, blocks)
      .reshape({a.extent(0) * b.extent(0), a.extent(1) * b.extent(1)});
}
auto kron(const MatrixLike auto& a, const MatrixLike auto& b) {
  return kiln::kron(detail::queue_for("kron", a, b), a, b);
}

/// A copy with zeros above the diagonal `(i, i + offset)`.
auto tril(const Queue& queue, const MatricesLike auto& a, Index offset = 0) {
  const detail::Ramp<2> diagonals({a.extent(-2), a.extent(-1)}, {-1, 1});
  return detail::copy_of("tril", queue, kiln::map(detail::KeepTriangle<false>{offset}, a, diagonals));
}
auto tril(const MatricesLike auto& a, Index offset = 0) {
  return kiln::tril(detail::queue_for("tril", a), a, offset);
}

/// A copy with zeros below that diagonal.
auto triu(const Queue& queue, const MatricesLike auto& a, Index offset = 0) {
  const detail::Ramp<2> diagonals({a.extent(-2), a.extent(-1)}, {-1, 1});
  return detail::copy_of("triu", queue, kiln::map(detail::KeepTriangle<true>{offset}, a, diagonals));
}
auto triu(const MatricesLike auto& a, Index offset = 0) {
  return kiln::triu(detail::queue_for("triu", a), a, offset);
}

/// A square matrix of zeros, with a vector on the diagonal `(i, i + offset)`.
template <ArrayLike E>
auto diag(const Queue& queue, const E& v, Index offset = 0) {
  detail::Require<E::rank == 1,
                  "kiln: diag makes a matrix from a vector. For a matrix's diagonal, write a.diagonal()">
      vector;
  Shape<1> size = v.shape();
  detail::extend_shape("diag", size, size, Shape(detail::Magnitude{}(offset)), 0);
  auto matrix = kiln::zeros<typename E::value_type>(queue, {size[0], size[0]});
  matrix.diagonal(offset).assign(queue, v);
  return matrix;
}
auto diag(const ArrayLike auto& v, Index offset = 0) {
  return kiln::diag(detail::queue_for("diag", v), v, offset);
}

/// The sum of the diagonal, widened as by `sum`.
template <MatrixLike E>
auto trace(const E& a, const ReductionOption auto&... options) {
  const Queue& queue = detail::option::find<detail::option::queue>(options..., detail::queue_for("trace", a));
  return detail::reduce_with("trace", detail::materialize("trace", queue, a).diagonal(),
                             detail::adding<detail::SumOf<E>>(), options...);
}
auto trace(const Queue& queue, const MatrixLike auto& a, const ReductionOption auto&... options) {
  return kiln::trace(a, options..., queue);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
