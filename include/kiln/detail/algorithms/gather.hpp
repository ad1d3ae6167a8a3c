// Moves elements from or to the positions that an array of integers gives.
//
// The indices pick along the middle axis of `Lines`. Without `along_axis`, there is just one line.
#pragma once

#include "kiln/detail/algorithms/lines.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/loops/parallel_for.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Calls `move(picked, source)` with the row-major index of each picked element, and that of its source.
template <bool along_axis, ArrayLike I, class Move>
void for_each_picked(Submission& submission, const Lines& lines, const I& indices, const Move& move) {
  const Flat flat(submission, indices);
  const Index count = indices.size();
  const auto index_at = [reader = flat.reader(), length = lines.length](Index k) {
    const auto index = static_cast<Index>(reader[k]);
    require_index(index, length);
    return index;
  };
  if constexpr (along_axis) {
    const auto body = [index_at, move, lines, count](Index outer, Index k, Index inner) {
      move((outer * count + k) * lines.inner + inner,
           (outer * lines.length + index_at(k)) * lines.inner + inner);
    };
    detail::run_loop(std::move(submission),
                     Range{lines.outer, count, lines.inner}.label(submission.operation()), body);
  } else {
    const auto body = [index_at, move](Index k) { move(k, index_at(k)); };
    detail::run_loop(std::move(submission), Range{count}.label(submission.operation()), body);
  }
}

template <bool along_axis, ArrayLike E, ArrayLike I, class T>
void gather_elements(Submission& submission, const Lines& lines, const E& source, const I& indices, T* out) {
  const Flat flat(submission, source);
  const auto move = [in = flat.reader(), out](Index to, Index from) { out[to] = convert<T>(in[from]); };
  detail::for_each_picked<along_axis>(submission, lines, indices, move);
}

template <bool along_axis, bool adds, ArrayLike E, ArrayLike I, class T>
void scatter_elements(Submission& submission, const Lines& lines, const E& values, const I& indices, T* out) {
  const Flat flat(submission, values);
  const auto move = [in = flat.reader(), out](Index from, Index to) {
    if constexpr (adds) {
      kiln::atomic_add(out[to], convert<T>(in[from]));
    } else {
      detail::store_racing(out[to], convert<T>(in[from]));
    }
  };
  detail::for_each_picked<along_axis>(submission, lines, indices, move);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
