// Counts elements into bins.
//
// Groups count in 32 bits, which every device can add to atomically, into a few copies of the bins. A second
// launch sums the copies.
#pragma once

#include <cstdint>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/group/partition_point.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/loops/parallel_for.hpp"

namespace kiln::detail {

struct BinPlan {
  Index size = 0;
  Index bins = 0;
  Index groups = 0;
  Index items = 1;
  /// Elements for each group.
  Index share = 0;
  Index copies = 1;
  /// Whether a group counts in local memory first.
  bool staged = false;
};

#pragma GCC visibility push(default)

/// `kernel` is null on the CPU.
BinPlan plan_bins(const Submission& submission, const KernelInfo* kernel, Index size, Index bins);

/// Memory for the copies, once the queue has set it to 0.
Buffer cleared_counts(const Submission& submission, const BinPlan& plan);

/// Throws unless there are bins, and `low` is below `high`, and both are finite.
void check_bins(const char* operation, Index bins, double low, double high);

#pragma GCC visibility pop

/// The bin of a value among equal ones; -1 if it is outside. Division only guesses it, and the edges decide.
template <class Real>
struct EvenBins {
  const Real* edges;
  Index bins;
  Real low, high;

  Index operator()(const auto& element) const {
    const auto value = static_cast<Real>(element);
    if (!(value >= low && value <= high)) return -1;
    const Real part = (value / 2 - low / 2) / (high / 2 - low / 2);  // halves, whose differences are finite
    const Index guess = lesser(kiln::saturating_cast<Index>(part * static_cast<Real>(bins)), bins - 1);
    if (edges[guess] <= value && value < edges[guess + 1]) return guess;
    return partition_point(Index{1}, bins, [&](Index k) { return edges[k] <= value; }) - 1;
  }
};

inline namespace KILN_DETAIL_MODE {

template <class Reader>
struct BinCounter {
  BinPlan plan;
  Reader bin_of;
  std::uint32_t* counts;

  /// The CPU body: each task has a copy to itself.
  void operator()(Index task) const {
    visit(task, 0, 1, [&](Index bin) { ++counts[task * plan.bins + bin]; });
  }

  /// The GPU body.
  void operator()() const {
    const Item<1> item = current_item();
    const Index group = item.group(0), first = item.local(0), items = item.group_size();
    std::uint32_t* const copy = counts + group % plan.copies * plan.bins;
    if (!plan.staged) return visit(group, first, items, [&](Index bin) { kiln::atomic_add(copy[bin], 1); });
    auto* const local = dynamic_local<std::uint32_t>(item);
    for (Index bin = first; bin < plan.bins; bin += items) local[bin] = 0;
    item.barrier();
    visit(group, first, items,
          [&](Index bin) { kiln::atomic_add(local[bin], 1, Order::relaxed, Scope::group); });
    item.barrier();
    for (Index bin = first; bin < plan.bins; bin += items) {
      if (local[bin] != 0) kiln::atomic_add(copy[bin], local[bin]);
    }
  }

 private:
  /// Counts the elements of a group's share from `first` on, `gap` apart.
  template <class Count>
  void visit(Index group, Index first, Index gap, const Count& count) const {
    constexpr int depth = 4;
    const Index end = lesser((group + 1) * plan.share, plan.size);
    for (Index i = group * plan.share + first; i < end; i += depth * gap) {
      Slots<typename Reader::Fetched, depth> fetched;
      unroll<depth>([&](Index k) { fetched.values[k] = bin_of.fetch(lesser(i + k * gap, end - 1)); });
      unroll<depth>([&](Index k) {
        const auto bin = static_cast<Index>(bin_of.compute(fetched.values[k]));
        if (i + k * gap < end && bin >= 0 && bin < plan.bins) count(bin);
      });
    }
  }
};

/// Writes how many of one or more integers equal each number below `bins`.
template <ArrayLike E>
void count_bins(Submission&& submission, const E& bin_numbers, Index bins, Index* totals) {
  const Flat flat(submission, bin_numbers);
  const Queue& queue = submission.queue();
  using Counter = BinCounter<FlatReader<E>>;
  Counter counter{{}, flat.reader(), nullptr};
  const PendingLaunch launch{submission, descriptor<Counter, gpu_body>, &counter, submission.operation()};
  const BinPlan& plan = counter.plan =
      plan_bins(submission, wants_cpu_body(queue) ? nullptr : &launch.info(), bin_numbers.size(), bins);
  const Buffer copies = cleared_counts(submission, plan);
  counter.counts = static_cast<std::uint32_t*>(copies.data());
  if (wants_cpu_body(queue)) {
    detail::run_tasks(submission, plan.groups, counter);
  } else {
    start_groups(launch, plan.groups, plan.items, plan.staged ? bins * sizeof(std::uint32_t) : 0);
  }
  const auto sum = [in = counter.counts, totals, count = plan.copies, bins](Index bin) {
    Index total = 0;
    for (Index copy = 0; copy < count; ++copy) total += in[copy * bins + bin];
    totals[bin] = total;
  };
  detail::run_loop(std::move(submission), bins, sum);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
