// Counts elements into bins.
//
// Counts have 32 bits, which every device can add to atomically, in a few tables. A second launch sums those.
#pragma once

#include <cstdint>
#include <limits>

#include "kiln/detail/algorithms/bins/cpu.hpp"
#include "kiln/detail/algorithms/bins/gpu.hpp"
#include "kiln/detail/expression/flat.hpp"
#include "kiln/detail/expression/math.hpp"
#include "kiln/group/partition_point.hpp"
#include "kiln/loops/parallel_for.hpp"

namespace kiln::detail {

/// Throws unless there are bins, and `low` is below `high`, and both are finite. Gives the bins for each unit
/// of half their distance, or `most` if that is less.
[[gnu::visibility("default")]] double check_bins(const char* operation, Index bins, double low, double high,
                                                 double most = 1);

/// The bin of a value among equal ones; -1 if it is outside. Near an edge, a product only guesses it, and the
/// edges decide.
template <class Real>
struct EvenBins {
  const Real* edges;
  Index bins;
  Real low, high;
  /// What `check_bins` gives. It is for halves, whose differences are finite.
  Real scale;

  Index operator()(const auto& element) const {
    const auto value = static_cast<Real>(element);
    const Real place = (value / 2 - low / 2) * scale;
    if (place > 0 && place < static_cast<Real>(lesser(bins, 1 << 30))) {
      const auto bin = static_cast<std::int32_t>(place);
      if (Abs{}(place - static_cast<Real>(bin) - Real{0.5}) < Real{0.5} - doubt()) return bin;
    }
    if (!(value >= low && value <= high)) return -1;
    const Index guess = lesser(static_cast<Index>(place), bins - 1);
    if (edges[guess] <= value && value < edges[guess + 1]) return guess;
    return partition_point(Index{1}, bins, [&](Index k) { return edges[k] <= value; }) - 1;
  }

  /// In bins, more than rounding can have moved a place and an edge together.
  Real doubt() const {
    using Limits = std::numeric_limits<Real>;
    const Real reach = maximum(Abs{}(low), Abs{}(high));
    return 4 * (Limits::epsilon() * (static_cast<Real>(bins) + reach * scale) + Limits::min() * scale);
  }
};

/// The terms of a histogram: a 1 for each element that is the number of a bin.
template <class Reader>
struct Tallies {
  Reader numbers;
  Index bins;

  auto fetch(Index i) const { return numbers.fetch(i); }
  void add_to(const typename Reader::Fetched& fetched, const auto& add) const {
    const auto bin = static_cast<Index>(numbers.compute(fetched));
    if (bin >= 0 && bin < bins) add(bin, 1);
  }
  void visit(Index begin, Index end, const auto& add) const {
    for (Index i = begin; i < end; ++i) add_to(fetch(i), add);
  }
};

inline namespace KILN_DETAIL_MODE {

/// Writes how many of one or more integers equal each number below `bins`.
template <ArrayLike E>
void count_bins(Submission&& submission, const E& bin_numbers, Index bins, Index* totals) {
  using Count = std::uint32_t;
  const Flat flat(submission, bin_numbers);
  const Index size = bin_numbers.size();
  const bool on_cpu = wants_cpu_body(submission.queue());
  GroupBins<Count, Count, Tallies<FlatReader<E>>> body{{}, {flat.reader(), bins}, nullptr};
  const PendingLaunch launch = pending_on_gpu(submission, body);
  BinPlan& plan = body.plan = on_cpu ? plan_bins_on_cpu(submission.queue(), size, bins, sizeof(Count))
                                     : plan_bins_on_gpu(launch, size, bins, sizeof(Count));
  // No count of a table may pass 32 bits.
  plan.tables = maximum(plan.tables, divide_up(size, most_bin_terms));
  const Buffer tables = cleared_tables(submission, plan, sizeof(Count));
  body.tables = static_cast<Count*>(tables.data());
  if (on_cpu) {
    detail::add_to_tables_on_cpu(submission, plan, body.terms, body.tables);
  } else {
    start_groups(launch, plan.groups, plan.items, plan.local_bytes);
  }
  const auto sum = [in = body.tables, totals, count = plan.tables, pitch = plan.pitch](Index bin) {
    Index total = 0;
    for (Index table = 0; table < count; ++table) total += in[table * pitch + bin];
    totals[bin] = total;
  };
  detail::run_loop(std::move(submission), bins, sum);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
