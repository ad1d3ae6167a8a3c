// What the bodies that add terms into bins share: those of `histogram` and `scatter_add`.
//
// Atomic additions to one address run one after another, so the terms are first summed in bins that are
// private to a task or a group. The bodies read from `Terms`, which has:
//   visit(begin, end, add)    calls `add(bin, value)` for those terms, on a CPU
//   fetch(i), add_to(fetched, add)   the same for one term in two steps, on a GPU
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail {

/// No group or task takes more terms.
inline constexpr Index most_bin_terms = Index{1} << 30;

struct BinPlan {
  Index size = 0;
  Index bins = 0;
  /// Groups or tasks, and the terms of each.
  Index groups = 1;
  Index share = 0;
  /// Sets of bins in global memory, `pitch` apart, which the groups or tasks add to in turn.
  Index tables = 1;
  Index pitch = 0;

  // The rest is for GPUs.

  Index items = 1;
  /// The sums that a group keeps in local memory; perhaps none.
  std::uint32_t slots = 0;
  /// Each bin has up to 2^`copy_bits` slots, which neighbouring items use in turn.
  int copy_bits = 0;
  /// 0 if every bin has its slots. Otherwise there are 2^`hash_bits`, each for the first bin that asks for
  /// it.
  int hash_bits = 0;
  std::size_t local_bytes = 0;
};

#pragma GCC visibility push(default)

/// Each task has a table to itself, so many bins leave few tasks.
BinPlan plan_bins_on_cpu(const Queue& queue, Index size, Index bins, std::size_t sum_bytes);
/// With one table.
BinPlan plan_bins_on_gpu(const PendingLaunch& launch, Index size, Index bins, std::size_t sum_bytes);

/// Memory for the tables, once the queue has set it to 0.
Buffer cleared_tables(const Submission& submission, const BinPlan& plan, std::size_t sum_bytes);

#pragma GCC visibility pop

}  // namespace kiln::detail
