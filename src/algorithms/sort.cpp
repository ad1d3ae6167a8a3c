// Plans the GPU bodies of sorts.
#include <algorithm>

#include "algorithms/space.hpp"
#include "algorithms/tuning.hpp"
#include "kiln/detail/algorithms/sort/plan.hpp"
#include "kiln/detail/algorithms/tuning.hpp"
#include "kiln/group/subgroup_totals.hpp"

namespace kiln::detail {

MergeTiling plan_merge(const PendingLaunch& sorting, const PendingLaunch& merging, Rows rows, int depth,
                       std::size_t slot_bytes) {
  const SortTuning& tuned = tuning_for(sorting.submission.queue().device()).sort;
  const std::size_t item_bytes = depth * slot_bytes;
  constexpr Index many_tiles = 64;
  const bool is_long = rows.length > many_tiles * tuned.max_merge_items * depth;
  Index limit = is_long ? tuned.long_merge_items : tuned.max_merge_items;
  const auto fit = [&](const KernelInfo& kernel) {
    // One more byte aligns the origins.
    while (limit > 2 &&
           (limit > kernel.max_group_items || limit * item_bytes >= kernel.max_dynamic_local_bytes))
      limit /= 2;
  };
  fit(sorting.info());
  if (rows.length > limit * depth) fit(merging.info());
  const Index team = std::min(limit, Index{1} << bits_for(divide_up(rows.length, depth)));
  const Index items = std::max(team, std::min(tuned.min_merge_items, limit));
  const Index tiles = divide_up(rows.length, team * depth);
  return {.rows = rows,
          .tiles = Divisor(tiles),
          .team_bits = bits_for(team),
          .groups = divide_up(rows.count * tiles, items / team),
          .items = items,
          .local_bytes = items * item_bytes + 1,
          .passes = 1 + bits_for(tiles)};
}

RadixTiling plan_radix(const PendingLaunch& counting, const PendingLaunch& sweeping, Index size, int batch,
                       std::size_t slot_bytes) {
  constexpr Index items = RadixTiling::digits;
  const Device device = sweeping.submission.queue().device();
  const Index width = device.capabilities().subgroup_width;
  // Each subgroup has its own counters, so narrow ones would need too many.
  if (width < wide_subgroup || device.limits().group_items < items) return {};
  const SortTuning& tuned = tuning_for(device).sort;
  const Index fixed_bytes = items * (Index{sizeof(Index)} + items / width * Index{sizeof(std::uint32_t)});
  const Index room = static_cast<Index>(sweeping.info().max_dynamic_local_bytes) - fixed_bytes;
  const Index batch_bytes = items * batch * static_cast<Index>(slot_bytes);
  const Index histogram_items = std::min<Index>(counting.info().max_group_items, tuned.histogram_items);
  if (std::min<Index>(histogram_items, sweeping.info().max_group_items) < items || room < batch_bytes)
    return {};
  // Larger tiles have less to look back over, but each compute unit should have some.
  const Index units = device.limits().compute_units;
  const Index batches = std::min({std::clamp(tuned.radix_tile_bytes, batch_bytes, room) / batch_bytes,
                                  divide_up(size, items * batch * units * 2), UINT16_MAX / (items * batch)});
  return {.depth = static_cast<int>(batch * batches),
          .local_bytes = static_cast<std::size_t>(fixed_bytes + batches * batch_bytes),
          .histogram_groups = std::min(divide_up(size, histogram_items * tuning::radix_histogram_depth),
                                       units * tuned.histogram_groups_per_unit),
          .histogram_items = histogram_items};
}

}  // namespace kiln::detail
