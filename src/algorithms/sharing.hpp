// How simple work on many elements is shared among a CPU's cores and a GPU's groups.
#pragma once

#include <algorithm>

#include "kiln/kernel/layout.hpp"

namespace kiln::detail {

inline constexpr Index preferred_group_items = 256;

inline Index items_for(const PendingLaunch& launch) {
  return std::min<Index>(preferred_group_items, launch.info().max_group_items);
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
