// Eigenvalues of Hermitian matrices, and singular values. A matrix that holds a NaN or an infinity is an
// error at the next wait.
#pragma once

#include "kiln/linalg/detail/spectra.hpp"
#include "kiln/linalg/qr.hpp"

namespace kiln {

/// What `eigh` gives.
template <class T, int Rank>
struct Eigenpairs {
  /// From the least to the greatest.
  Array<detail::Real<T>, Rank - 1> values;
  /// Orthonormal, with a column for each value.
  Array<T, Rank> vectors;
};

/// What `svd` gives: `a` is `u * diag(s) * vh`.
template <class T, int Rank>
struct Svd {
  /// Orthonormal columns.
  Array<T, Rank> u;
  /// From the greatest to the least.
  Array<detail::Real<T>, Rank - 1> s;
  /// Orthonormal rows.
  Array<T, Rank> vh;
};

namespace detail::linalg::inline KILN_DETAIL_MODE {

template <class T, int Rank>
Svd<T, Rank> decompose(const char* operation, const Queue& queue, const Array<T, Rank>& a,
                       Basis basis = Basis::reduced) {
  const Index rows = a.extent(-2), columns = a.extent(-1), least = smaller(rows, columns);
  const auto u = linalg::for_each_matrix<T>(a, rows, basis == Basis::complete ? rows : least);
  const auto vh = linalg::for_each_matrix<T>(a, basis == Basis::complete ? columns : least, columns);
  return {u, linalg::singular_values(operation, queue, a, &u, &vh), vh};
}

}  // namespace detail::linalg::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// The `Eigenpairs` of symmetric or Hermitian matrices, of which only that triangle is read.
template <ArrayLike A>
[[nodiscard]] auto eigh(const Queue& queue, const A& a, Triangle triangle = Triangle::lower) {
  using T = detail::linalg::Solved<A>;
  const auto matrices = detail::linalg::matrices_of<T>("eigh", queue, a);
  const Array<T, A::rank> vectors(a.shape(), queue.device());
  return Eigenpairs<T, A::rank>{
      detail::linalg::eigenvalues("eigh", queue, matrices, triangle == Triangle::upper, &vectors), vectors};
}
[[nodiscard]] auto eigh(const ArrayLike auto& a, Triangle triangle = Triangle::lower) {
  return kiln::eigh(detail::queue_for("eigh", a), a, triangle);
}

/// Their `values` alone.
template <ArrayLike A>
[[nodiscard]] auto eigvalsh(const Queue& queue, const A& a, Triangle triangle = Triangle::lower) {
  const auto matrices = detail::linalg::matrices_of<detail::linalg::Solved<A>>("eigvalsh", queue, a);
  return detail::linalg::eigenvalues("eigvalsh", queue, matrices, triangle == Triangle::upper);
}
[[nodiscard]] auto eigvalsh(const ArrayLike auto& a, Triangle triangle = Triangle::lower) {
  return kiln::eigvalsh(detail::queue_for("eigvalsh", a), a, triangle);
}

/// The `Svd` of matrices of any shape and rank.
template <ArrayLike A>
[[nodiscard]] auto svd(const Queue& queue, const A& a, Basis basis = Basis::reduced) {
  const auto matrices = detail::linalg::matrices_of<detail::linalg::Solved<A>>("svd", queue, a);
  return detail::linalg::decompose("svd", queue, matrices, basis);
}
[[nodiscard]] auto svd(const ArrayLike auto& a, Basis basis = Basis::reduced) {
  return kiln::svd(detail::queue_for("svd", a), a, basis);
}

/// Its `s` alone.
template <ArrayLike A>
[[nodiscard]] auto svdvals(const Queue& queue, const A& a) {
  const auto matrices = detail::linalg::matrices_of<detail::linalg::Solved<A>>("svdvals", queue, a);
  return detail::linalg::singular_values("svdvals", queue, matrices);
}
[[nodiscard]] auto svdvals(const ArrayLike auto& a) {
  return kiln::svdvals(detail::queue_for("svdvals", a), a);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
