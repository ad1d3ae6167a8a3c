// Products of stacks of matrices.
#pragma once

#include "kiln/arrays/axes.hpp"
#include "kiln/arrays/detail/linear_algebra.hpp"

namespace kiln {

/// A matrix, or a stack of matrices along leading axes.
template <class E>
concept MatricesLike = ArrayLike<E> && E::rank >= 2;

namespace detail::inline KILN_DETAIL_MODE {

/// The three have the same leading axes.
template <class T, int Rank>
void multiply_each(const Queue& queue, const Array<T, Rank>& a, const Array<T, Rank>& b,
                   const Array<T, Rank>& c) {
  if constexpr (Rank == 2) {
    detail::multiply_into("matmul", queue, 1, a, b, 0, c);
  } else {
    for (Index k = 0; k < c.extent(0); ++k) detail::multiply_each(queue, a.slice(k), b.slice(k), c.slice(k));
  }
}

/// Small products are one reduction for the whole stack, since a launch for each would take longer.
template <class T, class A, class B>
auto multiply_stacks(const Queue& queue, const A& a, const B& b) {
  if constexpr (A::rank == 1) {
    return kiln::squeeze(detail::multiply_stacks<T>(queue, a.unsqueezed(0), b), Axis{-2});
  } else if constexpr (B::rank == 1) {
    return kiln::squeeze(detail::multiply_stacks<T>(queue, a, b.unsqueezed(1)), Axis{-1});
  } else {
    const Index rows = a.extent(-2), terms = a.extent(-1), columns = b.extent(-1);
    check_factors("matmul", Shape(rows, terms), Shape(b.extent(-2), columns));
    const auto left = detail::materialize<T>("matmul", queue, a);
    const auto right = detail::materialize<T>("matmul", queue, b);
    const auto products =
        detail::express("matmul", DotTerm<Computed<T>, false>{}, left.unsqueezed(-1), right.unsqueezed(-3));
    constexpr Index least_for_a_launch = 1 << 21;
    if (columns == 1 || rows == 1 || rows * terms * columns < least_for_a_launch)
      return detail::materialize<T>(
          "matmul", queue, detail::reduce_with("matmul", products, adding<Computed<T>>(), Axis{-2}, queue));
    constexpr int rank = highest_rank<A::rank, B::rank>;
    const auto stack_of = [&](Index height, Index width) {
      Shape<rank> shape;
      for (int axis = 0; axis < rank; ++axis) shape[axis] = products.extent(axis);
      shape[rank - 2] = height, shape[rank - 1] = width;
      return shape;
    };
    Array<T, rank> result(stack_of(rows, columns), queue.device());
    detail::multiply_each(queue, left.broadcast_to(stack_of(rows, terms)),
                          right.broadcast_to(stack_of(terms, columns)), result);
    return result;
  }
}

}  // namespace detail::inline KILN_DETAIL_MODE
}  // namespace kiln
