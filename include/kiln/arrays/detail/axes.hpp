// Views along an axis that is chosen at run time, for arrays and expressions alike.
#pragma once

#include <utility>

#include "kiln/arrays/detail/checks.hpp"
#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/reduce/plan.hpp"

namespace kiln::detail {

template <int Rank>
Shape<Rank> axes_in_order() {
  Shape<Rank> order;
  for (int axis = 0; axis < Rank; ++axis) order[axis] = axis;
  return order;
}

/// The order that takes each axis of `from` to its place in `to`, and keeps that of the others.
template <int Rank, int count>
auto order_moving(const char* operation, Shape<count> from, Shape<count> to) {
  Require<(count <= Rank), "kiln: the array has fewer axes than are named"> enough_axes;
  for (Index& axis : from) axis = from_first(axis, Rank);
  for (Index& axis : to) axis = from_first(axis, Rank);
  Shape<Rank - count> others, places;
  split_axes(operation, axes_in_order<Rank>(), from, others);
  split_axes(operation, axes_in_order<Rank>(), to, places);
  Shape<Rank> order;
  for (int k = 0; k < count; ++k) order[to[k]] = from[k];
  for (int k = 0; k < Rank - count; ++k) order[places[k]] = others[k];
  return order;
}

/// The order that brings some axes to the front, or to the back.
template <int Rank, int count>
auto order_gathering(const char* operation, const Shape<count>& axes, bool at_back) {
  Shape<count> places = axes_in_order<count>();
  for (Index& place : places) place += at_back ? Rank - count : 0;
  return detail::order_moving<Rank>(operation, axes, places);
}

/// The axes that an `Axis` or `Axes` names.
template <class A>
auto axes_of(const A& named) {
  Require<(option::kind<A> & (option::axis | option::axes)) != 0, "kiln: Write an axis as Axis{1}"> an_axis;
  if constexpr (option::kind<A> == option::axis) {
    return Shape(named.index);
  } else {
    return named.indices;
  }
}

template <ArrayLike E>
auto swapped(const E& a, int first, int second) {
  Shape<E::rank> order = axes_in_order<E::rank>();
  std::swap(order[first], order[second]);
  return a.permuted(order);
}

/// A slice along one axis.
template <ArrayLike E>
auto narrowed(const E& a, int axis, const Slice& slice) {
  return detail::swapped(detail::swapped(a, 0, axis).slice(slice), 0, axis);
}

/// Without its first axes, at index 0 of each.
template <int count, ArrayLike E>
auto without_first(const E& a) {
  if constexpr (count == 0) {
    return a;
  } else {
    return detail::without_first<count - 1>(a.slice(0));
  }
}

inline namespace KILN_DETAIL_MODE {

/// Row-major elements with no gaps: the source itself, if it is that already. By default `T` is its own type.
template <class Named = void, ArrayLike E>
auto dense(const char* operation, const Queue& queue, const E& source) {
  using T = NamedOr<Named, E>;
  if constexpr (std::same_as<E, Array<T, E::rank>>) {
    if (source.is_contiguous()) return detail::materialize(operation, queue, source);
  }
  return detail::evaluate<T>({operation, &queue}, source);
}

/// The elements in row-major order, as a vector. A vector stays what it is, even if it is an expression.
template <ArrayLike E>
auto as_vector(const char* operation, const Queue& queue, const E& source) {
  if constexpr (E::rank == 1) {
    return source;
  } else {
    return detail::dense(operation, queue, source).reshape(source.size());
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
