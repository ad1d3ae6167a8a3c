// The loop body that surrounds an array that is not empty with a border.
#pragma once

#include <cstdint>
#include <utility>

#include "kiln/kernel/plain_data.hpp"
#include "kiln/kernel/view.hpp"

namespace kiln {

/// What `pad` continues `1 2 3` with.
enum class PadMode : std::uint8_t {
  /// `0 0 | 1 2 3 | 0 0`
  constant,
  /// `1 1 | 1 2 3 | 3 3`
  edge,
  /// `3 2 | 1 2 3 | 2 1`
  reflect,
  /// `2 1 | 1 2 3 | 3 2`
  symmetric,
  /// `2 3 | 1 2 3 | 1 2`
  wrap,
};

namespace detail::inline KILN_DETAIL_MODE {

template <class T, class Axes>
struct Padding;

template <class T, std::size_t... axis>
struct Padding<T, std::index_sequence<axis...>> {
  static constexpr int rank = sizeof...(axis);

  Shape<rank> before;
  PadMode mode = PadMode::constant;
  T value = detail::zero<T>();

  void operator()(decltype(Index{axis})... i, const View<T, rank>& out, const auto& in) const {
    // No load waits under a condition, so those of several iterations overlap.
    const bool copies = (is_inside(i - before[axis], in.extent(axis)) & ...) | (mode != PadMode::constant);
    const T element = in(folded(i - before[axis], in.extent(axis))...);
    out(i...) = copies ? element : value;
  }

  static bool is_inside(Index i, Index extent) {
    return static_cast<std::uint64_t>(i) < static_cast<std::uint64_t>(extent);
  }

  /// The index whose element appears at `i`. Only a border that is wider than its array takes a division.
  Index folded(Index i, Index extent) const {
    if (is_inside(i, extent)) return i;
    if (mode == PadMode::constant || mode == PadMode::edge || extent == 1)
      return i < 0 ? 0 : lesser(i, extent - 1);
    const Index repeats_edge = mode == PadMode::symmetric ? 1 : 0;
    const Index period = mode == PadMode::wrap ? extent : 2 * (extent - 1 + repeats_edge);
    if (i < -period || i >= 2 * period) i %= period;
    i += i < 0 ? period : i >= period ? -period : 0;
    return i < extent ? i : period - repeats_edge - i;
  }
};

}  // namespace detail::inline KILN_DETAIL_MODE
}  // namespace kiln
