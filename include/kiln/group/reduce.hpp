// Reductions, broadcasts and votes over a group of any size. All of its items must make the same calls.
#pragma once

#include <cstdint>

#include "kiln/group/subgroup_totals.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/kernel/item.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/kernel/operators.hpp"

namespace kiln {
namespace detail {

/// Combines one or more values as a tree, in place, in steps that vectorize.
template <class T, class Op>
T fold_in_place(T* values, Index count, const Op& op) {
  while (count > 1) {
    const Index pairs = count / 2;
    count -= pairs;
    for (Index k = 0; k < pairs; ++k) values[k] = detail::combine(op, values[k], values[count + k]);
  }
  return values[0];
}

/// How many values to load before combining any, so that the loads overlap and still fit in registers.
template <class T>
inline constexpr int loads_in_flight = sizeof(T) <= 32 ? 4 : 2;

/// Adds to `total` up to `count` of `values`, `step` apart, from `first` up to and including `last`. Loads
/// under a condition would run one after another, so `last` stands in for each that is missing, and that
/// result is dropped.
template <int count, class I, class T, class Op>
T combine_strided(T total, const T* values, I first, I step, I last, const Op& op) {
  Slots<T, count> loaded;
  unroll<count>([&](int k) { loaded.values[k] = values[first + k * step < last ? first + k * step : last]; });
  unroll<count>([&](int k) {
    const T both = detail::combine(op, total, loaded.values[k]);
    total = first + k * step <= last ? T(both) : T(total);
  });
  return total;
}

/// Counts one of `count` arrivals. The last sees what the others wrote before theirs, and zeroes the counter.
inline bool is_last_to_arrive(std::uint32_t& counter, Index count) {
  if (kiln::atomic_add(counter, 1, Order::acq_rel) + Index{1} != count) return false;
  kiln::atomic_store(counter, 0);
  return true;
}

}  // namespace detail

/// The values of all items combined, for every item. `op` is associative and commutative.
template <int Rank, class Value, class Op = detail::Plus>
auto group_reduce(const Item<Rank>& item, const Value& value, Op op = {}) {
  using T = detail::Collected<Value, Op>;
  if constexpr (detail::is_foldable<Value, Op>) {
    if (detail::kiln_has_folds()) return detail::fold_among_items<true, Op>(value);
  }
  const Subgroup subgroup = item.subgroup();
  const T total = subgroup.reduce(value, op);
  // A slot of its own, so that the next call's writes cannot overtake this call's reads.
  const Local<T> result(item);
  if (detail::totals_fit_one_subgroup<T>(subgroup)) {
    const Local<T, detail::lesser(detail::wide_subgroup, detail::collective_slots<T>)> totals(item);
    if (subgroup.lane() == 0) totals.data()[subgroup.index()] = total;
    item.barrier();
    if (subgroup.index() == 0) {
      const T running = detail::scan_totals(subgroup, totals.data(), op);
      if (subgroup.lane() == subgroup.count() - 1) *result.data() = running;
    }
    item.barrier();
  } else {
    const Local<T, detail::collective_slots<T>> totals(item);
    detail::for_each_round<T>(subgroup, [&](int first, int count) {
      const int slot = subgroup.index() - first;
      if (subgroup.lane() == 0 && slot >= 0 && slot < count) totals.data()[slot] = total;
      item.barrier();
      if (subgroup.index() == 0 && subgroup.lane() == 0) {
        const T round = detail::fold_in_place(totals.data(), count, op);
        *result.data() = first == 0 ? round : detail::combine(op, *result.data(), round);
      }
      item.barrier();
    });
  }
  return *result.data();
}

/// Some `size` items of a group, `stride` apart in linear order, among which the caller is number `position`.
struct Segment {
  int position;
  int size;
  int stride = 1;
};

/// The values of each segment combined, for its item at position 0; the others get part of that. All segments
/// have one size and one stride. `scratch` is local memory with a slot for each item of the group, and may be
/// reused at once. `op` is associative and commutative. It uses no subgroups.
template <int Rank, class T, class Op = detail::Plus>
T group_reduce_segments(const Item<Rank>& item, T* scratch, const Segment& segment,
                        std::type_identity_t<T> value, Op op = {}) {
  constexpr int radix = detail::loads_in_flight<T>;
  T* const own = scratch + item.local_linear();
  // In each step the later items hand their values to the first `left`, and drop out.
  KILN_DETAIL_UNROLL(1)
  for (int count = segment.size; count > 1;) {
    const int left = static_cast<int>((count + radix - 1U) / radix);
    if (segment.position >= left && segment.position < count) *own = value;
    item.barrier();
    if (segment.position < left) {
      const int step = left * segment.stride;
      const int last = (count - 1 - segment.position) * segment.stride;
      value = detail::combine_strided<radix - 1>(value, own, step, step, last, op);
    }
    count = left;
  }
  item.barrier();
  return value;
}

/// Counts the caller's group as finished, and tells all of its items whether it is the last of `groups` to
/// finish. The last sees what every group wrote before its call, and leaves `counter` at 0, where it must
/// start. This needs `device_fences`. No group waits for another.
template <int Rank>
bool is_last_group(const Item<Rank>& item, std::uint32_t& counter, Index groups) {
  const Local<bool> is_last(item);
  item.barrier();
  if (item.local_linear() == 0) *is_last.data() = detail::is_last_to_arrive(counter, groups);
  item.barrier();
  return *is_last.data();
}

/// The `value` of the item whose `local_linear` is `source`, which all items name.
template <int Rank, class T>
T group_broadcast(const Item<Rank>& item, const T& value, Index source = 0) {
  detail::require_index(source, item.group_size());
  const Local<T> slot(item);
  if (item.local_linear() == source) *slot.data() = value;
  item.barrier();
  const T result = *slot.data();
  item.barrier();
  return result;
}

/// Whether `predicate` holds for some item of the group.
template <int Rank>
bool group_any(const Item<Rank>& item, bool predicate) {
  return kiln::group_reduce(item, predicate, logical_or);
}

/// Whether `predicate` holds for every item of the group.
template <int Rank>
bool group_all(const Item<Rank>& item, bool predicate) {
  return !kiln::group_any(item, !predicate);
}

}  // namespace kiln
