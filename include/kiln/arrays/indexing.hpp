// NumPy's ways to pick elements by integers and by masks. An index may be negative, to count from the end.
// One that is out of range fails the kernel, and the next wait reports it. Each function takes an optional
// leading `Queue`.
#pragma once

#include <array>
#include <initializer_list>
#include <tuple>

#include "kiln/arrays/detail/indexing.hpp"
#include "kiln/arrays/search.hpp"
#include "kiln/detail/algorithms/deferred.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The elements at row-major `indices`. With an `Axis`, whole slices: the axes of `indices` take its place.
template <ArrayLike E, ArrayLike I, AxisOption... Options>
[[nodiscard]] auto take(const E& a, const I& indices, const Options&... axis) {
  detail::Require<detail::Integer<typename I::value_type>,
                  "kiln: indices are integers. To pick by a condition, use filter">
      integers;
  auto submission = detail::submit<detail::option::axis>("take", axis...);
  detail::use_operands(submission, detail::operands_of(a, indices));
  const Queue& queue = submission.queue();
  if constexpr (detail::has_axis<Options...>) {
    const int along = detail::axis_among("take", E::rank, 0, axis...);
    Shape<E::rank + I::rank - 1> shape;
    for (int k = 0; k < shape.rank; ++k)
      shape[k] = k < along             ? a.extent(k)
                 : k < along + I::rank ? indices.extent(k - along)
                                       : a.extent(k - I::rank + 1);
    const auto from_first =
        detail::express("take", detail::FromEnd{a.extent(along)}, detail::as_vector("take", queue, indices));
    return kiln::gather(a, from_first, Axis{along}, queue).reshape(shape);
  } else {
    return kiln::gather(a, detail::express("take", detail::FromEnd{a.size()}, indices), queue);
  }
}
[[nodiscard]] auto take(const Queue& queue, const ArrayLike auto& a, const ArrayLike auto& indices,
                        const AxisOption auto&... axis) {
  return kiln::take(a, indices, axis..., queue);
}

/// From each line along an `Axis`, by default the last, the elements that the same line of `indices` names,
/// as `argsort` gives them.
template <ArrayLike E>
[[nodiscard]] auto take_along_axis(const E& a, const ArrayLike auto& indices,
                                   const AxisOption auto&... axis) {
  const char* const operation = "take_along_axis";
  auto submission = detail::submit<detail::option::axis>(operation, axis...);
  detail::use(submission, a);
  const auto array = detail::materialize(operation, submission.queue(), a);
  const int along = detail::axis_among(operation, E::rank, -1, axis...);
  const auto offsets = detail::offsets_along(operation, array.shape(), array.strides(), indices, along);
  if (Array<typename E::value_type, E::rank> result;
      detail::by_rule<detail::Operation::take_along_axis>(submission, array, indices, along, &result))
    return result;
  const detail::ReadAtOffset<typename E::value_type> read{detail::address_of(array)};
  return detail::evaluate<typename E::value_type>(std::move(submission),
                                                  detail::express(operation, read, offsets));
}
[[nodiscard]] auto take_along_axis(const Queue& queue, const ArrayLike auto& a, const ArrayLike auto& indices,
                                   const AxisOption auto&... axis) {
  return kiln::take_along_axis(a, indices, axis..., queue);
}

/// Writes `values`, or one value, to the elements that `take_along_axis` would read.
template <class T, int Rank, ArrayOrScalar V>
void put_along_axis(const Array<T, Rank>& a, const ArrayLike auto& indices, const V& values,
                    const AxisOption auto&... axis) {
  const char* const operation = "put_along_axis";
  auto submission = detail::submit<detail::option::axis>(operation, axis...);
  detail::use(submission, a);
  const Queue& queue = submission.queue();
  const auto positions =
      detail::copy_of(operation, queue,
                      detail::offsets_along(operation, a.shape(), detail::row_major_strides(a.shape()),
                                            indices, detail::axis_among(operation, Rank, -1, axis...)));
  if constexpr (ArrayLike<V>) {
    kiln::scatter(queue, a, positions, values.broadcast_to(positions.shape()));
  } else {
    kiln::scatter(queue, a, positions, values);
  }
}
template <class T, int Rank>
void put_along_axis(const Queue& queue, const Array<T, Rank>& a, const ArrayLike auto& indices,
                    const ArrayOrScalar auto& values, const AxisOption auto&... axis) {
  kiln::put_along_axis(a, indices, values, axis..., queue);
}

