// How simple work on many elements is shared among a CPU's cores and a GPU's groups.
#pragma once

#include <algorithm>

#include "algorithms/tuning.hpp"
#include "kiln/kernel/layout.hpp"

namespace kiln::detail {

/// The size of a group, for a kernel that passes over memory once.
inline Index items_for(const PendingLaunch& launch) {
  const Index wanted = tuning_for(launch.submission.queue().device()).stream.group_items;
  return std::min<Index>(wanted, launch.info().max_group_items);
}

/// Into how many groups of one item to divide so many elements.
inline Index count_shares(const Queue& queue, Index elements) {
  // Fewer elements than this take less time than waking another core.
  constexpr Index smallest_share = 16384;
  // Several for each core, so that one slow core does not hold up the rest.
  constexpr Index shares_per_core = 4;
  const Index cores = queue.device().limits().compute_units;
  return std::clamp<Index>(elements / smallest_share, 1, cores * shares_per_core);
}

}  // namespace kiln::detail
