// New row-major arrays that hold the elements of others in another order. Each function takes an optional
// leading `Queue`.
#pragma once

#include <initializer_list>
#include <span>
#include <type_traits>

#include "kiln/arrays/assign.hpp"
#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/options.hpp"
#include "kiln/detail/expression/operation.hpp"

namespace kiln {
namespace detail {

/// The `copy_elements` for some size of element, so that what is built on it need not be a template.
using CopyFunction = void (*)(const Submission& submission, const Operand& to, const Operand& from);

/// Whether each element is repeated in its place, or the whole axis after itself.
enum class Repeating : bool { elements, axis };

#pragma GCC visibility push(default)

/// Multiplies one extent. Throws if `times` is negative or the result is too large.
void repeat_shape(const char* operation, std::span<Index> shape, Index axis, Index times);
void repeat_elements(const Submission& submission, CopyFunction copy, const Operand& to, const Operand& from,
                     Index axis, Repeating repeating);

/// Adds `next` to `shape` along an axis. Throws if another extent differs from that of `first`.
void extend_shape(const char* operation, std::span<Index> shape, std::span<const Index> first,
                  std::span<const Index> next, Index axis);
/// Copies all of `from` to the part of `to` that starts at an index of one axis.
void copy_to_part(const Submission& submission, CopyFunction copy, const Operand& to, const Operand& from,
                  Index axis, Index start);
/// Copies the elements whose positions both shapes have.
void copy_common_part(const Submission& submission, CopyFunction copy, const Operand& to,
                      const Operand& from);

[[noreturn]] void refuse_no_arrays(const char* operation);

#pragma GCC visibility pop

/// A container of arrays of one type.
template <class C>
concept ArrayList = requires(const C& list) {
  requires is_array<typename C::value_type>;
  list.begin();
};

inline namespace KILN_DETAIL_MODE {

template <class E>
inline constexpr CopyFunction copy_function = &copy_elements<Bits<typename E::value_type>>;

/// An array itself, and an expression computed.
template <ArrayLike E>
Array<typename E::value_type, E::rank> materialize(Submission& submission, const E& source) {
  detail::use(submission, source);
  if constexpr (is_array<E>) {
    return source;
  } else {
    return detail::evaluate<typename E::value_type>({submission.operation(), &submission.queue()}, source);
  }
}

/// A copy of the view that `see` makes of the source.
template <class E, class See>
auto copy_view(Submission& submission, const E& source, const See& see) {
  const auto view = see(detail::materialize(submission, source));
  return detail::evaluate<typename E::value_type>(std::move(submission), view);
}

template <class E>
auto permute_of(Submission&& submission, const E& source, const Shape<E::rank>& order) {
  return detail::copy_view(submission, source, [&](const auto& array) { return array.permuted(order); });
}

template <class E>
auto transpose_of(Submission&& submission, const E& source) {
  return detail::copy_view(submission, source, [](const auto& array) { return array.transposed(); });
}

template <class E>
auto reverse_of(Submission&& submission, const E& source, Axis axis) {
  check_axis(submission.operation(), axis.index, E::rank);
  return detail::copy_view(submission, source,
                           [&](const auto& array) { return array.reversed(static_cast<int>(axis.index)); });
}

template <class E>
auto reverse_of(Submission&& submission, const E& source) {
  return detail::copy_view(submission, source, [](auto array) {
    for (int axis = 0; axis < E::rank; ++axis) array = array.reversed(axis);
    return array;
  });
}

template <class T, int Rank>
Array<T, Rank> repeat_along(const Submission& submission, const Array<T, Rank>& array, Index times,
                            Index axis, Repeating repeating) {
  Shape<Rank> shape = array.shape();
  repeat_shape(submission.operation(), shape, axis, times);
  Array<T, Rank> result(shape, submission.queue().device());
  repeat_elements(submission, copy_function<Array<T>>, result, array, axis, repeating);
  return result;
}

template <class E>
auto repeat_of(Submission&& submission, const E& source, Index times, Axis axis) {
  return detail::repeat_along(submission, detail::materialize(submission, source), times, axis.index,
                              Repeating::elements);
}

template <class E>
auto repeat_of(Submission&& submission, const E& source, Index times) {
  static_assert(E::rank == 1, "kiln: say along which Axis to repeat");
  return detail::repeat_of(std::move(submission), source, times, Axis{0});
}

template <class E>
auto tile_of(Submission&& submission, const E& source, const Shape<E::rank>& times) {
  static_assert(E::rank > 0, "kiln: an array with no axes cannot be tiled; use broadcast_to");
  auto result = detail::materialize(submission, source);
  for (int axis = E::rank - 1; axis >= 0; --axis) {
    // The last step is never skipped, so that the result is a new array.
    if (times[axis] == 1 && axis > 0) continue;
    result = detail::repeat_along(submission, result, times[axis], axis, Repeating::axis);
  }
  return result;
}

template <class E>
auto resize_of(Submission&& submission, const E& source, const Shape<E::rank>& shape) {
  const auto array = detail::materialize(submission, source);
  count_bytes(submission.operation(), shape, sizeof(typename E::value_type));
  auto result = kiln::zeros<typename E::value_type>(submission.queue(), shape);
  copy_common_part(submission, copy_function<E>, result, array);
  return result;
}

/// `see` gives the view of each array that goes into the result.
template <class List, class See>
auto join(Submission&& submission, const List& arrays, Axis axis, const See& see) {
  using Result = std::remove_cvref_t<decltype(see(*arrays.begin()))>;
  check_axis(submission.operation(), axis.index, Result::rank);
  if (arrays.begin() == arrays.end()) refuse_no_arrays(submission.operation());
  const Result first = see(*arrays.begin());
  Shape<Result::rank> shape = first.shape();
  shape[axis.index] = 0;
  for (const auto& array : arrays) {
    detail::use(submission, array);
    extend_shape(submission.operation(), shape, first.shape(), see(array).shape(), axis.index);
  }
  Result result(shape, submission.queue().device());
  Index start = 0;
  for (const auto& array : arrays) {
    const Result part = see(array);
    copy_to_part(submission, copy_function<Result>, result, part, axis.index, start);
    start += part.shape()[axis.index];
  }
  return result;
}

template <class List>
auto concatenate_of(Submission&& submission, const List& arrays, Axis axis) {
  return detail::join(std::move(submission), arrays, axis, [](const auto& array) { return array; });
}

template <class List>
auto stack_of(Submission&& submission, const List& arrays, Axis axis) {
  return detail::join(std::move(submission), arrays, axis,
                      [&](const auto& array) { return array.unsqueezed(static_cast<int>(axis.index)); });
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// Declares an operation whose second argument has a number for each axis, and may be braced.
#define KILN_DETAIL_SHAPED_OPERATION(name)                                          \
  template <ArrayLike E>                                                            \
  auto name(const E& source, const Shape<E::rank>& each_axis) {                     \
    return detail::name##_of({#name, nullptr}, source, each_axis);                  \
  }                                                                                 \
  template <ArrayLike E>                                                            \
  auto name(const Queue& queue, const E& source, const Shape<E::rank>& each_axis) { \
    return detail::name##_of({#name, &queue}, source, each_axis);                   \
  }

/// Declares an operation on a container or a braced list of arrays.
#define KILN_DETAIL_JOINING_OPERATION(name)                                                          \
  template <detail::ArrayList List>                                                                  \
  auto name(const List& arrays, Axis axis = Axis{0}) {                                               \
    return detail::name##_of({#name, nullptr}, arrays, axis);                                        \
  }                                                                                                  \
  template <detail::ArrayList List>                                                                  \
  auto name(const Queue& queue, const List& arrays, Axis axis = Axis{0}) {                           \
    return detail::name##_of({#name, &queue}, arrays, axis);                                         \
  }                                                                                                  \
  template <class T, int Rank>                                                                       \
  auto name(std::initializer_list<Array<T, Rank>> arrays, Axis axis = Axis{0}) {                     \
    return detail::name##_of({#name, nullptr}, arrays, axis);                                        \
  }                                                                                                  \
  template <class T, int Rank>                                                                       \
  auto name(const Queue& queue, std::initializer_list<Array<T, Rank>> arrays, Axis axis = Axis{0}) { \
    return detail::name##_of({#name, &queue}, arrays, axis);                                         \
  }

/// `permute(a, {2, 0, 1})`: axis `k` of the result is axis `order[k]` of `a`. `a.permuted` does not copy.
KILN_DETAIL_SHAPED_OPERATION(permute)
/// The axes in reverse order. `a.transposed()` does not copy.
KILN_DETAIL_OPERATION(transpose, transpose_of)
/// The elements from last to first, along one `Axis` or else along all. `a.reversed(axis)` does not copy.
KILN_DETAIL_OPERATION(reverse, reverse_of)
/// `repeat(a, times, Axis{k})`: each element so many times in a row. A vector needs no `Axis`.
KILN_DETAIL_OPERATION(repeat, repeat_of)
/// `tile(a, {2, 3})`: the whole array so many times along each axis.
KILN_DETAIL_SHAPED_OPERATION(tile)
/// `resize(a, shape)`: each element that fits keeps its position, and new ones are zero bytes.
KILN_DETAIL_SHAPED_OPERATION(resize)
/// `concatenate({a, b}, Axis{k})`: one after the other along an axis, by default the first.
KILN_DETAIL_JOINING_OPERATION(concatenate)
/// The same along a new axis.
KILN_DETAIL_JOINING_OPERATION(stack)

#undef KILN_DETAIL_SHAPED_OPERATION
#undef KILN_DETAIL_JOINING_OPERATION

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
