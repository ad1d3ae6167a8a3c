// Reductions and scans of the segments of a vector. A segment is a run of equal keys, or the elements from
// `offsets[k]` up to `offsets[k + 1]`. An operator is associative, and need not commute. The default one
// adds, and widens as `sum` does. Each function takes an optional leading `Queue`.
#pragma once

#include "kiln/arrays/detail/segments.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// The key of each run and its values combined, as a `ByKey`. To group all equal keys, `sort_by_key` first.
/// It waits.
template <ArrayLike V, class Op = detail::Add>
[[nodiscard]] auto reduce_by_key(const Queue& queue, const ArrayLike auto& keys, const V& values,
                                 const Op& op = {}) {
  return detail::reduce_runs_of_keys<detail::SegmentTotal<V, Op>>({"reduce_by_key", &queue}, keys, values,
                                                                  op);
}
template <class Op = detail::Add>
[[nodiscard]] auto reduce_by_key(const ArrayLike auto& keys, const ArrayLike auto& values,
                                 const Op& op = {}) {
  return kiln::reduce_by_key(detail::queue_for("reduce_by_key", keys, values), keys, values, op);
}

/// Each value combined with those before it in its run.
template <ArrayLike V, class Op = detail::Add>
[[nodiscard]] auto inclusive_scan_by_key(const Queue& queue, const ArrayLike auto& keys, const V& values,
                                         const Op& op = {}) {
  return detail::scan_by_key<detail::SegmentTotal<V, Op>>({"inclusive_scan_by_key", &queue}, keys, values, {},
                                                          op);
}
template <class Op = detail::Add>
[[nodiscard]] auto inclusive_scan_by_key(const ArrayLike auto& keys, const ArrayLike auto& values,
                                         const Op& op = {}) {
  return kiln::inclusive_scan_by_key(detail::queue_for("inclusive_scan_by_key", keys, values), keys, values,
                                     op);
}

/// `init` combined with the values before each one in its run.
template <ArrayLike V, class Init = detail::Widened<typename V::value_type>, class Op = detail::Add>
[[nodiscard]] auto exclusive_scan_by_key(const Queue& queue, const ArrayLike auto& keys, const V& values,
                                         const Init& init = {}, const Op& op = {}) {
  return detail::scan_by_key({"exclusive_scan_by_key", &queue}, keys, values, detail::segment_start<V>(init),
                             op);
}
[[nodiscard]] auto exclusive_scan_by_key(const ArrayLike auto& keys, const ArrayLike auto& values,
                                         const auto&... init_and_op) {
  return kiln::exclusive_scan_by_key(detail::queue_for("exclusive_scan_by_key", keys, values), keys, values,
                                     init_and_op...);
}

/// `init` and the values of each segment, combined. There is one more offset than there are segments.
template <ArrayLike V, class Init = detail::Widened<typename V::value_type>, class Op = detail::Add>
[[nodiscard]] auto segmented_reduce(const Queue& queue, const V& values, const ArrayLike auto& offsets,
                                    const Init& init = {}, const Op& op = {}) {
  return detail::reduce_segments({"segmented_reduce", &queue}, values, offsets,
                                 detail::segment_start<V>(init).value(), op);
}
[[nodiscard]] auto segmented_reduce(const ArrayLike auto& values, const ArrayLike auto& offsets,
                                    const auto&... init_and_op) {
  return kiln::segmented_reduce(detail::queue_for("segmented_reduce", values, offsets), values, offsets,
                                init_and_op...);
}

/// Each value combined with those before it in its segment. The offsets run from 0 to the number of values.
template <ArrayLike V, class Op = detail::Add>
[[nodiscard]] auto segmented_inclusive_scan(const Queue& queue, const V& values,
                                            const ArrayLike auto& offsets, const Op& op = {}) {
  return detail::scan_by_offsets<detail::SegmentTotal<V, Op>>({"segmented_inclusive_scan", &queue}, values,
                                                              offsets, {}, op);
}
template <class Op = detail::Add>
[[nodiscard]] auto segmented_inclusive_scan(const ArrayLike auto& values, const ArrayLike auto& offsets,
                                            const Op& op = {}) {
  return kiln::segmented_inclusive_scan(detail::queue_for("segmented_inclusive_scan", values, offsets),
                                        values, offsets, op);
}

/// `init` combined with the values before each one in its segment.
template <ArrayLike V, class Init = detail::Widened<typename V::value_type>, class Op = detail::Add>
[[nodiscard]] auto segmented_exclusive_scan(const Queue& queue, const V& values,
                                            const ArrayLike auto& offsets, const Init& init = {},
                                            const Op& op = {}) {
  return detail::scan_by_offsets({"segmented_exclusive_scan", &queue}, values, offsets,
                                 detail::segment_start<V>(init), op);
}
[[nodiscard]] auto segmented_exclusive_scan(const ArrayLike auto& values, const ArrayLike auto& offsets,
                                            const auto&... init_and_op) {
  return kiln::segmented_exclusive_scan(detail::queue_for("segmented_exclusive_scan", values, offsets),
                                        values, offsets, init_and_op...);
}

}  // namespace kiln::inline KILN_DETAIL_MODE