/// Like `scatter_add`, with any associative and commutative `op`: each element of `a` is combined with the
/// values that go to it. Elements of more than 8 bytes are sorted first, and then it waits.
template <class T, int Rank, ArrayLike I, ArrayOrScalar V, class Op, AxisOption... Options>
auto scatter_reduce(const Array<T, Rank>& a, const I& indices, const V& values, const Op& op,
                    const Options&... axis) {
  detail::Require<(detail::kind_of<detail::ValueOf<V>> <= detail::kind_of<T>),
                  "kiln: the array cannot hold these values. Convert them with kiln::astype">
      fits;
  auto submission = detail::submit<detail::option::axis>("scatter_reduce", axis...);
  const auto [shape, lines] = detail::picking("scatter_reduce", a.shape(), indices, axis...);
  if constexpr (ArrayLike<V>) {
    detail::check_shape("scatter_reduce", values.shape(), shape);
    detail::combine_at<detail::has_axis<Options...>>(submission, a, lines, indices, values,
                                                     detail::operator_on<T>(op));
  } else {
    const auto repeated = [value = detail::scalar_to_store<T>("scatter_reduce", values)](Index) {
      return value;
    };
    kiln::scatter_reduce(a, indices, kiln::map(repeated, detail::Ramp(shape)), op, axis...);
  }
}
template <class T, int Rank>
void scatter_reduce(const Queue& queue, const Array<T, Rank>& a, const ArrayLike auto& indices,
                    const ArrayOrScalar auto& values, const auto& op, const AxisOption auto&... axis) {
  kiln::scatter_reduce(a, indices, values, op, axis..., queue);
}

/// The slices along an `Axis`, or else the elements, for which a vector of conditions holds. It waits.
template <VectorLike C, ArrayLike E, AxisOption... Options>
[[nodiscard]] auto compress(const C& condition, const E& a, const Options&... axis) {
  auto submission = detail::submit<detail::option::axis>("compress", axis...);
  detail::use_operands(submission, detail::operands_of(condition, a));
  const Index length =
      detail::has_axis<Options...> ? a.extent(detail::axis_among("compress", E::rank, 0, axis...)) : a.size();
  detail::check_between("compress", "the length of the condition", condition.size(), 0, length);
  return kiln::gather(a, kiln::find_all(submission.queue(), condition), axis...);
}
[[nodiscard]] auto compress(const Queue& queue, const VectorLike auto& condition, const ArrayLike auto& a,
                            const AxisOption auto&... axis) {
  return kiln::compress(condition, a, axis..., queue);
}

/// The slices along an `Axis` whose condition holds. Unlike `compress`, it needs one for each slice.
template <ArrayLike E>
[[nodiscard]] auto filter(const Queue& queue, const E& a, const VectorLike auto& keep, Axis axis) {
  const Index extent = a.extent(detail::axis_among("filter", E::rank, 0, axis));
  detail::check_between("filter", "the length of the condition", keep.size(), extent, extent);
  return kiln::compress(queue, keep, a, axis);
}
[[nodiscard]] auto filter(const ArrayLike auto& a, const VectorLike auto& keep, Axis axis) {
  return kiln::filter(detail::queue_for("filter", a, keep), a, keep, axis);
}

/// A matrix with a row for each element that is true, or not zero, which holds its position. It waits.
template <ArrayLike E>
[[nodiscard]] auto argwhere(const Queue& queue, const E& a) {
  detail::Require<(E::rank > 0), "kiln: an array with no axes has no positions"> has_axes;
  [[maybe_unused]] const detail::PauseFor<Index, E> pause;
  detail::Submission submission("argwhere", &queue);
  const auto mask = detail::mask_of("argwhere", a);
  const detail::Flat flat(submission, mask);
  detail::Unraveling<E::rank> unraveling;
  for (int axis = 0; axis < E::rank && !a.empty(); ++axis)
    unraveling.extents[axis] = detail::Divisor(a.extent(axis));
  return detail::select<Position<E::rank>>(submission, a.size(), flat.reader(), unraveling)
      .unsqueezed(1)
      .template reinterpret<Index>();
}
[[nodiscard]] auto argwhere(const ArrayLike auto& a) {
  return kiln::argwhere(detail::queue_for("argwhere", a), a);
}

