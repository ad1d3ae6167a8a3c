// Checks the keys or the offsets that divide a vector into segments, and makes the results for them.
#pragma once

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/detail/axes.hpp"
#include "kiln/arrays/detail/scan.hpp"
#include "kiln/arrays/detail/search.hpp"
#include "kiln/detail/algorithms/segments.hpp"
#include "kiln/detail/expression/arithmetic.hpp"

namespace kiln {

/// The result of `reduce_by_key`.
template <class Key, class T>
struct ByKey {
  Array<Key> keys;
  Array<T> values;
};

namespace detail {

template <class T, class Op>
auto operator_on(const Op& op) {
  Require<std::is_invocable_v<const Op&, const T&, const T&>,
          "kiln: the operator takes two values. It comes last, after any start value">
      callable;
  return detail::device_function(op);
}

template <class V, class Init>
auto segment_start(const Init& init) {
  Require<!std::is_invocable_v<const Init&, ValueOf<V>, ValueOf<V>>,
          "kiln: the start value comes before the operator: segmented_reduce(a, offsets, 0, kiln::plus)">
      a_value;
  return detail::start_of<V>(init);
}

/// What a function with no start value accumulates in.
template <class V, class Op>
using SegmentTotal =
    std::conditional_t<std::is_same_v<Op, Add>, Widened<ValueOf<V>>, Collected<ValueOf<V>, Op>>;

template <class K, class V>
auto check_keys(const char* operation, const K& keys, const V& values) {
  Require<K::rank == 1 && V::rank == 1, "kiln: the keys and the values are vectors"> vectors;
  check_paired(operation, "the keys and the values", keys.shape(), values.shape());
}

template <class V, class O>
auto check_offsets(const char* operation, const V& /*values*/, const O& offsets) {
  Require<V::rank == 1 && O::rank == 1 && Integer<ValueOf<O>>,
          "kiln: give a vector of values, and then a vector of integer offsets">
      vectors;
  check_between(operation, "the number of offsets", offsets.size(), 1);
}

inline namespace KILN_DETAIL_MODE {

/// Where each run of equal keys starts. It waits.
template <class Reader>
Array<Index> run_starts(const Submission& submission, Index size, const Reader& keys) {
  return detail::select<Index>(submission, size, KeyChanges<Reader>{keys}, Positions{});
}

template <class T, class K, class V, class Op>
auto reduce_runs_of_keys(Submission&& submission, const K& keys, const V& values, const Op& given) {
  const auto op = detail::operator_on<T>(given);
  detail::check_keys(submission.operation(), keys, values);
  if (ByKey<ValueOf<K>, T> result; by_rule<Operation::reduce_by_key>(submission, keys, values, op, &result))
    return result;
  const Flat flat_keys(submission, keys);
  const Flat flat_values(submission, values);
  const auto starts = detail::run_starts(submission, keys.size(), flat_keys.reader());
  Pyramid<T, FlatReader<V>, Op> pyramid{flat_values.reader(), values.size(), op};
  const Buffer memory = detail::build_pyramid(submission, pyramid);
  const Index runs = starts.size();
  ByKey<ValueOf<K>, T> result{Array<ValueOf<K>>(runs, starts.device()), Array<T>(runs, starts.device())};
  const auto finish = [pyramid, runs, in = flat_keys.reader(), first = detail::address_of(starts),
                       out_keys = detail::address_of(result.keys),
                       out = detail::address_of(result.values)](Index run) {
    out_keys[run] = in[first[run]];
    out[run] = pyramid.total(first[run], run + 1 < runs ? first[run + 1] : pyramid.size).value();
  };
  detail::loop_over(std::move(submission), runs, finish);
  return result;
}

template <class T, class V, class O, class Op>
auto reduce_segments(Submission&& submission, const V& values, const O& offsets, const T& init,
                     const Op& given) {
  const auto op = detail::operator_on<T>(given);
  detail::check_offsets(submission.operation(), values, offsets);
  const Flat flat_values(submission, values);
  const Flat flat_offsets(submission, offsets);
  Array<T> result(offsets.size() - 1, submission.queue().device());
  if (by_rule<Operation::segmented_reduce>(submission, values, offsets, init, op, result)) return result;
  Pyramid<T, FlatReader<V>, Op> pyramid{flat_values.reader(), values.size(), op};
  const Buffer memory = detail::build_pyramid(submission, pyramid);
  const auto finish = [pyramid, init, edges = flat_offsets.reader(),
                       out = detail::address_of(result)](Index k) {
    const auto begin = static_cast<Index>(edges[k]), end = static_cast<Index>(edges[k + 1]);
    require(0 <= begin && begin <= end && end <= pyramid.size, "the offsets fall, or lie outside the values");
    Partial<T> total(init);
    total.merge(pyramid.total(begin, end), pyramid.op);
    out[k] = total.value();
  };
  detail::loop_over(std::move(submission), result.size(), finish);
  return result;
}

template <class T, class Starts, class V, class Op>
auto scan_from_starts(Submission& submission, const Starts& starts, const V& values, const Partial<T>& init,
                      const Op& given) {
  const auto op = detail::operator_on<T>(given);
  const Flat flat(submission, values);
  Array<T> result(values.size(), submission.queue().device());
  if (!result.empty() && !by_rule<Operation::segmented_scan>(submission, starts, values, init, op, result))
    detail::scan_segments_of(submission, values.size(), starts, flat.reader(), init, op,
                             detail::address_of(result));
  return result;
}

template <class T, class K, class V, class Op>
auto scan_by_key(Submission&& submission, const K& keys, const V& values, const Partial<T>& init,
                 const Op& op) {
  detail::check_keys(submission.operation(), keys, values);
  const Flat flat(submission, keys);
  return detail::scan_from_starts(submission, KeyChanges<FlatReader<K>>{flat.reader()}, values, init, op);
}

template <class T, class V, class O, class Op>
auto scan_by_offsets(Submission&& submission, const V& values, const O& offsets, const Partial<T>& init,
                     const Op& op) {
  detail::check_offsets(submission.operation(), values, offsets);
  const Flat flat(submission, offsets);
  const Array<bool> starts = kiln::zeros<bool>(submission.queue(), values.size());
  const auto mark = [edges = flat.reader(), last = offsets.size() - 1, size = values.size(),
                     out = detail::address_of(starts)](Index k) {
    const auto begin = static_cast<Index>(edges[k]), end = k < last ? static_cast<Index>(edges[k + 1]) : size;
    require(0 <= begin && begin <= end && end <= size && (k > 0 || begin == 0) && (k < last || begin == size),
            "the offsets must rise from 0 to the number of values");
    if (begin < end) detail::store_racing(out[begin], true);
  };
  detail::loop_over({submission.operation(), &submission.queue()}, offsets.size(), mark);
  return detail::scan_from_starts(submission, static_cast<const bool*>(detail::address_of(starts)), values,
                                  init, op);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail
}  // namespace kiln
