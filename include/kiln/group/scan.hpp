// Scans over a group of any size. Every item of the group must make the same calls.
#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "kiln/group/partial.hpp"
#include "kiln/group/subgroup_totals.hpp"
#include "kiln/kernel/item.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/kernel/operators.hpp"

namespace kiln {
namespace detail {

// These two take each lane's inclusive scan, and give the values of all earlier subgroups combined, which is
// meaningless in the first. A subgroup reads only the slot that it wrote, so its own barrier guards the next
// call.

template <int Rank, class T, class Op>
T before_wide_subgroup(const Item<Rank>& item, const T& scanned, const Op& op) {
  const Subgroup subgroup = item.subgroup();
  const Local<T, lesser(wide_subgroup, collective_slots<T>)> storage(item);
  T* const totals = storage.data();
  if (subgroup.lane() == subgroup.size() - 1) totals[subgroup.index()] = scanned;
  item.barrier();
  if (subgroup.index() == 0) {
    const T running = detail::scan_totals(subgroup, totals, op);
    subgroup.barrier();
    if (subgroup.lane() + 1 < subgroup.count()) totals[subgroup.lane() + 1] = running;
  }
  item.barrier();
  const T before = totals[subgroup.index()];
  subgroup.barrier();
  return before;
}

template <int Rank, class T, class Op>
T before_narrow_subgroup(const Item<Rank>& item, const T& scanned, const Op& op) {
  const Subgroup subgroup = item.subgroup();
  const Local<T, collective_slots<T>> storage(item);
  const Local<T> carried(item);
  T* const totals = storage.data();
  T before = scanned;
  for_each_round<T>(subgroup, [&](int first, int count) {
    const int slot = subgroup.index() - first;
    const bool in_round = slot >= 0 && slot < count;
    if (in_round && subgroup.lane() == subgroup.size() - 1) totals[slot] = scanned;
    item.barrier();
    if (subgroup.index() == 0 && subgroup.lane() == 0) {
      T running = first == 0 ? totals[0] : *carried.data();
      for (int k = first == 0 ? 1 : 0; k < count; ++k) {
        running = detail::combine(op, running, std::exchange(totals[k], running));
      }
      *carried.data() = running;
    }
    item.barrier();
    if (in_round) before = totals[slot];
    if (collective_slots<T> < max_group_items) {
      item.barrier();  // another round may hand the slot to another subgroup
    } else if (subgroup.width() > 1) {
      subgroup.barrier();
    }
  });
  return before;
}

template <int Rank, class T, class Op>
T before_subgroup(const Item<Rank>& item, const T& scanned, const Op& op) {
  return totals_fit_one_subgroup<T>(item.subgroup()) ? detail::before_wide_subgroup(item, scanned, op)
                                                     : detail::before_narrow_subgroup(item, scanned, op);
}

/// The values of the items before the caller, combined; none for the first.
template <int Rank, class T, class Op>
Partial<T> before_item(const Item<Rank>& item, const T& value, const Op& op) {
  const Subgroup subgroup = item.subgroup();
  const T scanned = subgroup.inclusive_scan(value, op);
  const T subgroups = detail::before_subgroup(item, scanned, op);
  const T lanes = subgroup.shuffle_up(scanned, 1);
  Partial<T> before = subgroup.index() == 0 ? Partial<T>() : Partial<T>(subgroups);
  if (subgroup.lane() > 0) before.add(lanes, op);
  return before;
}

/// A segmented scan with one barrier: the values of the `back` items before the caller, combined. Unless
/// `continues`, a new segment starts within the caller's `value`, which is then only that segment's part.
/// `totals` is local memory for a value from each subgroup.
template <class T, class Op>
Partial<T> scan_segments(const Item<1>& item, T* totals, T value, int back, bool continues, const Op& op) {
  const Subgroup subgroup = item.subgroup();
  const int lane = subgroup.lane();
  const int reach = continues ? lesser32(back, lane) : 0;
  for (int distance = 1; distance < subgroup.width(); distance *= 2) {
    const T earlier = subgroup.shuffle_up(value, distance);
    if (distance <= reach) value = combine(op, earlier, value);
  }
  if (lane == subgroup.width() - 1) totals[subgroup.index()] = value;
  const T lanes = subgroup.shuffle_up(value, 1);
  item.barrier();
  Partial<T> before;
  const int first_item = static_cast<int>(item.local(0)) - back;
  KILN_DETAIL_UNROLL(1)
  for (int other = first_item / subgroup.width(); other < subgroup.index(); ++other)
    before.add(totals[other], op);
  if (back > 0 && lane > 0) before.add(lanes, op);
  return before;
}

}  // namespace detail

/// The values of the items up to and including the caller, combined in linear order. `op` is associative.
template <int Rank, class Value, class Op = detail::Plus>
auto group_inclusive_scan(const Item<Rank>& item, const Value& value, Op op = {}) {
  using T = detail::Collected<Value, Op>;
  const Subgroup subgroup = item.subgroup();
  const T scanned = subgroup.inclusive_scan(value, op);
  const T before = detail::before_subgroup(item, scanned, op);
  return subgroup.index() == 0 ? scanned : detail::combine(op, before, scanned);
}

/// `first` and the values of the items before the caller, combined in linear order. `op` is associative.
template <int Rank, class Value, class Op = detail::Plus, class Init = Value>
auto group_exclusive_scan(const Item<Rank>& item, const Value& value, const Init& first, Op op = {}) {
  using T = detail::Collected<Value, Op, Init>;
  const T init = first;
  const Subgroup subgroup = item.subgroup();
  const T scanned = subgroup.inclusive_scan<T>(value, op);
  const T before = detail::before_subgroup(item, scanned, op);
  const T earlier = subgroup.shuffle_up(scanned, 1);
  const T start = subgroup.index() == 0 ? init : detail::combine(op, init, before);
  return subgroup.lane() == 0 ? start : detail::combine(op, start, earlier);
}

/// Scans a blocked tile in place. The last value of the last item is then the tile's total.
template <int Rank, class T, std::size_t depth, class Op = detail::Plus>
void tile_inclusive_scan(const Item<Rank>& item, std::array<T, depth>& values, Op op = {}) {
  static_assert(std::is_same_v<detail::Collected<T, Op>, T>, "kiln: to count bools, scan them as ints");
  unroll<depth - 1>([&](Index k) { values[k + 1] = detail::combine(op, values[k], values[k + 1]); });
  const detail::Partial<T> before = detail::before_item(item, values.back(), op);
  unroll<depth>([&](Index k) { values[k] = before.followed_by(values[k], op); });
}

/// The same, from `init`. Returns what the next item starts from, which in the last item is the total.
template <int Rank, class T, std::size_t depth, class Op = detail::Plus>
T tile_exclusive_scan(const Item<Rank>& item, std::array<T, depth>& values,
                      const std::type_identity_t<T>& init, Op op = {}) {
  static_assert(std::is_same_v<detail::Collected<T, Op>, T>, "kiln: to count bools, scan them as ints");
  unroll<depth - 1>([&](Index k) { values[k + 1] = detail::combine(op, values[k], values[k + 1]); });
  const T start = kiln::group_exclusive_scan(item, values.back(), init, op);
  T next = start;
  unroll<depth>([&](Index k) { values[k] = std::exchange(next, detail::combine(op, start, values[k])); });
  return next;
}

}  // namespace kiln
