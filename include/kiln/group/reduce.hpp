// Reductions, broadcasts and votes over a group of any size. All of its items must make the same calls.
#pragma once

#include "kiln/group/subgroup_totals.hpp"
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

}  // namespace detail

/// The values of all items combined, for every item. `op` is associative and commutative.
template <int Rank, class T, class Op = detail::Plus>
T group_reduce(const Item<Rank>& item, const T& value, Op op = {}) {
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

template <int Rank>
bool group_any(const Item<Rank>& item, bool predicate) {
  return kiln::group_reduce(item, predicate, logical_or);
}

template <int Rank>
bool group_all(const Item<Rank>& item, bool predicate) {
  return !kiln::group_any(item, !predicate);
}

}  // namespace kiln
