// Sizing the chunks and the tiles of loops.
#include "kiln/loops/loop_space.hpp"

#include <algorithm>
#include <utility>

namespace kiln::detail {
namespace {

/// Several for each core, so that one slow chunk does not hold up the rest. However short they are, the body
/// may be long: the device finds out by timing whether other cores are worth waking.
constexpr Index chunks_per_core = 8;
/// Chunks meet at multiples of this, so that their vector loops have no tails.
constexpr Index chunk_alignment = 32;

constexpr Index preferred_tile_items = 256;
/// In three dimensions or more a tile spans several rows, so that a stencil finds its neighbours in cache.
constexpr Index widest_row_of_box = 64;

void choose_tile(std::span<RangeAxis> axes, Index budget) {
  Index most[max_rank];
  std::ranges::fill(most, budget);
  const std::size_t last = axes.size() - 1;
  if (axes.size() >= 3 && axes[last - 1].extent >= budget / widest_row_of_box) most[last] = widest_row_of_box;
  choose_group_sizes(axes, budget, most);
}

/// Rows that start at a cache line are the usual ones, and a subgroup stores faster to one line than to two.
/// So over the inside of a grid, tiles start where they would over all of it.
std::uint32_t choose_lead(const RangeAxis& axis) {
  constexpr Index line_items = 32;
  if (axis.step != 1 || axis.extent > INT32_MAX || axis.group_size % line_items != 0) return 0;
  const Index lead = axis.begin & (line_items - 1);
  const Index tiles = divide_up(axis.extent, axis.group_size);
  const bool adds_little = tiles >= 16 || divide_up(axis.extent + lead, axis.group_size) == tiles;
  return adds_little ? static_cast<std::uint32_t>(lead) : 0;
}

}  // namespace

ChunkPlan plan_chunks(const Submission& submission, std::span<const RangeAxis> axes) {
  const Index total = count_items(submission.operation(), axes);
  if (axes[0].group_size != 0)
    return {total, count_group_items(submission.operation(), axes, max_group_items)};
  const Index cores = submission.queue().device().limits().compute_units;
  if (cores == 1) return {total, total};
  if (total < cores * chunk_alignment) return {total, divide_up(total, cores)};
  return {total, divide_up(total, cores * chunks_per_core * chunk_alignment) * chunk_alignment};
}

Index plan_tiles(const PendingLaunch& launch, std::span<RangeAxis> axes, std::span<TileDivisors> divisors,
                 TilePlan& plan, Index full_depth) {
  const char* operation = launch.submission.operation();
  const Index total = count_items(operation, axes);
  if (total == 0) return 0;
  const KernelInfo& info = launch.info();
  const Limits& limits = launch.submission.queue().device().limits();
  const Index limit = std::min(info.max_group_items, limits.group_size[0]);
  const Index budget = std::min(preferred_tile_items, limit);

  // Items take several iterations as soon as that still leaves a group for each compute unit.
  const bool deep = total >= limits.compute_units * budget * full_depth && axes[0].extent >= full_depth;
  plan.depth = deep ? static_cast<std::uint32_t>(full_depth) : 1;

  // Along the first axis, a tile is counted in items.
  const Index first_extent = std::exchange(axes[0].extent, divide_up(axes[0].extent, plan.depth));
  if (axes[0].group_size == 0) {
    choose_tile(axes, budget);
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

}  // namespace kiln::detail
