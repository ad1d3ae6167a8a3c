// NumPy's functions that rearrange axes. As there, each gives a view of an array, which shares its elements.
// Of an expression, each gives an expression.
#pragma once

#include <tuple>
#include <vector>

#include "kiln/arrays/detail/axes.hpp"

namespace kiln {

/// Without an `Axis` or `Axes` whose extent is 1.
template <ArrayLike E, AxisOption... A>
[[nodiscard]] auto squeeze(const E& a, const A&... axes) {
  detail::Require<sizeof...(A) == 1,
                  "kiln: a rank is fixed when compiling, so name the axes: squeeze(a, Axis{0})">
      named;
  const auto removed = detail::axes_of(axes...);
  const auto moved = a.permuted(detail::order_gathering<E::rank>("squeeze", removed, /*at_back=*/false));
  for (int k = 0; k < removed.rank; ++k)
    detail::check_between("squeeze", "the axis's extent", moved.extent(k), 1, 1);
  return detail::without_first<decltype(removed)::rank>(moved);
}

/// With an extent of 1 at an `Axis` or `Axes` of the result.
template <ArrayLike E, AxisOption A = Axis>
[[nodiscard]] auto expand_dims(const E& a, const A& axes = Axis{0}) {
  const auto added = detail::axes_of(axes);
  constexpr int count = decltype(added)::rank;
  Shape<E::rank + count> shape;
  for (int k = 0; k < shape.rank; ++k) shape[k] = k < count ? 1 : a.extent(k - count);
  return a.broadcast_to(shape).permuted(
      detail::order_moving<E::rank + count>("expand_dims", detail::axes_in_order<count>(), added));
}

/// With an axis, or several, in a new place. The others keep their order.
template <ArrayLike E>
[[nodiscard]] auto moveaxis(const E& a, detail::AxisNumber from, detail::AxisNumber to) {
  return a.permuted(detail::order_moving<E::rank>("moveaxis", Shape(from.index), Shape(to.index)));
}
template <ArrayLike E, int count>
[[nodiscard]] auto moveaxis(const E& a, const Axes<count>& from, const Axes<count>& to) {
  return a.permuted(detail::order_moving<E::rank>("moveaxis", from.indices, to.indices));
}

/// With two axes exchanged.
template <ArrayLike E>
[[nodiscard]] auto swapaxes(const E& a, detail::AxisNumber first, detail::AxisNumber second) {
  return detail::swapped(a, first.among("swapaxes", E::rank), second.among("swapaxes", E::rank));
}

/// With the last two axes exchanged, which transposes each matrix of a stack.
template <ArrayLike E>
[[nodiscard]] auto matrix_transpose(const E& a) {
  detail::Require<(E::rank >= 2), "kiln: matrix_transpose takes a matrix, or a stack of them"> matrices;
  return detail::swapped(a, E::rank - 2, E::rank - 1);
}

/// From last to first along an `Axis` or `Axes`, or else along all.
template <ArrayLike E, AxisOption A>
[[nodiscard]] auto flip(const E& a, const A& axes) {
  const auto named = detail::axes_of(axes);
  detail::order_gathering<E::rank>("flip", named, /*at_back=*/false);  // refuses an axis that is named twice
  return [&]<std::size_t... k>(std::index_sequence<k...>) {
    const auto selector = [&](int axis) {
      bool flips = false;
      for (const Index other : named) flips |= detail::from_first(other, E::rank) == axis;
      return Slice{}.by(flips ? -1 : 1);
    };
    return a.slice(selector(k)...);
  }(std::make_index_sequence<E::rank>{});
}
template <ArrayLike E>
[[nodiscard]] auto flip(const E& a) {
  return [&]<std::size_t... k>(std::index_sequence<k...>) {
    return kiln::flip(a, Axes<E::rank>{k...});
  }(std::make_index_sequence<E::rank>{});
}

/// A `std::vector` of the slices along an `Axis`, by default the first. It undoes `stack`.
template <ArrayLike E, AxisOption A = Axis>
[[nodiscard]] auto unstack(const E& a, const A& axis = Axis{0}) {
  const auto moved = a.permuted(detail::order_moving<E::rank>("unstack", detail::axes_of(axis), Shape(0)));
  std::vector<decltype(moved.slice(0))> slices;
  for (Index k = 0; k < moved.extent(0); ++k) slices.push_back(moved.slice(k));
  return slices;
}

/// The shape that several shapes broadcast to.
template <int... ranks>
[[nodiscard]] auto broadcast_shapes(const Shape<ranks>&... shapes) {
  Shape<detail::highest_rank<ranks...>> shape;
  for (Index& extent : shape) extent = 1;
  int rank = 0;
  ((detail::broadcast_shapes("broadcast_shapes", shape, rank, shapes), rank = ranks > rank ? ranks : rank),
   ...);
  return shape;
}

/// A `std::tuple` of the arrays, each stretched to that shape.
[[nodiscard]] auto broadcast_arrays(const ArrayLike auto&... arrays) {
  const auto shape = kiln::broadcast_shapes(arrays.shape()...);
  return std::make_tuple(arrays.broadcast_to(shape)...);
}

inline namespace KILN_DETAIL_MODE {

/// The elements in row-major order, as a vector: a view of an array with no gaps, and otherwise a new array.
[[nodiscard]] auto ravel(const Queue& queue, const ArrayLike auto& a) {
  return detail::dense("ravel", queue, a).reshape(a.size());
}
[[nodiscard]] auto ravel(const ArrayLike auto& a) { return kiln::ravel(detail::queue_for("ravel", a), a); }

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
