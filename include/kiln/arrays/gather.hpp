// Reading and writing elements at positions that an array of integers gives. Without an `Axis` a position is
// a row-major index. With one, `indices` is a vector that picks whole slices along that axis. An index that
// is out of range fails the kernel, and the next wait reports it with the extent.
#pragma once

#include <concepts>

#include "kiln/arrays/assign.hpp"
#include "kiln/arrays/options.hpp"
#include "kiln/detail/algorithms/lines.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/detail/expression/promotion.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/loops/parallel_for.hpp"

namespace kiln {
namespace detail {

/// The shape of what `indices` picks from an array of the given shape.
template <int Rank, ArrayLike I, class... O>
auto picked_shape(const char* operation, Shape<Rank> shape, const I& indices, const O&... options) {
  static_assert(std::integral<typename I::value_type> && !std::same_as<typename I::value_type, bool>,
                "kiln: indices are integers. To pick elements by a condition, use filter or where");
  if constexpr (has_axis<O...>) {
    static_assert(I::rank == 1, "kiln: along an Axis, the indices are a vector");
    const Index axis = detail::axis_among(0, options...);
    check_axis(operation, axis, Rank);
    shape[static_cast<int>(axis)] = indices.size();
    return shape;
  } else {
    return indices.shape();
  }
}

inline namespace KILN_DETAIL_MODE {

/// Calls `move(picked, source)` with the row-major index of each picked element, and that of its source.
template <int Rank, ArrayLike I, class Move, class... O>
void for_each_picked(Submission& submission, const Shape<Rank>& shape, const I& indices, const Move& move,
                     const O&... options) {
  const Flat flat(submission, indices);
  const Index count = indices.size();
  const Lines lines = has_axis<O...>
                          ? lines_along(submission.operation(), shape, detail::axis_among(0, options...))
                          : Lines{.length = shape.count()};
  const auto index_at = [reader = flat.reader(), length = lines.length](Index k) {
    const auto index = static_cast<Index>(reader[k]);
    require_index(index, length);
    return index;
  };
  Submission loop(submission.operation(), &submission.queue());
  if constexpr (has_axis<O...>) {
    const auto body = [index_at, move, lines, count](Index outer, Index k, Index inner) {
      move((outer * count + k) * lines.inner + inner,
           (outer * lines.length + index_at(k)) * lines.inner + inner);
    };
    detail::run_loop(std::move(loop), Range{lines.outer, count, lines.inner}.label(submission.operation()),
                     body);
  } else {
    const auto body = [index_at, move](Index k) { move(k, index_at(k)); };
    detail::run_loop(std::move(loop), Range{count}.label(submission.operation()), body);
  }
}

template <ArrayLike E, ArrayLike I, class... O>
auto gather_elements(Submission&& submission, const E& source, const I& indices, const O&... options) {
  detail::use(submission, source);
  detail::use(submission, indices);
  const auto shape = detail::picked_shape(submission.operation(), source.shape(), indices, options...);
  auto result = detail::result_among<typename E::value_type>(submission, shape, options...);
  using Out = typename decltype(result)::value_type;
  const DenseOutput<Out> output(submission, result, shape, source, indices);
  if (result.empty()) return result;
  const Flat flat(submission, source);
  const auto move = [in = flat.reader(), out = output.data()](Index to, Index from) {
    out[to] = convert<Out>(in[from]);
  };
  detail::for_each_picked(submission, source.shape(), indices, move, options...);
  output.commit();
  return result;
}

template <bool adds, class T, int Rank, ArrayLike I, class E, class... O>
void scatter_elements(Submission&& submission, const Array<T, Rank>& destination, const I& indices,
                      const E& values, const O&... options) {
  static_assert(
      !adds || kind_of<ValueOf<E>> <= kind_of<T>,
      "kiln: the array cannot hold the fractions that scatter_add would add. Give it floating-point "
      "elements, or convert the values with kiln::astype");
  const auto shape = detail::picked_shape(submission.operation(), destination.shape(), indices, options...);
  if constexpr (!ArrayLike<E>) {
    const auto repeated = kiln::map([value = convert<T>(values)](Index) { return value; }, Ramp(shape));
    detail::scatter_elements<adds>(std::move(submission), destination, indices, repeated, options...);
  } else {
    detail::use(submission, destination);
    detail::use(submission, indices);
    detail::use(submission, values);
    check_shape(submission.operation(), values.shape(), shape);
    if (values.size() == 0) return;
    const bool direct = destination.is_contiguous() && !detail::overlaps(destination, values) &&
                        !detail::overlaps(destination, indices);
    const Array<T, Rank> dense = direct ? destination : kiln::copy(submission.queue(), destination);
    const Flat flat(submission, values);
    const auto move = [in = flat.reader(), out = dense.data()](Index from, Index to) {
      if constexpr (adds) {
        kiln::atomic_add(out[to], convert<T>(in[from]));
      } else {
        // Indices may repeat with equal values, which `check` must not take for a race.
        *static_cast<T*>(kiln_scoped(&out[to], AtomicScope::device)) = convert<T>(in[from]);
      }
    };
    detail::for_each_picked(submission, destination.shape(), indices, move, options...);
    if (!direct) destination.assign(submission.queue(), dense);
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// The elements of `source` at `indices`.
template <ArrayLike E, ArrayLike I, detail::LineOption... O>
auto gather(const E& source, const I& indices, const O&... options) {
  return detail::gather_elements({"gather", nullptr}, source, indices, options...);
}
template <ArrayLike E, ArrayLike I, detail::LineOption... O>
auto gather(const Queue& queue, const E& source, const I& indices, const O&... options) {
  return detail::gather_elements({"gather", &queue}, source, indices, options...);
}

/// Writes `values`, or one value, at `indices`, which must all differ unless their values are equal.
template <class T, int Rank, ArrayLike I, class E, std::same_as<Axis>... O>
void scatter(const Array<T, Rank>& destination, const I& indices, const E& values, const O&... axis) {
  detail::scatter_elements<false>({"scatter", nullptr}, destination, indices, values, axis...);
}
template <class T, int Rank, ArrayLike I, class E, std::same_as<Axis>... O>
void scatter(const Queue& queue, const Array<T, Rank>& destination, const I& indices, const E& values,
             const O&... axis) {
  detail::scatter_elements<false>({"scatter", &queue}, destination, indices, values, axis...);
}

/// Adds `values`, or one value, at `indices`, which may repeat. The additions are atomic, and in no fixed
/// order.
template <class T, int Rank, ArrayLike I, class E, std::same_as<Axis>... O>
void scatter_add(const Array<T, Rank>& destination, const I& indices, const E& values, const O&... axis) {
  detail::scatter_elements<true>({"scatter_add", nullptr}, destination, indices, values, axis...);
}
template <class T, int Rank, ArrayLike I, class E, std::same_as<Axis>... O>
void scatter_add(const Queue& queue, const Array<T, Rank>& destination, const I& indices, const E& values,
                 const O&... axis) {
  detail::scatter_elements<true>({"scatter_add", &queue}, destination, indices, values, axis...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
