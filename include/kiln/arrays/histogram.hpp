// Counting elements into bins.
//
// Groups count in 32 bits, which every device can add to atomically, into a few copies of the bins. A second
// launch sums the copies.
#pragma once

#include <concepts>
#include <cstdint>

#include "kiln/arrays/options.hpp"
#include "kiln/arrays/sequences.hpp"
#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/group/partition_point.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/loops/parallel_for.hpp"

namespace kiln {
namespace detail {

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
    visit(task, {0, 1}, [&](Index bin) { ++counts[task * plan.bins + bin]; });
  }

  void operator()() const {
    const Seat seat = flat_seat();
    const Index group = kiln_group_id(0);
    std::uint32_t* const copy = counts + group % plan.copies * plan.bins;
    if (!plan.staged) return visit(group, seat, [&](Index bin) { kiln::atomic_add(copy[bin], 1); });
    auto* const local = static_cast<std::uint32_t*>(kiln_dynamic_local());
    for (Index bin = seat.index; bin < plan.bins; bin += seat.count) local[bin] = 0;
    kiln_barrier();
    visit(group, seat, [&](Index bin) { kiln::atomic_add(local[bin], 1, Order::relaxed, Scope::group); });
    kiln_barrier();
    for (Index bin = seat.index; bin < plan.bins; bin += seat.count) {
      if (local[bin] != 0) kiln::atomic_add(copy[bin], local[bin]);
    }
  }

 private:
  template <class Count>
  void visit(Index group, Seat seat, const Count& count) const {
    constexpr int depth = 4;
    const Index end = lesser((group + 1) * plan.share, plan.size);
    for (Index i = group * plan.share + seat.index; i < end; i += depth * Index{seat.count}) {
      Slots<typename Reader::Fetched, depth> fetched;
      unroll<depth>([&](Index k) { fetched.values[k] = bin_of.fetch(lesser(i + k * seat.count, end - 1)); });
      unroll<depth>([&](Index k) {
        const auto bin = static_cast<Index>(bin_of.compute(fetched.values[k]));
        if (i + k * seat.count < end && bin >= 0 && bin < plan.bins) count(bin);
      });
    }
  }
};

template <ArrayLike E>
Array<Index> count_bins(Submission&& submission, const E& bin_numbers, Index bins) {
  static_assert(std::integral<typename E::value_type>,
                "kiln: a histogram of floats needs its low and high ends");
  check_bins(submission.operation(), bins, 0, 1);
  const Flat flat(submission, bin_numbers);
  const Queue& queue = submission.queue();
  if (bin_numbers.size() == 0) return kiln::zeros<Index>(queue, bins);
  using Counter = BinCounter<FlatReader<E>>;
  Counter counter{{}, flat.reader(), nullptr};
  const PendingLaunch launch{submission, descriptor<Counter, gpu_body>, &counter, submission.operation()};
  const BinPlan& plan = counter.plan =
      plan_bins(submission, wants_cpu_body(queue) ? nullptr : &launch.info(), bin_numbers.size(), bins);
  const auto copies = kiln::zeros<std::uint32_t>(queue, {plan.copies, bins});
  counter.counts = copies.data();
  if (wants_cpu_body(queue)) {
    detail::run_tasks(submission, plan.groups, counter);
  } else {
    start_groups(launch, plan.groups, plan.items, plan.staged ? bins * sizeof(std::uint32_t) : 0);
  }
  const Array<Index> totals(bins, queue.device());
  const auto sum = [in = copies.data(), out = totals.data(), count = plan.copies, bins](Index bin) {
    Index total = 0;
    for (Index copy = 0; copy < count; ++copy) total += in[copy * bins + bin];
    out[bin] = total;
  };
  detail::run_loop(std::move(submission), bins, sum);
  return totals;
}

template <ArrayLike E>
Array<Index> count_even_bins(Submission&& submission, const E& source, Index bins, double low, double high) {
  using T = typename E::value_type;
  using Real = std::conditional_t<(Floating<T> && sizeof(T) <= 4), float, double>;
  const char* const operation = submission.operation();
  check_bins(operation, bins, static_cast<Real>(low), static_cast<Real>(high));
  detail::use(submission, source);
  const Array<Real> edges =
      detail::progression<Real>(operation, submission.queue(), reals_between(operation, low, high, bins + 1));
  const EvenBins<Real> bin_of{edges.data(), bins, static_cast<Real>(low), static_cast<Real>(high)};
  return detail::count_bins(std::move(submission), kiln::map(bin_of, source), bins);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// How many of the integers equal each of 0 to `bins` - 1. Others are not counted.
template <ArrayLike E>
[[nodiscard]] Array<Index> histogram(const E& source, Index bins) {
  return detail::count_bins({"histogram", nullptr}, source, bins);
}
template <ArrayLike E>
[[nodiscard]] Array<Index> histogram(const Queue& queue, const E& source, Index bins) {
  return detail::count_bins({"histogram", &queue}, source, bins);
}

/// How many elements lie in each of `bins` equal parts of the range from `low` to `high`. A bin holds its
/// lower edge, and the last one its upper edge too. Elements outside the range, and NaNs, are not counted.
template <ArrayLike E>
[[nodiscard]] Array<Index> histogram(const E& source, Index bins, double low, double high) {
  return detail::count_even_bins({"histogram", nullptr}, source, bins, low, high);
}
template <ArrayLike E>
[[nodiscard]] Array<Index> histogram(const Queue& queue, const E& source, Index bins, double low,
                                     double high) {
  return detail::count_even_bins({"histogram", &queue}, source, bins, low, high);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
