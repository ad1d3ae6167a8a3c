// Makes the results of repeating and joining.
#pragma once

#include <type_traits>

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/rearrange.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T>
inline constexpr CopyFunction copy_function = &copy_elements<Bits<T>>;

template <class T, int Rank>
Array<T, Rank> repeat_along(const Submission& submission, const Array<T, Rank>& array, Index times,
                            Index axis, Repeating repeating) {
  Shape<Rank> shape = array.shape();
  repeat_shape(submission.operation(), shape, axis, times);
  Array<T, Rank> result(shape, submission.queue().device());
  repeat_elements(submission, copy_function<T>, result, array, axis, repeating);
  return result;
}

/// Joins arrays along an axis that they have, or along a new one.
template <bool new_axis, class List, class... O>
auto join(const char* operation, const List& arrays, const O&... options) {
  auto submission = detail::submit<option::axis>(operation, options...);
  using T = typename List::value_type::value_type;
  constexpr int rank = List::value_type::rank + (new_axis ? 1 : 0);
  const int axis = detail::axis_among(operation, rank, 0, options...);
  const auto part_of = [&](const auto& array) -> Array<T, rank> {
    if constexpr (new_axis) {
      return array.unsqueezed(axis);
    } else {
      return array;
    }
  };
  if (arrays.begin() == arrays.end()) refuse_no_arrays(operation);
  const Shape<rank> first = part_of(*arrays.begin()).shape();
  Shape<rank> shape = first;
  shape[axis] = 0;
  for (const auto& array : arrays) {
    detail::use(submission, array);
    extend_shape(operation, shape, first, part_of(array).shape(), axis);
  }
  Array<T, rank> result(shape, submission.queue().device());
  Index start = 0;
  for (const auto& array : arrays) {
    const Array<T, rank> part = part_of(array);
    copy_to_part(submission, copy_function<T>, result, part, axis, start);
    start += part.extent(axis);
  }
  return result;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
