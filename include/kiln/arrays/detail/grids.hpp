// Makes the results of `meshgrid`, `pad` and `roll` out of copies between views.
#pragma once

#include <tuple>
#include <utility>

#include "kiln/arrays/detail/axes.hpp"
#include "kiln/detail/algorithms/loop.hpp"
#include "kiln/detail/algorithms/pad.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class Vectors, std::size_t... k>
auto span_grid(const Queue& queue, bool swaps, const Vectors& vectors, std::index_sequence<k...> /*all*/) {
  Require<((std::remove_cvref_t<std::tuple_element_t<k, Vectors>>::rank == 1) && ...),
          "kiln: meshgrid takes vectors">
      ranks;
  constexpr int last = sizeof...(k) - 1;
  const auto spread = [&](const auto& vector, int axis) {
    Shape<last + 1> shape(std::get<k>(vectors).size()...);
    std::swap(shape[axis], shape[last]);
    const auto grid = detail::swapped(vector.broadcast_to(shape), axis, last);
    return detail::copy_of("meshgrid", queue, detail::swapped(grid, 0, swaps ? 1 : 0));
  };
  return std::make_tuple(spread(std::get<k>(vectors), k)...);
}

/// A small result takes one launch. The middle of a large one is a plain copy, which is faster.
template <class T, int Rank, class E, class Body>
void write_padded(const Queue& queue, Array<T, Rank> rest, const E& source, Body padding) {
  if (source.size() < 1 << 21) return detail::loop_over({"pad", &queue}, rest.shape(), padding, rest, source);
  for (int axis = 0; axis < Rank; ++axis) {
    const Index before = padding.before[axis], end = before + source.extent(axis);
    for (const Slice side : {Slice{0, before}, Slice{end, rest.extent(axis)}}) {
      const Array<T, Rank> border = detail::narrowed(rest, axis, side);
      padding.before[axis] = before - side.begin;
      detail::loop_over({"pad", &queue}, border.shape(), padding, border, source);
    }
    rest = detail::narrowed(rest, axis, {before, end});
    padding.before[axis] = 0;
  }
  detail::assign_elements(Mode{}, {"pad", &queue}, rest, source);
}

/// Each axis from `axis` on that has a shift cuts the copy in two.
template <class T, int Rank, class E>
void write_rolled(const Queue& queue, const Array<T, Rank>& to, const E& from, const Shape<Rank>& shifts,
                  int axis) {
  while (axis < Rank && shifts[axis] == 0) ++axis;
  if (axis == Rank) return detail::assign_elements(Mode{}, {"roll", &queue}, to, from);
  const Index shift = shifts[axis], rest = to.extent(axis) - shift;
  detail::write_rolled(queue, detail::narrowed(to, axis, Slice{shift}),
                       detail::narrowed(from, axis, {0, rest}), shifts, axis + 1);
  detail::write_rolled(queue, detail::narrowed(to, axis, {0, shift}),
                       detail::narrowed(from, axis, Slice{rest}), shifts, axis + 1);
}

/// The shifts of an axis that is named twice add up.
template <class E, int count>
Array<ValueOf<E>, E::rank> rolled(const Queue& queue, const E& source, const Shape<count>& given,
                                  const Shape<count>& axes) {
  Shape<E::rank> shifts;
  for (int k = 0; k < count; ++k) {
    const int axis = AxisNumber(axes[k]).among("roll", E::rank);
    if (const Index extent = source.extent(axis); extent > 0)
      shifts[axis] = (shifts[axis] + given[k] % extent + extent) % extent;
  }
  Array<ValueOf<E>, E::rank> result(source.shape(), queue.device());
  detail::write_rolled(queue, result, source, shifts, 0);
  return result;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
