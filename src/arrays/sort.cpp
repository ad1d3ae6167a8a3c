// Plans the GPU bodies of sorts.
#include <algorithm>
#include <bit>

#include "kiln/arrays/sort/rows.hpp"

namespace kiln::detail {
namespace {

Index floor_power_of_two(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(value)));
}
int bits_for(Index count) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1))); }

}  // namespace

MergeLaunches plan_merge(const PendingLaunch& launch, MergeTiling& tiling, Rows rows, int depth,
                         std::size_t slot_bytes) {
  constexpr Index fewest_items = 128;
  constexpr Index most_items = 512;
  const KernelInfo& kernel = launch.info();
  const std::size_t item_bytes = depth * slot_bytes;
  const auto fitting = static_cast<Index>((kernel.max_dynamic_local_bytes - 1) / item_bytes);
  const Index limit =
      floor_power_of_two(std::max<Index>(std::min({most_items, Index{kernel.max_group_items}, fitting}), 2));
  const Index team = std::min(limit, Index{1} << bits_for(divide_up(rows.length, Index{depth})));
  const Index items = std::max(team, std::min(fewest_items, limit));
  const Index pieces = divide_up(rows.length, team * depth);
  tiling.rows = rows;
  tiling.pieces = Divisor(pieces);
  tiling.team_bits = bits_for(team);
  return {.groups = divide_up(rows.count * pieces, items / team),
          .items = items,
          .local_bytes = items * item_bytes + 1,
          .passes = 1 + bits_for(pieces)};
}

RadixLaunches plan_radix(const PendingLaunch& launch, Index size, int depth, std::size_t slot_bytes) {
  const KernelInfo& kernel = launch.info();
  const Capabilities& can = launch.submission.queue().device().capabilities();
  // One item for each digit.
  constexpr Index items = radix;
  const std::size_t local_bytes = radix * sizeof(Index) + items * depth * slot_bytes +
                                  items / can.subgroup_width * radix * sizeof(std::uint16_t);
  if (items > kernel.max_group_items || local_bytes > kernel.max_dynamic_local_bytes) return {};
  const Index tiles = divide_up(size, items * depth);
  return {items, tiles, local_bytes, can.forward_progress && tiles * items * depth <= LookBack::count_bits};
}

}  // namespace kiln::detail
