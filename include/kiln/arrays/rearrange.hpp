// New row-major arrays that hold the elements of others in another order. Each function takes an optional
// leading `Queue`.
#pragma once

#include <initializer_list>

#include "kiln/arrays/detail/rearrange.hpp"

namespace kiln {

/// A container of arrays, or of expressions, of one type.
template <class C>
concept ArrayList = ArrayLike<typename C::value_type> && requires(const C& list) { list.begin(); };

inline namespace KILN_DETAIL_MODE {

/// Axis `k` of the result is axis `order[k]` of `a`. `a.permuted(order)` does not copy.
template <ArrayLike E>
auto permute(const Queue& queue, const E& a, const Shape<E::rank>& order) {
  return detail::copy_of("permute", queue, a.permuted(order));
}
template <ArrayLike E>
auto permute(const E& a, const Shape<E::rank>& order) {
  return kiln::permute(detail::queue_for("permute", a), a, order);
}

/// The axes in reverse order. `a.transposed()` does not copy.
auto transpose(const Queue& queue, const ArrayLike auto& a) {
  return detail::copy_of("transpose", queue, a.transposed());
}
auto transpose(const ArrayLike auto& a) { return kiln::transpose(detail::queue_for("transpose", a), a); }

/// The elements from last to first, along one `Axis` or else along all. `a.reversed(axis)` does not copy.
template <ArrayLike E>
auto reverse(const E& a, const AxisOption auto&... axis) {
  auto submission = detail::submit<detail::option::axis>("reverse", axis...);
  detail::use(submission, a);
  auto view = detail::materialize("reverse", submission.queue(), a);
  for (int k = 0; k < E::rank; ++k) {
    if (k == detail::axis_among("reverse", E::rank, k, axis...)) view = view.reversed(k);
  }
  return detail::copy_of("reverse", submission.queue(), view);
}
auto reverse(const Queue& queue, const ArrayLike auto& a, const AxisOption auto&... axis) {
  return kiln::reverse(a, axis..., queue);
}

/// Each element so many times in a row, along an `Axis`. A vector needs none.
template <ArrayLike E, AxisOption... Options>
auto repeat(const E& a, Index times, const Options&... axis) {
  auto submission = detail::submit<detail::option::axis>("repeat", axis...);
  detail::Require<(E::rank == 1 || detail::option::count<detail::option::axis, Options...> > 0),
                  "kiln: say along which Axis to repeat">
      axis_known;
  detail::use(submission, a);
  const int along = detail::axis_among("repeat", E::rank, 0, axis...);
  Shape<E::rank> each;
  for (int k = 0; k < E::rank; ++k) each[k] = k == along ? times : 1;
  return detail::repeat_along(submission, detail::materialize("repeat", submission.queue(), a), each,
                              detail::Repeating::elements);
}
auto repeat(const Queue& queue, const ArrayLike auto& a, Index times, const AxisOption auto&... axis) {
  return kiln::repeat(a, times, axis..., queue);
}

/// The whole array so many times along each axis: `tile(a, {2, 3})`.
template <ArrayLike E>
auto tile(const Queue& queue, const E& a, const Shape<E::rank>& times) {
  detail::Require<(E::rank > 0), "kiln: an array with no axes cannot be tiled; use broadcast_to"> has_axes;
  auto result = detail::materialize("tile", queue, a);
  // One copy does it all, unless that would take too many axes.
  constexpr int at_once = max_rank + 1 - E::rank;
  for (int end = E::rank; end > 0; end -= at_once) {
    Shape<E::rank> some;
    for (int axis = 0; axis < E::rank; ++axis)
      some[axis] = axis < end && axis >= end - at_once ? times[axis] : 1;
    result = detail::repeat_along({"tile", &queue}, result, some, detail::Repeating::axis);
  }
  return result;
}
template <ArrayLike E>
auto tile(const E& a, const Shape<E::rank>& times) {
  return kiln::tile(detail::queue_for("tile", a), a, times);
}

/// Another shape, in which each element that fits keeps its position, and new ones are zero bytes.
template <ArrayLike E>
auto resize(const Queue& queue, const E& a, const Shape<E::rank>& shape) {
  using T = typename E::value_type;
  const auto array = detail::materialize("resize", queue, a);
  detail::count_bytes("resize", shape, sizeof(T));
  Array<T, E::rank> result(shape, queue.device());
  detail::resize_elements({"resize", &queue}, detail::copy_function<T>, result, array);
  return result;
}
template <ArrayLike E>
auto resize(const E& a, const Shape<E::rank>& shape) {
  return kiln::resize(detail::queue_for("resize", a), a, shape);
}

/// Arrays and expressions with one type of elements, one after the other along an `Axis`, by default the
/// first: `concatenate({a, 2 * b}, Axis{1})`.
auto concatenate(const ArrayList auto& arrays, const AxisOption auto&... axis) {
  return detail::join<false>("concatenate", arrays, axis...);
}
auto concatenate(const Queue& queue, const ArrayList auto& arrays, const AxisOption auto&... axis) {
  return detail::join<false>("concatenate", arrays, axis..., queue);
}
template <class T, int Rank>
auto concatenate(std::initializer_list<detail::Joinable<T, Rank>> arrays, const AxisOption auto&... axis) {
  return detail::join<false>("concatenate", arrays, axis...);
}
template <class T, int Rank>
auto concatenate(const Queue& queue, std::initializer_list<detail::Joinable<T, Rank>> arrays,
                 const AxisOption auto&... axis) {
  return detail::join<false>("concatenate", arrays, axis..., queue);
}

/// The same along a new axis.
auto stack(const ArrayList auto& arrays, const AxisOption auto&... axis) {
  return detail::join<true>("stack", arrays, axis...);
}
auto stack(const Queue& queue, const ArrayList auto& arrays, const AxisOption auto&... axis) {
  return detail::join<true>("stack", arrays, axis..., queue);
}
template <class T, int Rank>
auto stack(std::initializer_list<detail::Joinable<T, Rank>> arrays, const AxisOption auto&... axis) {
  return detail::join<true>("stack", arrays, axis...);
}
template <class T, int Rank>
auto stack(const Queue& queue, std::initializer_list<detail::Joinable<T, Rank>> arrays,
           const AxisOption auto&... axis) {
  return detail::join<true>("stack", arrays, axis..., queue);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
