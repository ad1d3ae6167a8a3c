// Square systems, inverses and determinants, by Gaussian elimination.
#pragma once

#include "kiln/linalg/detail/lu.hpp"

namespace kiln {

/// What `lu` gives: `a` is `p * l * u`.
template <class T, int Rank>
struct Lu {
  /// A permutation matrix, a lower triangle with ones on its diagonal, and an upper triangle.
  Array<T, Rank> p, l, u;
};

/// What `lu_factor` gives, in the form of LAPACK's `getrf`.
template <class T, int Rank>
struct LuFactors {
  /// `u`, with `l` below its diagonal.
  Array<T, Rank> factors;
  /// Step `k` exchanged row `k` with row `pivots(k) - 1`.
  Array<int, Rank - 1> pivots;
};

/// What `slogdet` gives: the determinant is `sign * exp(logabsdet)`.
template <class Sign, class Logarithm>
struct SignedLogarithm {
  /// Of magnitude 1, or 0 for a singular matrix.
  Sign sign;
  /// The natural logarithm of the magnitude.
  Logarithm logabsdet;
};

inline namespace KILN_DETAIL_MODE {

/// The `x` for which `a * x` is `b`, which is a vector if it has one axis. Leading axes are a batch, and
/// broadcast. A singular matrix is an error at the next wait.
template <ArrayLike A, ArrayLike B>
[[nodiscard]] auto solve(const Queue& queue, const A& a, const B& b) {
  using T = detail::linalg::Solved<A, B>;
  const auto matrices = detail::linalg::matrices_of<T>("solve", queue, a);
  return detail::linalg::with_sides<T>("solve", queue, b, [&](const auto& sides) {
    return detail::linalg::solve("solve", queue, matrices, sides);
  });
}
[[nodiscard]] auto solve(const ArrayLike auto& a, const ArrayLike auto& b) {
  return kiln::solve(detail::queue_for("solve", a, b), a, b);
}

/// The inverse of each matrix. A singular one is an error at the next wait.
template <ArrayLike A>
[[nodiscard]] auto inv(const Queue& queue, const A& a) {
  return detail::linalg::invert("inv", queue,
                                detail::linalg::matrices_of<detail::linalg::Solved<A>>("inv", queue, a));
}
[[nodiscard]] auto inv(const ArrayLike auto& a) { return kiln::inv(detail::queue_for("inv", a), a); }

/// The determinant of each matrix. That of a single matrix is a number on the host, for which it waits.
template <ArrayLike A>
[[nodiscard]] auto det(const Queue& queue, const A& a) {
  const auto matrices = detail::linalg::matrices_of<detail::linalg::Solved<A>>("det", queue, a);
  return detail::linalg::per_matrix(queue, detail::linalg::determinants("det", queue, matrices));
}
[[nodiscard]] auto det(const ArrayLike auto& a) { return kiln::det(detail::queue_for("det", a), a); }

/// The same as a `SignedLogarithm`, which is in range even if the determinant is not.
template <ArrayLike A>
[[nodiscard]] auto slogdet(const Queue& queue, const A& a) {
  using T = detail::linalg::Solved<A>;
  const auto matrices = detail::linalg::matrices_of<T>("slogdet", queue, a);
  const auto logarithms = detail::linalg::for_each_matrix<detail::Real<T>>(matrices);
  const auto sign = detail::linalg::per_matrix(
      queue, detail::linalg::determinants("slogdet", queue, matrices, &logarithms));
  const auto logabsdet = detail::linalg::per_matrix(queue, logarithms);
  return SignedLogarithm<std::decay_t<decltype(sign)>, std::decay_t<decltype(logabsdet)>>{sign, logabsdet};
}
[[nodiscard]] auto slogdet(const ArrayLike auto& a) {
  return kiln::slogdet(detail::queue_for("slogdet", a), a);
}

/// The `Lu` factors of matrices of any shape, singular ones too.
template <ArrayLike A>
[[nodiscard]] auto lu(const Queue& queue, const A& a) {
  using namespace detail::linalg;
  using T = Solved<A>;
  const auto matrices = matrices_of<T>("lu", queue, a);
  const Index rows = a.extent(-2), columns = a.extent(-1), steps = smaller(rows, columns);
  Lu<T, A::rank> result{for_each_matrix<T>(matrices, rows, rows), for_each_matrix<T>(matrices, rows, steps),
                        for_each_matrix<T>(matrices, steps, columns)};
  Solving call("lu", queue, matrices, matrices);
  add_elimination(call);
  add_permutation(call);
  split_lu(call, matrices, result.p, result.l, result.u);
  return result;
}
[[nodiscard]] auto lu(const ArrayLike auto& a) { return kiln::lu(detail::queue_for("lu", a), a); }

/// The same as `LuFactors`, which take less memory, and which `lu_solve` takes.
template <ArrayLike A>
[[nodiscard]] auto lu_factor(const Queue& queue, const A& a) {
  using namespace detail::linalg;
  using T = Solved<A>;
  const auto matrices = matrices_of<T>("lu_factor", queue, a);
  LuFactors<T, A::rank> result{Array<T, A::rank>(a.shape(), queue.device()),
                               for_each_matrix<int>(matrices, smaller(a.extent(-2), a.extent(-1)))};
  Solving call("lu_factor", queue, matrices, matrices);
  add_elimination(call);
  factor_lu(call, matrices, result.factors, result.pivots);
  return result;
}
[[nodiscard]] auto lu_factor(const ArrayLike auto& a) {
  return kiln::lu_factor(detail::queue_for("lu_factor", a), a);
}

/// `solve`, with matrices that have been factored already.
template <class Element, int Rank, ArrayLike B>
[[nodiscard]] auto lu_solve(const Queue& queue, const LuFactors<Element, Rank>& a, const B& b) {
  using T = detail::linalg::Solved<Array<Element>, B>;
  const auto factors = detail::linalg::matrices_of<T>("lu_solve", queue, a.factors);
  return detail::linalg::with_sides<T>("lu_solve", queue, b, [&](const auto& sides) {
    return detail::linalg::solve_with_factors(queue, factors, a.pivots, sides);
  });
}
template <class Element, int Rank>
[[nodiscard]] auto lu_solve(const LuFactors<Element, Rank>& a, const ArrayLike auto& b) {
  return kiln::lu_solve(detail::queue_for("lu_solve", a.factors, b), a, b);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
