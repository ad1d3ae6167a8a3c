// How kernels see sparse matrices.
#pragma once

#include <cstdint>

#include "kiln/group/partition_point.hpp"
#include "kiln/kernel/view.hpp"

namespace kiln {
namespace detail {

/// The line that holds an entry.
template <class I>
Index line_of(const View<const I>& offsets, Index entry) {
  return detail::partition_point<Index>(0, offsets.size(),
                                        [&](Index line) { return offsets(line) <= entry; }) -
         1;
}

/// The value at `index` among some entries, or zero.
template <class T, class I>
T look_up(const View<const I>& indices, const View<T>& values, Index begin, Index end, Index index) {
  const Index entry = detail::partition_point<Index>(begin, end, [&](Index k) { return indices(k) < index; });
  return entry < end && indices(entry) == index ? values(entry) : T{};
}

}  // namespace detail

/// Row `i` has the entries from `offsets(i)` up to `offsets(i + 1)`, in the order of their columns.
template <class T, class I = std::int32_t>
struct CsrView {
  Shape<2> shape;
  View<const I> offsets, columns;
  View<T> values;

  /// An element, which is zero unless it is stored. It takes a binary search.
  T operator()(Index row, Index column) const {
    return detail::look_up(columns, values, offsets(row), offsets(row + 1), column);
  }
};

/// Column `j` has the entries from `offsets(j)` up to `offsets(j + 1)`, in the order of their rows.
template <class T, class I = std::int32_t>
struct CscView {
  Shape<2> shape;
  View<const I> offsets, rows;
  View<T> values;

  /// An element, which is zero unless it is stored. It takes a binary search.
  T operator()(Index row, Index column) const {
    return detail::look_up(rows, values, offsets(column), offsets(column + 1), row);
  }
};

/// Entry `k` is at `(rows(k), columns(k))`. The entries are in row-major order.
template <class T, class I = std::int32_t>
struct CooView {
  Shape<2> shape;
  View<const I> rows, columns;
  View<T> values;

  /// An element, which is zero unless it is stored. It takes a binary search.
  T operator()(Index row, Index column) const {
    const auto start = [&](Index of) {
      return detail::partition_point<Index>(0, rows.size(), [&](Index k) { return rows(k) < of; });
    };
    return detail::look_up(columns, values, start(row), start(row + 1), column);
  }
};

}  // namespace kiln
