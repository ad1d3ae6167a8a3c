// The coordinates of a grid, and the borders and shifts that stencils need. Each function gives new arrays,
// and takes an optional leading `Queue`.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <tuple>

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/detail/grids.hpp"

namespace kiln {

/// Which axes of `meshgrid`'s results its first two vectors run along: columns and rows, or rows and columns.
enum class Indexing : bool { xy, ij };

/// How many elements `pad` adds: `2` at both ends of every axis, `{1, 2}` before and after every axis, or
/// `{{1, 2}, {0, 3}}` for each axis.
class PadWidths {
 public:
  /// The widths at the two ends of an axis.
  struct Ends {
    /// Both are given.
    Ends(detail::Extent first, detail::Extent second) : before(first.value), after(second.value) {}
    Ends() = default;

    Index before = 0, after = 0;
  };

  /// One width, a pair, or a pair for each axis.
  PadWidths(std::integral auto width) : PadWidths(width, width) {}
  PadWidths(detail::Extent before, detail::Extent after) : widths_{{before, after}} {}
  PadWidths(std::initializer_list<Ends> widths) : count_(0) {
    detail::check_between("pad", "the number of pairs of widths", static_cast<Index>(widths.size()), 1,
                          max_rank);
    for (const Ends& ends : widths) widths_[count_++] = ends;
  }

  /// For Kiln's own use.
  Ends along(int axis, int rank) const {
    if (count_ > 1) detail::check_between("pad", "the number of pairs of widths", count_, rank, rank);
    return widths_[count_ > 1 ? axis : 0];
  }

 private:
  Ends widths_[max_rank];
  int count_ = 1;
};

inline namespace KILN_DETAIL_MODE {

/// A `std::tuple` with an array for each vector, which repeats it over the grid that they all span. An
/// `Indexing` may follow the vectors.
template <ArrayLike First, class... Rest>
[[nodiscard]] auto meshgrid(const Queue& queue, const First& first, const Rest&... rest) {
  constexpr int rank = (1 + ... + int{ArrayLike<Rest>});
  detail::Require<rank + (0 + ... + int{std::same_as<Rest, Indexing>}) == 1 + sizeof...(Rest),
                  "kiln: meshgrid takes vectors, and then Indexing::xy or Indexing::ij">
      known;
  const bool swaps =
      rank > 1 && detail::option::find<detail::option::other>(rest..., Indexing::xy) == Indexing::xy;
  return detail::span_grid(queue, swaps, std::tie(first, rest...), std::make_index_sequence<rank>{});
}
[[nodiscard]] auto meshgrid(const ArrayLike auto& first, const auto&... rest) {
  return kiln::meshgrid(detail::queue_for("meshgrid", first), first, rest...);
}

/// The elements moved `shift` places on along an `Axis` or `Axes`, or else in row-major order. Those that
/// leave at one end enter at the other. `roll(a, {1, -2}, Axes{0, 1})` gives each axis its own shift.
template <ArrayLike E, AxisOption... Options>
[[nodiscard]] auto roll(const E& a, Index shift, const Options&... axes) {
  constexpr unsigned kinds = detail::option::axis | detail::option::axes;
  auto submission = detail::submit<kinds>("roll", axes...);
  detail::use(submission, a);
  const Queue& queue = submission.queue();
  if constexpr (detail::option::count<kinds, Options...> == 0) {
    return detail::rolled(queue, detail::as_vector("roll", queue, a), Shape(shift), Shape(0))
        .reshape(a.shape());
  } else {
    auto named = detail::axes_of(detail::option::find<kinds>(axes...)), shifts = named;
    shifts.fill(shift);
    return detail::rolled(queue, a, shifts, named);
  }
}
[[nodiscard]] auto roll(const Queue& queue, const ArrayLike auto& a, Index shift,
                        const AxisOption auto&... axes) {
  return kiln::roll(a, shift, axes..., queue);
}
template <int count>
[[nodiscard]] auto roll(const Queue& queue, const ArrayLike auto& a, const detail::Extent (&shifts)[count],
                        const Axes<count>& axes) {
  return detail::rolled(queue, a, detail::as_shape(shifts), axes.indices);
}
template <int count>
[[nodiscard]] auto roll(const ArrayLike auto& a, const detail::Extent (&shifts)[count],
                        const Axes<count>& axes) {
  return kiln::roll(detail::queue_for("roll", a), a, shifts, axes);
}

/// The array with a border. `fill` is a `PadMode`, or the value of the new elements, by default 0.
template <ArrayLike E, class Fill = PadMode>
[[nodiscard]] auto pad(const Queue& queue, const E& a, const PadWidths& widths,
                       const Fill& fill = PadMode::constant) {
  using T = typename E::value_type;
  detail::Require<(E::rank > 0), "kiln: pad needs an axis"> has_axes;
  detail::Require<std::same_as<Fill, PadMode> || std::is_constructible_v<T, Fill>,
                  "kiln: after its widths, pad takes a PadMode or one value">
      known;
  detail::Padding<T, std::make_index_sequence<E::rank>> padding;
  if constexpr (std::same_as<Fill, PadMode>) {
    padding.mode = fill;
  } else {
    padding.value = detail::scalar_to_store<T>("pad", fill);
  }
  Shape<E::rank> shape = a.shape();
  for (int axis = 0; axis < E::rank; ++axis) {
    const auto [before, after] = widths.along(axis, E::rank);
    for (const Index width : {before, after}) {
      detail::check_between("pad", "a width", width, 0);
      detail::check_between("pad", "a width", width, 0,
                            INT64_MAX / 4);  // so that the new extent cannot overflow
      if (width > 0 && padding.mode != PadMode::constant)
        detail::check_between("pad", "the extent of an axis to be continued", a.extent(axis), 1);
    }
    padding.before[axis] = before;
    shape[axis] += before + after;
  }
  if (a.empty()) return kiln::full(queue, shape, padding.value);
  Array<T, E::rank> result(shape, queue.device());
  if (!detail::by_rule<detail::Operation::pad>(detail::Submission("pad", &queue), a, padding, result))
    detail::write_padded(queue, result, a, padding);
  return result;
}
template <class Fill = PadMode>
[[nodiscard]] auto pad(const ArrayLike auto& a, const PadWidths& widths,
                       const Fill& fill = PadMode::constant) {
  return kiln::pad(detail::queue_for("pad", a), a, widths, fill);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
