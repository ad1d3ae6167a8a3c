// Products over chosen axes, and the norms and tests of a matrix's structure. Each function takes an optional
// leading `Queue`.
#pragma once

#include "kiln/arrays/axes.hpp"
#include "kiln/arrays/matrices.hpp"
#include "kiln/arrays/vectors.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The sums of `conj(a) * b` along an `Axis`, by default the last. The other axes broadcast.
template <ArrayLike A, ArrayLike B>
[[nodiscard]] auto vecdot(const A& a, const B& b, const AxisOption auto&... axis) {
  auto submission = detail::submit<detail::option::axis>("vecdot", axis...);
  detail::use_operands(submission, detail::operands_of(a, b));
  const auto last = [&]<class E>(const E& e) {
    return kiln::moveaxis(e, detail::axis_among("vecdot", E::rank, -1, axis...), -1);
  };
  const auto first = last(a);
  const auto second = last(b);
  detail::check_paired("vecdot", "the vectors", Shape(first.extent(-1)), Shape(second.extent(-1)));
  using T = detail::Widened<detail::Promoted<A, B>>;
  const auto terms = detail::express("vecdot", detail::DotTerm<T, true>{}, first, second);
  if constexpr (A::rank == 1 && B::rank == 1) {
    return detail::reduce_with("vecdot", terms, detail::adding<T>(), submission.queue());
  } else {
    return detail::reduce_with("vecdot", terms, detail::adding<T>(), Axis{-1}, submission.queue());
  }
}
[[nodiscard]] auto vecdot(const Queue& queue, const ArrayLike auto& a, const ArrayLike auto& b,
                          const AxisOption auto&... axis) {
  return kiln::vecdot(a, b, axis..., queue);
}

/// The sums of products over some axes of `a` and as many of `b`. The result has the other axes of `a`, and
/// then those of `b`. `tensordot<n>(a, b)` takes the last `n` of `a` and the first `n` of `b`, by default 2.
template <ArrayLike A, ArrayLike B, int count>
[[nodiscard]] auto tensordot(const Queue& queue, const A& a, const B& b, const Axes<count>& of_a,
                             const Axes<count>& of_b) {
  const auto left = a.permuted(detail::order_gathering<A::rank>("tensordot", of_a.indices, /*at_back=*/true));
  const auto right =
      b.permuted(detail::order_gathering<B::rank>("tensordot", of_b.indices, /*at_back=*/false));
  constexpr int outer = A::rank - count;
  const std::span<const Index> first(left.shape()), second(right.shape());
  detail::check_paired("tensordot", "the summed axes", first.last(count), second.first(count));
  Shape<A::rank + B::rank - 2 * count> shape;
  Index rows = 1, columns = 1, terms = 1;
  for (int k = 0; k < outer; ++k) rows *= shape[k] = first[k];
  for (int k = outer; k < shape.rank; ++k) columns *= shape[k] = second[k - outer + count];
  for (int k = 0; k < count; ++k) terms *= second[k];
  return kiln::matmul(queue, detail::dense("tensordot", queue, left).reshape({rows, terms}),
                      detail::dense("tensordot", queue, right).reshape({terms, columns}))
      .reshape(shape);
}
template <int count>
[[nodiscard]] auto tensordot(const ArrayLike auto& a, const ArrayLike auto& b, const Axes<count>& of_a,
                             const Axes<count>& of_b) {
  return kiln::tensordot(detail::queue_for("tensordot", a, b), a, b, of_a, of_b);
}
template <int count = 2>
[[nodiscard]] auto tensordot(const Queue& queue, const ArrayLike auto& a, const ArrayLike auto& b) {
  return [&]<int... k>(std::integer_sequence<int, k...>) {
    return kiln::tensordot(queue, a, b, Axes<count>((k - count)...), Axes<count>(k...));
  }(std::make_integer_sequence<int, count>{});
}
template <int count = 2>
[[nodiscard]] auto tensordot(const ArrayLike auto& a, const ArrayLike auto& b) {
  return kiln::tensordot<count>(detail::queue_for("tensordot", a, b), a, b);
}

/// The operator norm that goes with `norm_1`: the largest sum of the magnitudes of a column. It waits.
[[nodiscard]] auto operator_norm_1(const Queue& queue, const MatrixLike auto& a) {
  return kiln::norm_inf(queue, kiln::norm_1(queue, a, Axis{0}));
}
[[nodiscard]] auto operator_norm_1(const MatrixLike auto& a) {
  return kiln::operator_norm_1(detail::queue_for("operator_norm_1", a), a);
}

/// The one that goes with `norm_inf`: the same of a row.
[[nodiscard]] auto operator_norm_inf(const Queue& queue, const MatrixLike auto& a) {
  return kiln::operator_norm_1(queue, a.transposed());
}
[[nodiscard]] auto operator_norm_inf(const MatrixLike auto& a) {
  return kiln::operator_norm_1(a.transposed());
}

/// Whether a matrix equals its transpose. Like the next two, it waits.
[[nodiscard]] bool is_symmetric(const Queue& queue, const MatrixLike auto& a) {
  return kiln::equal(queue, a, a.transposed());
}
[[nodiscard]] bool is_symmetric(const MatrixLike auto& a) { return kiln::equal(a, a.transposed()); }

/// Whether it equals the conjugate of that.
[[nodiscard]] bool is_hermitian(const Queue& queue, const MatrixLike auto& a) {
  return kiln::equal(queue, a, kiln::conj(a.transposed()));
}
[[nodiscard]] bool is_hermitian(const MatrixLike auto& a) {
  return kiln::equal(a, kiln::conj(a.transposed()));
}

/// Whether it is zero outside that triangle, which ends at the diagonal `(i, i + offset)`.
[[nodiscard]] bool is_triangular(const Queue& queue, const MatrixLike auto& a, Triangle triangle,
                                 Index offset = 0) {
  const Index sign = triangle == Triangle::lower ? 1 : -1;
  const detail::Ramp<2> diagonals(a.shape(), {-sign, sign});
  return !kiln::any(queue, kiln::map(detail::KeepTriangle<true>{sign * offset + 1}, a, diagonals));
}
[[nodiscard]] bool is_triangular(const MatrixLike auto& a, Triangle triangle, Index offset = 0) {
  return kiln::is_triangular(detail::queue_for("is_triangular", a), a, triangle, offset);
}

}  // namespace kiln::inline KILN_DETAIL_MODE
