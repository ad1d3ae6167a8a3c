// Solving triangular systems.
#pragma once

#include "kiln/linalg/detail/triangular.hpp"

namespace kiln {

/// Whether a triangle's diagonal is read, or taken to be ones.
enum class Diagonal : bool { stored, ones };

inline namespace KILN_DETAIL_MODE {

/// The vector or matrix `x` for which that triangle of `a`, times `x`, is `b`. Leading axes are a batch, and
/// broadcast. A zero on the diagonal is an error at the next wait.
template <ArrayLike A, ArrayLike B>
[[nodiscard]] auto solve_triangular(const Queue& queue, const A& a, const B& b, Triangle triangle,
                                    Diagonal diagonal = Diagonal::stored) {
  using T = detail::linalg::Solved<A, B>;
  const char* const operation = "solve_triangular";
  const auto matrices = detail::linalg::matrices_of<T>(operation, queue, a);
  return detail::linalg::with_sides<T>(operation, queue, b, [&](const auto& sides) {
    return detail::linalg::solve_triangular(
        operation, queue, matrices, sides,
        {.upper = triangle == Triangle::upper, .unit_diagonal = diagonal == Diagonal::ones});
  });
}
[[nodiscard]] auto solve_triangular(const ArrayLike auto& a, const ArrayLike auto& b, Triangle triangle,
                                    Diagonal diagonal = Diagonal::stored) {
  return kiln::solve_triangular(detail::queue_for("solve_triangular", a, b), a, b, triangle, diagonal);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
