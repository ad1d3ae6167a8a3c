// The CPU bodies that add terms into bins. If it can be, each task has a table to itself, and needs no
// atomics.
#pragma once

#include <concepts>

#include "kiln/detail/algorithms/bins/plan.hpp"
#include "kiln/detail/expression/arithmetic.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class Sum, class Terms>
void add_to_tables_on_cpu(const Submission& submission, const BinPlan& plan, const Terms& terms,
                          Sum* tables) {
  detail::run_tasks(submission, plan.groups, [=](Index task) {
    Sum* const own = tables + task * plan.pitch;
    terms.visit(task * plan.share, lesser((task + 1) * plan.share, plan.size),
                [&](Index bin, const auto& value) {
                  own[bin] = static_cast<Sum>(Add{}(own[bin], static_cast<Sum>(value)));
                });
  });
}

/// For so many bins that tables would not pay. A task keeps the sums of its latest few, which takes nearly
/// all atomic additions off a hot bin.
template <class T, class Terms>
void add_atomically_on_cpu(const Submission& submission, const Terms& terms, Index size, T* bins) {
  using Sum = Computed<T>;
  constexpr Index share = 1 << 13, slots = 128;
  detail::run_tasks(submission, divide_up(size, share), [=](Index task) {
    Index owners[slots];
    Sum sums[slots] = {};
    for (Index& owner : owners) owner = -1;
    const auto vacate = [&](Index slot) {
      if (owners[slot] >= 0) kiln::atomic_add(bins[owners[slot]], static_cast<T>(sums[slot]));
      sums[slot] = 0;
    };
    terms.visit(task * share, lesser((task + 1) * share, size), [&](Index bin, const auto& value) {
      const Index slot = bin & (slots - 1);
      if (owners[slot] != bin) vacate(slot);
      owners[slot] = bin;
      sums[slot] = static_cast<Sum>(Add{}(sums[slot], static_cast<Sum>(value)));
    });
    for_each_rolled(slots, vacate);
  });
}

/// Adds `size` terms to what `count` bins hold.
template <class T, class Terms>
void add_to_bins_on_cpu(const Submission& submission, const Terms& terms, Index size, Index count, T* bins) {
  using Sum = Computed<T>;
  const BinPlan plan = plan_bins_on_cpu(submission.queue(), size, count, sizeof(Sum));
  // An atomic addition takes about as long as this many plain ones, which are quick while the bins stay in a
  // cache.
  const Index atomic_cost = count * Index{sizeof(T)} > 32 << 20 ? 4 : 32;
  const Index busy_cores = lesser(submission.queue().device().limits().compute_units, size >> 13);
  if (plan.groups * atomic_cost < busy_cores || (count > size && !std::same_as<Sum, T>))
    return detail::add_atomically_on_cpu(submission, terms, size, bins);
  if constexpr (std::same_as<Sum, T>) {
    if (plan.groups == 1) return detail::add_to_tables_on_cpu(submission, plan, terms, bins);
  }
  const Buffer memory = cleared_tables(submission, plan, sizeof(Sum));
  Sum* const tables = static_cast<Sum*>(memory.data());
  detail::add_to_tables_on_cpu(submission, plan, terms, tables);
  constexpr Index share = 1 << 12;
  detail::run_tasks(submission, divide_up(count, share), [plan, tables, bins](Index task) {
    const Index first = task * share, length = lesser(share, plan.bins - first);
    Sum* const totals = tables + first;
    for (Index table = 1; table < plan.tables; ++table) {
      for_each_independent(length, [&](Index k) {
        totals[k] = static_cast<Sum>(Add{}(totals[k], totals[table * plan.pitch + k]));
      });
    }
    for_each_independent(length, [&](Index k) {
      if (totals[k] != 0)
        bins[first + k] = static_cast<T>(Add{}(static_cast<Sum>(bins[first + k]), totals[k]));
    });
  });
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
