// Ranks, pseudo-inverses and least squares. Each counts a singular value as zero unless it exceeds a
// `tolerance` times the greatest. By default that is the type's epsilon times the matrix's greater extent.
#pragma once

#include <limits>
#include <optional>

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/math.hpp"
#include "kiln/linalg/spectra.hpp"

namespace kiln {

/// What `lstsq` gives.
template <class X, class Residuals, class Rank, class Values>
struct LeastSquares {
  /// The shortest of the solutions that leave the least residual.
  X x;
  /// For each right-hand side, the sum of the squared magnitudes of `b - a * x`.
  Residuals residuals;
  /// As `matrix_rank` gives it.
  Rank rank;
  /// As `svdvals` gives them.
  Values s;
};

namespace detail::linalg {

/// Whether a singular value counts.
template <class R>
struct Counts {
  bool operator()(R value, R greatest) const { return value > tolerance * greatest; }

  R tolerance;
};

/// Divides by a singular value that counts.
template <class T>
struct OverValue {
  T operator()(const T& x, Real<T> value, Real<T> greatest) const {
    return counts(value, greatest) ? x / value : T{};
  }

  Counts<Real<T>> counts;
};

struct SquaredGap {
  auto operator()(const auto& a, const auto& b) const { return linalg::squared_magnitude(a - b); }
};

template <class T, int Rank>
Counts<Real<T>> counts_for(const char* operation, const Array<T, Rank>& a, std::optional<double> tolerance) {
  using R = Real<T>;
  return {static_cast<R>(tolerance_for(operation, tolerance, a.shape(), std::numeric_limits<R>::epsilon()))};
}

/// The first of each matrix's values, which broadcasts against them all.
template <class R, int Rank>
Array<R, Rank> greatest_of(const Array<R, Rank>& values) {
  return values.transposed().slice(Slice{0, smaller(values.extent(-1), Index{1})}).transposed();
}

inline namespace KILN_DETAIL_MODE {

template <class R, int Rank>
auto count_values(const Queue& queue, const Array<R, Rank>& s, Counts<R> counts) {
  return linalg::per_matrix(queue,
                            kiln::count(queue, kiln::map(counts, s, linalg::greatest_of(s)), Axis{-1}));
}

/// The conjugate transposes, with no copy of real matrices.
template <class T, int Rank>
auto adjoints(const Array<T, Rank>& a) {
  if constexpr (Complex<T>) {
    return kiln::conj(kiln::matrix_transpose(a));
  } else {
    return kiln::matrix_transpose(a);
  }
}

/// `v * rows`, after each of the rows has been divided by its singular value.
template <class T, int Rank, class Rows>
auto undo_stretching(const Queue& queue, const Svd<T, Rank>& parts, Counts<Real<T>> counts,
                     const Rows& rows) {
  const auto divided = kiln::map(OverValue<T>{counts}, rows, parts.s.unsqueezed(-1),
                                 linalg::greatest_of(parts.s).unsqueezed(-1));
  return kiln::matmul(queue, linalg::adjoints(parts.vh), divided);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail::linalg

inline namespace KILN_DETAIL_MODE {

/// How many singular values count. For a single matrix it is a number on the host, for which it waits.
template <ArrayLike A>
[[nodiscard]] auto matrix_rank(const Queue& queue, const A& a, std::optional<double> tolerance = {}) {
  using namespace detail::linalg;
  const auto matrices = matrices_of<Solved<A>>("matrix_rank", queue, a);
  const auto counts = counts_for("matrix_rank", matrices, tolerance);
  return count_values(queue, singular_values("matrix_rank", queue, matrices), counts);
}
[[nodiscard]] auto matrix_rank(const ArrayLike auto& a, std::optional<double> tolerance = {}) {
  return kiln::matrix_rank(detail::queue_for("matrix_rank", a), a, tolerance);
}

/// The Moore-Penrose inverse of matrices of any shape and rank.
template <ArrayLike A>
[[nodiscard]] auto pinv(const Queue& queue, const A& a, std::optional<double> tolerance = {}) {
  using namespace detail::linalg;
  const auto matrices = matrices_of<Solved<A>>("pinv", queue, a);
  const auto counts = counts_for("pinv", matrices, tolerance);
  const auto parts = decompose("pinv", queue, matrices);
  return undo_stretching(queue, parts, counts, adjoints(parts.u));
}
[[nodiscard]] auto pinv(const ArrayLike auto& a, std::optional<double> tolerance = {}) {
  return kiln::pinv(detail::queue_for("pinv", a), a, tolerance);
}

/// The `LeastSquares` solution of `a * x = b`, for matrices of any shape and rank. `b` is as for `solve`.
template <ArrayLike A, ArrayLike B>
[[nodiscard]] auto lstsq(const Queue& queue, const A& a, const B& b, std::optional<double> tolerance = {}) {
  using namespace detail::linalg;
  using T = Solved<A, B>;
  const auto matrices = matrices_of<T>("lstsq", queue, a);
  const auto counts = counts_for("lstsq", matrices, tolerance);
  constexpr int rank = detail::highest_rank<A::rank, B::rank>;
  Array<detail::Real<T>, rank - 1> residuals;
  Array<detail::Real<T>, A::rank - 1> s;
  auto x = with_sides<T>("lstsq", queue, b, [&](const auto& sides) {
    Shape<rank> shape;
    shape_solutions("lstsq", matrices.shape(), sides.shape(), shape);
    const auto parts = decompose("lstsq", queue, matrices);
    auto solutions = undo_stretching(queue, parts, counts, kiln::matmul(queue, adjoints(parts.u), sides));
    residuals =
        kiln::sum(queue, kiln::map(SquaredGap{}, sides, kiln::matmul(queue, matrices, solutions)), Axis{-2});
    s = parts.s;
    return solutions;
  });
  auto ranks = count_values(queue, s, counts);
  return LeastSquares<decltype(x), decltype(residuals), decltype(ranks), decltype(s)>{x, residuals, ranks, s};
}
[[nodiscard]] auto lstsq(const ArrayLike auto& a, const ArrayLike auto& b,
                         std::optional<double> tolerance = {}) {
  return kiln::lstsq(detail::queue_for("lstsq", a, b), a, b, tolerance);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
