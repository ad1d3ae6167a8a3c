// Positive definite matrices: their Cholesky factors, and solving with those.
#pragma once

#include "kiln/linalg/detail/triangular.hpp"
#include "kiln/linalg/kernels/cholesky.hpp"

namespace kiln {
namespace detail::linalg::inline KILN_DETAIL_MODE {

template <class T, int Rank>
Array<T, Rank> cholesky(const Queue& queue, const Array<T, Rank>& a, bool upper) {
  check_square_matrices("cholesky", a.shape());
  Array<T, Rank> factor(a.shape(), a.device());
  const auto work = [&] {
    Solving call("cholesky", queue, a, a);
    linalg::add_substitution(call);
    call.kernels().cholesky = team_kernel<Cholesky, T>(queue);
    call.add_report();
    factor_cholesky(call, a, factor, upper);
  };
  const auto solve = [&](const auto& lower, const auto& sides) {
    return linalg::solve_triangular("cholesky", queue, lower, sides, {});
  };
  if (!by_rule<Operation::cholesky>(a, upper, solve, work, factor)) work();
  return factor;
}

}  // namespace detail::linalg::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// The lower triangle `l` for which `l` times its adjoint is `a`, or with `Triangle::upper` that adjoint.
/// Only that triangle of `a` is read. A matrix that is not positive definite is an error at the next wait.
template <ArrayLike A>
[[nodiscard]] auto cholesky(const Queue& queue, const A& a, Triangle triangle = Triangle::lower) {
  const auto matrices = detail::linalg::matrices_of<detail::linalg::Solved<A>>("cholesky", queue, a);
  return detail::linalg::cholesky(queue, matrices, triangle == Triangle::upper);
}
[[nodiscard]] auto cholesky(const ArrayLike auto& a, Triangle triangle = Triangle::lower) {
  return kiln::cholesky(detail::queue_for("cholesky", a), a, triangle);
}

/// `solve`, with the `factor` that `cholesky` gave for that triangle.
template <ArrayLike A, ArrayLike B>
[[nodiscard]] auto cholesky_solve(const Queue& queue, const A& factor, const B& b,
                                  Triangle triangle = Triangle::lower) {
  using T = detail::linalg::Solved<A, B>;
  const char* const operation = "cholesky_solve";
  const bool upper = triangle == Triangle::upper;
  const auto stored = detail::linalg::matrices_of<T>(operation, queue, factor);
  const auto lower = upper ? kiln::matrix_transpose(stored) : stored;
  return detail::linalg::with_sides<T>(operation, queue, b, [&](const auto& sides) {
    return detail::linalg::solve_triangular(operation, queue, lower, sides, {.conjugate = upper},
                                            /*then_adjoint=*/true);
  });
}
[[nodiscard]] auto cholesky_solve(const ArrayLike auto& factor, const ArrayLike auto& b,
                                  Triangle triangle = Triangle::lower) {
  return kiln::cholesky_solve(detail::queue_for("cholesky_solve", factor, b), factor, b, triangle);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
