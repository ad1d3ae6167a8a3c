// Makes the results of repeating and joining.
#pragma once

#include <type_traits>
#include <utility>

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/detail/axes.hpp"
#include "kiln/detail/algorithms/interleave.hpp"
#include "kiln/detail/algorithms/rearrange.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T>
void copy_function(const Submission& submission, const Operand& to, const Operand& from) {
  if (!by_rule<Operation::copy>(submission, std::type_identity<T>{}, to, from))
    detail::copy_elements<Bits<T>>(submission, to, from);
}

/// `times` may differ from 1 along as many axes as `max_rank` + 1 is more than the rank.
template <class T, int Rank>
Array<T, Rank> repeat_along(const Submission& submission, const Array<T, Rank>& array,
                            const Shape<Rank>& times, Repeating repeating) {
  Shape<Rank> shape = array.shape();
  for (int axis = 0; axis < Rank; ++axis) repeat_shape(submission.operation(), shape, axis, times[axis]);
  Array<T, Rank> result(shape, submission.queue().device());
  repeat_elements(submission, copy_function<T>, result, array, repeating);
  return result;
}

template <class E>
const JoinMethods<E::rank>* join_methods(Mode /*mode*/, const E& /*source*/) {
  static constexpr JoinMethods<E::rank> methods{
      [](Submission& submission, const void* source) {
        detail::use(submission, *static_cast<const E*>(source));
        return static_cast<const E*>(source)->shape();
      },
      [](const Submission& submission, const Operand& to, const void* source) {
        detail::write_source<ValueOf<E>, E::rank>(submission, to, *static_cast<const E*>(source));
      },
      []([[maybe_unused]] const void* source) -> const void* {
        if constexpr (is_array<E>) {
          if (const E& array = *static_cast<const E*>(source); array.is_contiguous())
            return detail::address_of(array);
        }
        return nullptr;
      }};
  return &methods;
}

/// Joins arrays and expressions along an axis that they have, or along a new one.
template <bool new_axis, class List, class... O>
auto join(const char* operation, const List& list, const O&... options) {
  auto submission = detail::submit<option::axis>(operation, options...);
  using T = typename List::value_type::value_type;
  using Part = Joinable<T, List::value_type::rank>;
  constexpr int rank = Part::rank + (new_axis ? 1 : 0);
  const int axis = detail::axis_among(operation, rank, 0, options...);
  const auto shape_of = [&](const Part part) {
    const Shape<Part::rank> own = use_joined(submission, part);
    Shape<rank> shape;
    for (int k = 0, next = 0; k < rank; ++k) shape[k] = new_axis && k == axis ? 1 : own[next++];
    return shape;
  };
  if (list.begin() == list.end()) refuse_no_arrays(operation);
  const Shape<rank> first = shape_of(*list.begin());
  Shape<rank> shape = first;
  shape[axis] = 0;
  Index count = 0;
  // Interleaving has no rule.
  bool are_dense = !is_differentiating();
  for (const Part part : list) {
    extend_shape(operation, shape, first, shape_of(part), axis);
    are_dense = are_dense && (dense_joined(part) != nullptr || shape_of(part)[axis] == 0);
    ++count;
  }
  Array<T, rank> result(shape, submission.queue().device());
  if (result.empty()) return result;
  const Lines lines = lines_along(operation, shape, axis);
  if (const Index pitch = lines.length * lines.inner;
      are_dense && detail::should_interleave<T>(submission.queue(), count, lines.outer, pitch)) {
    auto* out = static_cast<Bits<T>*>(Operand(result).data);
    const Interleaving<Bits<T>> none(lines.outer, pitch);
    auto parts = none;
    for (const Part part : list) {
      if (const Index extent = shape_of(part)[axis]; extent > 0)
        parts.add(dense_joined(part), extent * lines.inner);
      if (parts.is_full()) out = detail::interleave(submission, std::exchange(parts, none), out);
    }
    detail::interleave(submission, parts, out);
    return result;
  }
  Index start = 0;
  for (const auto& element : list) {
    const Part part = element;
    const Index extent = shape_of(part)[axis];
    if (extent == 0) continue;
    if constexpr (new_axis) {
      const auto order = detail::order_moving<rank>(operation, Shape(axis), Shape(0));
      write_joined(submission, result.permuted(order).slice(start), part);
    } else {
      write_joined(submission, detail::narrowed(result, axis, {start, start + extent}), part);
    }
    start += extent;
  }
  return result;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
