// Scans over a group of any size. Every item of the group must make the same calls.
#pragma once

#include <type_traits>
#include <utility>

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

}  // namespace kiln
