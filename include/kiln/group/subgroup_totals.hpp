// How the subgroups of a group exchange their totals through local memory, for its reductions and scans.
//
// The subgroup width is a constant to the compiler, so of the forms for wide and for narrow subgroups it
// keeps only the one that suits the device.
#pragma once

#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/plain_data.hpp"
#include "kiln/kernel/shape.hpp"
#include "kiln/kernel/subgroup.hpp"

namespace kiln::detail {

/// From this width on, one subgroup has a lane for each subgroup of the largest group.
inline constexpr int wide_subgroup = 32;

/// How many values a collective keeps in local memory at a time.
template <class T>
inline constexpr int collective_slots = fitting<T>(8192, max_group_items);

/// Whether the lanes of one subgroup can combine the totals of all.
template <class T>
bool totals_fit_one_subgroup(const Subgroup& subgroup) {
  return collective_slots<T> >= wide_subgroup && subgroup.width() >= wide_subgroup;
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

/// An inclusive scan of the subgroups' totals by the lanes of the first subgroup. Spare lanes take part in
/// each shuffle, and combine nothing.
template <class T, class Op>
T scan_totals(const Subgroup& subgroup, const T* totals, const Op& op) {
  const bool real = subgroup.lane() < subgroup.count();
  return subgroup.inclusive_scan(totals[real ? subgroup.lane() : 0], [&](const T& earlier, const T& own) {
    return real ? detail::combine(op, earlier, own) : own;
  });
}

}  // namespace kiln::detail
