// Diagonals and traces of batches of matrices.
#pragma once

#include "kiln/linalg/detail/call.hpp"

namespace kiln {

/// The elements `(i, i + offset)` of each matrix, along a last axis. Of an array it is a view, and of an
/// expression an expression.
template <ArrayLike E>
[[nodiscard]] auto diagonal(const E& a, Index offset = 0) {
  detail::Require<(E::rank >= 2),
                  "kiln: diagonal takes a matrix, or a batch of them. To make one, write diag">
      matrices;
  if constexpr (detail::is_array<E>) {
    using T = typename E::value_type;
    const Shape<2> extents(a.extent(-2), a.extent(-1)), steps(a.stride(-2), a.stride(-1));
    const auto first = Array<T, 2>(a.buffer(), {detail::address_of(a), extents, steps}).diagonal(offset);
    return Array<T, E::rank - 1>(a.buffer(), {a.empty() ? detail::address_of(a) : detail::address_of(first),
                                              detail::linalg::batch_with(a.shape(), first.extent(0)),
                                              detail::linalg::batch_with(a.strides(), first.stride(0))});
  } else {
    return a.viewed(a.shape(), [&](const auto& array) { return kiln::diagonal(array, offset); });
  }
}

inline namespace KILN_DETAIL_MODE {

/// The sum of that diagonal of each matrix of a batch.
template <ArrayLike E>
  requires(E::rank > 2)
[[nodiscard]] auto trace(const Queue& queue, const E& a, Index offset = 0) {
  return detail::reduce_with("trace", kiln::diagonal(a, offset), detail::adding<detail::SumOf<E>>(), Axis{-1},
                             queue);
}
template <ArrayLike E>
  requires(E::rank > 2)
[[nodiscard]] auto trace(const E& a, Index offset = 0) {
  return kiln::trace(detail::queue_for("trace", a), a, offset);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
