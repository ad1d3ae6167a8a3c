// Reductions, scans, broadcasts and votes over a group of any size.
//
// Every item of the group must make the same calls. Each subgroup combines its own values, and the subgroups
// meet in local memory. The subgroup width is a constant to the compiler, which keeps the form that suits it.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "kiln/detail/abi/primitives.hpp"
#include "kiln/kernel/item.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/subgroup.hpp"

namespace kiln {
namespace detail {

/// From this width on, one subgroup has a lane for each subgroup of the largest group.
inline constexpr int wide_subgroup = 32;

/// How many values a collective keeps in local memory at a time.
template <class T>
inline constexpr int collective_slots = fitting<T>(8192, max_group_items);

template <class T>
bool meets_in_one_subgroup() {
  return collective_slots<T> >= wide_subgroup && kiln_subgroup_width() >= wide_subgroup;
}

/// Calls `f(first, count)` for runs of subgroups that fit in the slots: one run, unless `T` is large.
template <class T, class F>
void for_each_round(const Subgroup& subgroup, const F& f) {
  int first = 0;
  do {
    f(first, static_cast<int>(lesser(collective_slots<T>, subgroup.count() - first)));
    first += collective_slots<T>;
  } while (collective_slots<T> < max_group_items && first < subgroup.count());
}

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

/// An inclusive scan of the subgroups' totals by the lanes of the first subgroup. Spare lanes take part in
/// each shuffle, and combine nothing.
template <class T, class Op>
T scan_totals(const Subgroup& subgroup, const T* totals, const Op& op) {
  const bool real = subgroup.lane() < subgroup.count();
  return subgroup.inclusive_scan(totals[real ? subgroup.lane() : 0], [&](const T& earlier, const T& own) {
    return real ? detail::combine(op, earlier, own) : own;
  });
}

template <class T, class Op>
T reduce_group(Seat seat, const T& value, const Op& op) {
  const Subgroup subgroup(seat);
  const T total = subgroup.reduce(value, op);
  // A slot of its own, so that the next call's writes cannot overtake this call's reads.
  const Local<T> result(seat);
  if (meets_in_one_subgroup<T>()) {
    const Local<T, lesser(wide_subgroup, collective_slots<T>)> totals(seat);
    if (subgroup.lane() == 0) totals.data()[subgroup.index()] = total;
    kiln_barrier();
    if (subgroup.index() == 0) {
      const T running = detail::scan_totals(subgroup, totals.data(), op);
      if (subgroup.lane() == subgroup.count() - 1) *result.data() = running;
    }
    kiln_barrier();
  } else {
    const Local<T, collective_slots<T>> totals(seat);
    for_each_round<T>(subgroup, [&](int first, int count) {
      const int slot = subgroup.index() - first;
      if (subgroup.lane() == 0 && slot >= 0 && slot < count) totals.data()[slot] = total;
      kiln_barrier();
      if (seat.index == 0) {
        const T round = detail::fold_in_place(totals.data(), count, op);
        *result.data() = first == 0 ? round : detail::combine(op, *result.data(), round);
      }
      kiln_barrier();
    });
  }
  return *result.data();
}

// These two take each lane's inclusive scan, and give the values of all earlier subgroups combined, which is
// meaningless in the first. A subgroup reads only the slot that it wrote, so its own barrier guards the next
// call.

template <class T, class Op>
T before_wide_subgroup(Seat seat, const T& scanned, const Op& op) {
  const Subgroup subgroup(seat);
  const Local<T, lesser(wide_subgroup, collective_slots<T>)> storage(seat);
  T* const totals = storage.data();
  if (subgroup.lane() == subgroup.size() - 1) totals[subgroup.index()] = scanned;
  kiln_barrier();
  if (subgroup.index() == 0) {
    const T running = detail::scan_totals(subgroup, totals, op);
    subgroup.barrier();
    if (subgroup.lane() + 1 < subgroup.count()) totals[subgroup.lane() + 1] = running;
  }
  kiln_barrier();
  const T before = totals[subgroup.index()];
  subgroup.barrier();
  return before;
}

template <class T, class Op>
T before_narrow_subgroup(Seat seat, const T& scanned, const Op& op) {
  const Subgroup subgroup(seat);
  const Local<T, collective_slots<T>> storage(seat);
  const Local<T> carried(seat);
  T* const totals = storage.data();
  T before = scanned;
  for_each_round<T>(subgroup, [&](int first, int count) {
    const int slot = subgroup.index() - first;
    const bool in_round = slot >= 0 && slot < count;
    if (in_round && subgroup.lane() == subgroup.size() - 1) totals[slot] = scanned;
    kiln_barrier();
    if (seat.index == 0) {
      T running = first == 0 ? totals[0] : *carried.data();
      for (int k = first == 0 ? 1 : 0; k < count; ++k) {
        running = detail::combine(op, running, std::exchange(totals[k], running));
      }
      *carried.data() = running;
    }
    kiln_barrier();
    if (in_round) before = totals[slot];
    if (collective_slots<T> < max_group_items) {
      kiln_barrier();  // another round may hand the slot to another subgroup
    } else if (subgroup.width() > 1) {
      subgroup.barrier();
    }
  });
  return before;
}

template <class T, class Op>
T before_subgroup(Seat seat, const T& scanned, const Op& op) {
  return meets_in_one_subgroup<T>() ? detail::before_wide_subgroup(seat, scanned, op)
                                    : detail::before_narrow_subgroup(seat, scanned, op);
}

template <class T>
T broadcast_group(Seat seat, const T& value, Index source) {
  const Local<T> slot(seat);
  if (seat.index == source) *slot.data() = value;
  kiln_barrier();
  const T result = *slot.data();
  kiln_barrier();
  return result;
}

}  // namespace detail

/// The values of all items combined, for every item. `op` is associative and commutative.
template <int Rank, class T, class Op = detail::Plus>
T group_reduce(const Item<Rank>& item, const T& value, Op op = {}) {
  return detail::reduce_group(seat_of(item), value, op);
}

/// The values of the items up to and including the caller, combined in linear order. `op` is associative.
template <int Rank, class T, class Op = detail::Plus>
T group_inclusive_scan(const Item<Rank>& item, const T& value, Op op = {}) {
  const Subgroup subgroup = item.subgroup();
  const T scanned = subgroup.inclusive_scan(value, op);
  const T before = detail::before_subgroup(seat_of(item), scanned, op);
  return subgroup.index() == 0 ? scanned : detail::combine(op, before, scanned);
}

/// `init` and the values of the items before the caller, combined in linear order. `op` is associative.
template <int Rank, class T, class Op = detail::Plus>
T group_exclusive_scan(const Item<Rank>& item, const T& value, const std::type_identity_t<T>& init,
                       Op op = {}) {
  const Subgroup subgroup = item.subgroup();
  const T scanned = subgroup.inclusive_scan(value, op);
  const T before = detail::before_subgroup(seat_of(item), scanned, op);
  const T earlier = subgroup.shuffle_up(scanned, 1);
  const T start = subgroup.index() == 0 ? init : detail::combine(op, init, before);
  return subgroup.lane() == 0 ? start : detail::combine(op, start, earlier);
}

/// The `value` of the item whose `local_linear` is `source`, which all items name.
template <int Rank, class T>
T group_broadcast(const Item<Rank>& item, const T& value, Index source = 0) {
  detail::require_index(source, item.group_size());
  return detail::broadcast_group(seat_of(item), value, source);
}

template <int Rank>
bool group_any(const Item<Rank>& item, bool predicate) {
  return kiln::group_reduce(item, predicate, logical_or);
}

template <int Rank>
bool group_all(const Item<Rank>& item, bool predicate) {
  return !kiln::group_any(item, !predicate);
}

}  // namespace kiln