/// The columns of that matrix, as a `std::array`: `auto [rows, columns] = nonzero(a)`.
template <ArrayLike E>
[[nodiscard]] auto nonzero(const Queue& queue, const E& a) {
  const auto positions = kiln::argwhere(queue, a);
  std::array<Array<Index>, E::rank> columns;
  for (int axis = 0; axis < E::rank; ++axis) columns[axis] = positions.slice(Slice{}, axis);
  return columns;
}
[[nodiscard]] auto nonzero(const ArrayLike auto& a) {
  return kiln::nonzero(detail::queue_for("nonzero", a), a);
}

/// Each element, or each slice along an `Axis`, as often as its integer in `counts` says. It waits.
template <ArrayLike E, VectorLike C, AxisOption... Options>
[[nodiscard]] auto repeat(const E& a, const C& counts, const Options&... axis) {
  detail::Require<std::integral<typename C::value_type>, "kiln: counts are integers"> integers;
  auto submission = detail::submit<detail::option::axis>("repeat", axis...);
  detail::use_operands(submission, detail::operands_of(a, counts));
  const Index length =
      detail::has_axis<Options...> ? a.extent(detail::axis_among("repeat", E::rank, 0, axis...)) : a.size();
  if (counts.size() != 1)
    detail::check_between("repeat", "the number of counts", counts.size(), length, length);
  const auto ends = detail::ends_of_repeats(submission.queue(), counts.broadcast_to(length));
  const auto source_of = [length, end = detail::address_of(ends)](Index i) {
    return detail::partition_point(Index{0}, length, [&](Index k) { return end[k] <= i; });
  };
  const Index total = length == 0 ? 0 : ends.get(submission.queue(), length - 1);
  return kiln::gather(a, detail::express("repeat", source_of, detail::Ramp<1>(total)), axis...);
}
[[nodiscard]] auto repeat(const Queue& queue, const ArrayLike auto& a, const VectorLike auto& counts,
                          const AxisOption auto&... axis) {
  return kiln::repeat(a, counts, axis..., queue);
}

/// The positions that sort by several keys, stably. The last key counts most. The keys are vectors of any
/// types, as in `lexsort({day, month, year})`, a tuple or a container of vectors, or the rows of a matrix.
template <class Keys = std::initializer_list<detail::SortKey>>
[[nodiscard]] auto lexsort(const Queue& queue, const Keys& keys) {
  if constexpr (ArrayLike<Keys>) {
    return kiln::lexsort(queue, kiln::unstack(keys));
  } else if constexpr (detail::TupleLike<Keys>) {
    return std::apply([&](const auto&... each) { return kiln::lexsort(queue, {each...}); }, keys);
  } else {
    detail::check_between("lexsort", "the number of keys", static_cast<Index>(keys.size()), 1);
    Array<Index> order;
    for (const detail::Deferred<detail::SortKey, Keys> key : keys) {
      detail::check_paired("lexsort", "two keys", detail::SortKey(*keys.begin()).shape(), key.shape());
      order = key.refined(queue, order);
    }
    return order;
  }
}
template <class Keys = std::initializer_list<detail::SortKey>>
[[nodiscard]] auto lexsort(const Keys& keys) {
  if constexpr (ArrayLike<Keys>) {
    return kiln::lexsort(detail::queue_for("lexsort", keys), keys);
  } else if constexpr (detail::TupleLike<Keys>) {
    return kiln::lexsort(detail::queue_for("lexsort", std::get<0>(keys)), keys);
  } else {
    return kiln::lexsort((keys.size() == 0 ? current_device() : keys.begin()->device()).default_queue(),
                         keys);
  }
}

}  // namespace kiln::inline KILN_DETAIL_MODE
