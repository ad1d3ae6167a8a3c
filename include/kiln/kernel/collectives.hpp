// Reductions, scans, broadcasts and votes over a group of any size.
//
// Every item of the group must make the same calls. Each call passes barriers and takes local memory: one
// value for each subgroup of the largest group, whose size `max_items` bounds.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kiln/detail/primitives.hpp"
#include "kiln/kernel/item.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/subgroup.hpp"

namespace kiln {
namespace detail {

/// From this width on, one subgroup has a lane for each subgroup of the largest group.
inline constexpr int wide_subgroup = 32;
inline constexpr int narrow_subgroup = 4;

/// Combines one or more values as a tree, in place, in steps that vectorize.
template <class T, class Op>
T fold_in_place(T* values, Index count, const Op& op) {
  while (count > 1) {
    const Index pairs = count / 2;
    count -= pairs;
    for (Index k = 0; k < pairs; ++k) values[k] = combine(op, values[k], values[count + k]);
  }
  return values[0];
}

/// Calls `body(totals)` with local memory for a value from each subgroup. The width is a constant to the
/// compiler, which keeps one declaration.
template <class T, int max_items, class Body>
T with_subgroup_totals(Seat seat, const Body& body) {
  if (seat.count > max_items) kiln_fail("a group is larger than its collective's max_items", nullptr, 0);
  const std::uint32_t width = kiln_subgroup_width();
  if (width >= wide_subgroup) return body(Local<T, divide_up(max_items, wide_subgroup)>(seat).data());
  if (width >= narrow_subgroup) return body(Local<T, divide_up(max_items, narrow_subgroup)>(seat).data());
  return body(Local<T, max_items>(seat).data());
}

/// The lanes of the first subgroup that stand for the group's subgroups. Spare lanes follow as a second
/// subgroup would, so they take part in each shuffle and combine nothing.
template <class T, class Op>
T scan_first_lanes(const Subgroup& subgroup, const T* totals, const Op& op) {
  const bool real = subgroup.lane() < subgroup.count();
  return subgroup.inclusive_scan(totals[real ? subgroup.lane() : 0], [&](const T& earlier, const T& own) {
    return real ? combine(op, earlier, own) : own;
  });
}

template <int max_items, class T, class Op>
T reduce_group(Seat seat, const T& value, const Op& op) {
  const Subgroup subgroup(seat);
  const T total = subgroup.reduce(value, op);
  // A slot of its own, so that the next call's writes cannot overtake this call's reads.
  const Local<T> result(seat);
  return with_subgroup_totals<T, max_items>(seat, [&](T* totals) {
    if (subgroup.lane() == 0) totals[subgroup.index()] = total;
    kiln_barrier();
    if (subgroup.width() < wide_subgroup) {
      if (seat.index == 0) result() = fold_in_place(totals, subgroup.count(), op);
    } else if (subgroup.index() == 0) {
      const T running = scan_first_lanes(subgroup, totals, op);
      if (subgroup.lane() == subgroup.count() - 1) result() = running;
    }
    kiln_barrier();
    return result();
  });
}

/// Replaces each total but the first with the combination of those before it.
template <class T, class Op>
void shift_totals(const Subgroup& subgroup, T* totals, const Op& op) {
  if (subgroup.index() != 0) return;
  if (subgroup.width() >= wide_subgroup) {
    const T running = scan_first_lanes(subgroup, totals, op);
    subgroup.barrier();
    if (subgroup.lane() + 1 < subgroup.count()) totals[subgroup.lane() + 1] = running;
  } else if (subgroup.lane() == 0) {
    T running = totals[0];
    for (int k = 1; k < subgroup.count(); ++k) {
      const T total = totals[k];
      totals[k] = running;
      running = combine(op, running, total);
    }
  }
}

/// The values of all earlier subgroups combined, from each lane's inclusive scan. Meaningless in the first.
template <int max_items, class T, class Op>
T before_subgroup(Seat seat, const T& scanned, const Op& op) {
  const Subgroup subgroup(seat);
  return with_subgroup_totals<T, max_items>(seat, [&](T* totals) {
    if (subgroup.lane() == subgroup.size() - 1) totals[subgroup.index()] = scanned;
    kiln_barrier();
    shift_totals(subgroup, totals, op);
    kiln_barrier();
    const T before = totals[subgroup.index()];
    if (subgroup.width() > 1) subgroup.barrier();  // the next call writes only this subgroup's slot
    return before;
  });
}

template <class T>
T broadcast_group(Seat seat, const T& value, Index source) {
  const Local<T> slot(seat);
  if (seat.index == source) slot() = value;
  kiln_barrier();
  const T result = slot();
  kiln_barrier();
  return result;
}

}  // namespace detail

/// The values of all items combined, for every item. `op` is associative and commutative.
template <int max_items = detail::max_group_items, int Rank, class T, class Op = detail::Plus>
T group_reduce(const Item<Rank>& item, const T& value, Op op = {}) {
  return detail::reduce_group<max_items>(seat_of(item), value, op);
}

/// The values of the items up to and including the caller, combined in linear order. `op` is associative.
template <int max_items = detail::max_group_items, int Rank, class T, class Op = detail::Plus>
T group_inclusive_scan(const Item<Rank>& item, const T& value, Op op = {}) {
  const Subgroup subgroup = item.subgroup();
  const T scanned = subgroup.inclusive_scan(value, op);
  const T before = detail::before_subgroup<max_items>(seat_of(item), scanned, op);
  return subgroup.index() == 0 ? scanned : detail::combine(op, before, scanned);
}

/// `init` and the values of the items before the caller, combined in linear order. `op` is associative.
template <int max_items = detail::max_group_items, int Rank, class T, class Op = detail::Plus>
T group_exclusive_scan(const Item<Rank>& item, const T& value, const std::type_identity_t<T>& init,
                       Op op = {}) {
  const Subgroup subgroup = item.subgroup();
  const T scanned = subgroup.inclusive_scan(value, op);
  const T before = detail::before_subgroup<max_items>(seat_of(item), scanned, op);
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
