// Sizes the tiles of loops, and the splits of their reductions.
#include <algorithm>
#include <string>
#include <utility>

#include "algorithms/tuning.hpp"
#include "kernel/describe.hpp"
#include "kiln/loops/reduction.hpp"

namespace kiln::detail {
namespace {

/// Large groups share the most cached data. But small ones leave fewer registers unused where each item takes
/// many, and fewer compute units where the range is short.
Index group_items_for_long_body(Index usual, Index total, const KernelInfo& info, const Limits& limits) {
  constexpr int few_registers = 32;
  constexpr Index fewest_items = 64, groups_per_unit = 4;
  Index items = info.registers > few_registers ? std::min(usual, 2 * fewest_items) : usual;
  while (items > fewest_items && total < items * groups_per_unit * limits.compute_units) items /= 2;
  return items;
}

void choose_tile(std::span<RangeAxis> axes, Index budget, Index row_items) {
  Index most[max_rank];
  std::ranges::fill(most, budget);
  const std::size_t last = axes.size() - 1;
  if (axes.size() >= 3 && axes[last - 1].extent >= budget / row_items) most[last] = row_items;
  choose_group_sizes(axes, budget, most);
}

/// A subgroup stores faster to one cache line than to two, and the rows of an array usually start on a line.
/// So a loop over the inside of a grid starts its tiles where one over all of it would, with idle items in
/// front.
std::uint32_t choose_lead(const RangeAxis& axis) {
  constexpr Index line_items = 32;
  if (axis.step != 1 || axis.extent > INT32_MAX || axis.group_size % line_items != 0) return 0;
  const Index lead = axis.begin & (line_items - 1);
  const Index tiles = divide_up(axis.extent, axis.group_size);
  const bool adds_little = tiles >= 16 || divide_up(axis.extent + lead, axis.group_size) == tiles;
  return adds_little ? static_cast<std::uint32_t>(lead) : 0;
}

}  // namespace

void check_index_bounds(const char* operation, std::span<const RangeAxis> axes, int axis, Index lowest,
                        Index highest) {
  if (count_items(operation, axes) == 0) return;
  const RangeAxis& own = axes[axis];
  // Unsigned, since the distance between two indices need not fit an Index.
  const std::uint64_t distance =
      static_cast<std::uint64_t>(own.extent - 1) * static_cast<std::uint64_t>(own.step);
  for (const Index index : {own.begin, static_cast<Index>(own.begin + distance)}) {
    if (index >= lowest && index <= highest) continue;
    refuse(operation, "axis " + std::to_string(axis) + " reaches the index " + std::to_string(index) +
                          ", but the body's parameter for it holds only " + std::to_string(lowest) + " to " +
                          std::to_string(highest) + ". Declare that parameter as kiln::Index");
  }
}

Index plan_tiles(const PendingLaunch& launch, std::span<RangeAxis> axes, std::span<TileDivisors> divisors,
                 TilePlan& plan, Index full_depth) {
  const char* operation = launch.submission.operation();
  const Index total = count_items(operation, axes);
  if (total == 0) return 0;
  const KernelInfo& info = launch.info();
  const Limits& limits = launch.submission.queue().device().limits();
  const Index limit = std::min(info.max_group_items, limits.group_size[0]);
  const StreamTuning& tuned = tuning_for(launch.submission.queue().device()).stream;
  const CompiledKernel* compiled = launch.kernel.compiled;
  const bool is_long = compiled != nullptr && (compiled->features & bit(Feature::long_body)) != 0;
  const Index budget = std::min(
      is_long ? group_items_for_long_body(tuned.group_items, total, info, limits) : tuned.group_items, limit);

  // Items take several iterations as soon as that still leaves a group for each compute unit.
  const bool deep =
      !is_long && total >= limits.compute_units * budget * full_depth && axes[0].extent >= full_depth;
  plan.depth = deep ? static_cast<std::uint32_t>(full_depth) : 1;

  // Along the first axis, a tile is counted in items.
  const Index first_extent = std::exchange(axes[0].extent, divide_up(axes[0].extent, plan.depth));
  if (axes[0].group_size == 0) {
    choose_tile(axes, budget, tuned.tile_row_items);
    if (axes.size() > 1) plan.lead = choose_lead(axes.back());
  }
  const Index items = count_group_items(operation, axes, limit);
  plan.tiles = 1;
  Index longest = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Index tiles =
        divide_up(axes[axis].extent + (axis + 1 == axes.size() ? plan.lead : 0), axes[axis].group_size);
    if (axis > 0) divisors[axis - 1] = {Divisor(tiles), SmallDivisor(axes[axis].group_size)};
    plan.tiles *= tiles;
    longest = std::max(longest, tiles * axes[axis].group_size * (axis == 0 ? plan.depth : 1));
  }
  plan.narrow = std::max(plan.tiles, longest) <= INT32_MAX;
  axes[0].extent = first_extent;
  return items;
}

Index count_reduction_splits(const PendingLaunch& launch, Index tiles, Index items) {
  // An item adds its tiles one after another, so this bounds the rounding error of a long sum.
  constexpr Index most_tiles_in_a_row = 128;
  // What one launch can have along y on any GPU.
  constexpr Index most_splits = 65'535;
  const Index wave = count_resident_groups(launch, items);
  return std::min({tiles, most_splits, divide_up(tiles, wave * most_tiles_in_a_row) * wave});
}

}  // namespace kiln::detail
