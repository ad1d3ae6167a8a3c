// The QR factorization, and least squares for matrices of full rank.
#pragma once

#include "kiln/linalg/detail/triangular.hpp"
#include "kiln/linalg/kernels/reflection.hpp"

namespace kiln {

/// Whether `qr` and `svd` give only as many orthonormal vectors as the matrix's lesser extent, or square
/// matrices of them.
enum class Basis : bool { reduced, complete };

/// What `qr` gives: `a` is `q * r`.
template <class T, int Rank>
struct Qr {
  /// Orthonormal columns, and an upper triangle with a real diagonal.
  Array<T, Rank> q, r;
};

inline namespace KILN_DETAIL_MODE {

/// The `Qr` factors of matrices of any shape and rank.
template <ArrayLike A>
[[nodiscard]] auto qr(const Queue& queue, const A& a, Basis basis = Basis::reduced) {
  using namespace detail::linalg;
  using T = Solved<A>;
  const auto matrices = matrices_of<T>("qr", queue, a);
  const Index rows = a.extent(-2), columns = a.extent(-1);
  const Index vectors = basis == Basis::complete ? rows : smaller(rows, columns);
  Qr<T, A::rank> result{for_each_matrix<T>(matrices, rows, vectors),
                        for_each_matrix<T>(matrices, vectors, columns)};
  Solving call("qr", queue, matrices, matrices);
  call.kernels().reflection = team_kernel<Reflection, T>(queue);
  factor_qr(call, matrices, result.q, result.r);
  return result;
}
[[nodiscard]] auto qr(const ArrayLike auto& a, Basis basis = Basis::reduced) {
  return kiln::qr(detail::queue_for("qr", a), a, basis);
}

/// The `x` of `lstsq`, found far sooner, for matrices that are known to have full rank. An exact zero on the
/// diagonal of `r` is an error at the next wait.
template <ArrayLike A, ArrayLike B>
[[nodiscard]] auto qr_solve(const Queue& queue, const A& a, const B& b) {
  using namespace detail::linalg;
  using T = Solved<A, B>;
  const auto matrices = matrices_of<T>("qr_solve", queue, a);
  return with_sides<T>("qr_solve", queue, b, [&](const auto& sides) {
    auto x = solutions_of("qr_solve", matrices, sides);
    Solving call("qr_solve", queue, x, matrices, sides);
    call.kernels().reflection = team_kernel<Reflection, T>(queue);
    add_substitution(call);
    call.add_report();
    solve_by_qr(call, matrices, sides, x);
    return x;
  });
}
[[nodiscard]] auto qr_solve(const ArrayLike auto& a, const ArrayLike auto& b) {
  return kiln::qr_solve(detail::queue_for("qr_solve", a, b), a, b);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
