// Plans the GPU bodies of sorts.
#include <algorithm>
#include <bit>

#include "algorithms/space.hpp"
#include "kiln/detail/algorithms/sort.hpp"

namespace kiln::detail {
namespace {

Index floor_power_of_two(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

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

RadixLaunches plan_radix(const PendingLaunch& launch, Index size, int batch, std::size_t slot_bytes) {
  constexpr Index most_staged_bytes = 48 << 10;
  const KernelInfo& kernel = launch.info();
  const Device device = launch.submission.queue().device();
  const Capabilities& can = device.capabilities();
  // An item for each digit.
  const Index items = radix;
  const Index fixed_bytes =
      radix * (Index{sizeof(Index)} + items / can.subgroup_width * Index{sizeof(std::uint32_t)});
  const Index room =
      std::min(most_staged_bytes, static_cast<Index>(kernel.max_dynamic_local_bytes) - fixed_bytes);
  const Index batch_bytes = items * batch * static_cast<Index>(slot_bytes);
  if (items > kernel.max_group_items || room < batch_bytes) return {};
  // Larger tiles look back less far, but each compute unit should have some.
  const Index filling = divide_up(size, items * batch * device.limits().compute_units * 2);
  const Index batches = std::min({room / batch_bytes, filling, UINT16_MAX / (items * batch)});
  const Index tile_keys = items * batch * batches;
  const Index tiles = divide_up(size, tile_keys);
  return {.items = items,
          .depth = static_cast<int>(batch * batches),
          .tiles = tiles,
          .local_bytes = static_cast<std::size_t>(fixed_bytes + batches * batch_bytes),
          .looks_back = can.forward_progress && tiles * tile_keys <= LookBack::count_bits};
}

}  // namespace kiln::detail
