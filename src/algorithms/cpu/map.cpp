// Plans a map for the CPU, and walks it.
//
// The walk has the level of a body's rows, then the level that those follow each other along, and then the
// rest. A tile is a rectangle of the first two, and is run in blocks of rows from the top down.
#include "kiln/detail/algorithms/map/cpu.hpp"

#include <algorithm>

#include "algorithms/cpu/feeder.hpp"
#include "algorithms/cpu/levels.hpp"
#include "algorithms/sharing.hpp"
#include "kiln/runtime/differentiation.hpp"

namespace kiln::detail {
namespace {

/// Shorter rows are joined into one, so that they fill the vectors.
constexpr Index shortest_unjoined = 48;
/// A source that is dense down the columns is turned in blocks of this shape.
constexpr Index crossing_columns = 128, crossing_rows = 32;
/// Rows that interleave in memory are this short, so that each finds the lines of the last in the cache.
constexpr Index interleaved_columns = 256;

struct MapPlan {
  FeedPlan feed;
  int rank = 2;
  bool flat = false;
  BlockStep step = BlockStep::take;
  /// Whether the tiles of all other levels come before the next along the rows.
  bool columns_last = false;
  Index extents[max_walk_levels] = {1, 1};
  Index tile_columns = 1, tile_rows = 1, block_rows = 1;
  /// How many tiles there are along the first two levels, in all, and in a group.
  Index across = 1, down = 1, tiles = 1, share = 1;
};

void run_tile(const Walker& walker, const MapPlan& plan, Feeder& feeder, Index tile) {
  Index at[max_operands];
  std::fill_n(at, plan.feed.operands, 0);
  const Index early_column = plan.columns_last ? 0 : take_digit(tile, plan.across);
  const Index top = take_digit(tile, plan.down) * plan.tile_rows;
  for (int level = 2; level < plan.rank; ++level)
    move_along(at, feeder.operands(), level, take_digit(tile, plan.extents[level]));
  const Index left = (early_column + tile) * plan.tile_columns;
  const Index bottom = std::min(top + plan.tile_rows, plan.extents[1]);
  for (Index row = top; row < bottom; row += plan.block_rows) {
    const Patch patch{.level = 0,
                      .row_level = 1,
                      .rows = std::min(plan.block_rows, bottom - row),
                      .count = std::min(plan.tile_columns, plan.extents[0] - left),
                      .first_row = row,
                      .first_column = left,
                      .flat = plan.flat};
    feeder.feed(at, patch);
    feeder.aim(at, patch);
    feeder.block().step = plan.step;
    walker.run();
    feeder.deliver(at, patch);
  }
}

void walk_map(const Walker& walker, Index first, Index last) {
  const auto plan = load_plan<MapPlan>(walker.original);
  Feeder feeder(walker, plan.feed);
  for (Index tile = first * plan.share; tile < std::min(last * plan.share, plan.tiles); ++tile)
    run_tile(walker, plan, feeder, tile);
}

/// The length of the fewest even pieces of at most `most`. If it can be, it is a multiple of `unit`.
Index even_piece(Index extent, Index most, Index unit) {
  if (extent <= most) return extent;
  return std::min(divide_up(extent, divide_up(extent, most) * unit) * unit, most);
}

/// Orders the levels. Returns whether a source is densest along the second.
bool arrange(Space& space, std::span<const Operand> operands, MapPlan& plan) {
  int crossing = 0;
  for (int source = 0; crossing == 0 && source < plan.feed.sources; ++source)
    crossing = space.densest_level(source);
  if (space.rank() == 1) return false;
  if (crossing != 0) space.move(crossing, 1);

  const bool can_join =
      std::ranges::all_of(operands, [](const Operand& each) { return each.element_bytes != 0; });
  const bool joins_enough = can_join && space.extent(0) * space.extent(1) >= interleaved_columns / 2;
  if (const int longer = space.level_for_runs(); longer != 0 && !joins_enough) {
    space.move(longer, 0);
    plan.columns_last = true;
    return false;
  }
  plan.flat = can_join && space.extent(0) < shortest_unjoined;
  return crossing != 0;
}

/// Returns whether some part of the formula is broadcast. If none is, the walk is told of none.
bool keep_parts(std::span<BlockOperand> operands, const MapPlan& plan) {
  for (const BlockOperand& first : operands) {
    for (const int level : {0, 1}) {
      const auto stands_still = [&](const BlockOperand& each) { return each.strides[level] == 0; };
      if (first.part_operands != 0 && plan.extents[level] > 1 &&
          std::ranges::all_of(std::span(&first, first.part_operands), stands_still))
        return true;
    }
  }
  for (BlockOperand& operand : operands) operand.part_operands = operand.part_bytes = 0;
  return false;
}

/// `share` is about how many elements a group should have.
void choose_tiles(MapPlan& plan, std::span<const BlockOperand> operands, bool crossing, Index share) {
  Buffering buffering(operands, 0, 1);
  if (plan.flat) {
    for (const BlockOperand& operand : operands) buffering.bytes += operand.element_bytes / 2;
    buffering.per_row = true;
  }
  const bool buffered = buffering.bytes != 0 || plan.flat;
  Index& capacity = plan.feed.capacity;
  capacity = !buffered ? 1 : crossing ? crossing_columns * crossing_rows : buffering.capacity();
  if (plan.flat) capacity = std::max(capacity, plan.extents[0]);

  Index longest = buffered ? capacity : divide_up(share, 64) * 64;
  if (crossing) longest = std::max(crossing_columns, capacity / plan.extents[1] / 64 * 64);
  if (plan.columns_last) longest = std::min(longest, interleaved_columns);
  plan.tile_columns = even_piece(plan.extents[0], longest, 64);
  plan.across = divide_up(plan.extents[0], plan.tile_columns);

  // Going down from a part of a row leaves the order of memory, which pays only where rows share something.
  const bool goes_down = plan.across == 1 || crossing || buffering.shared || plan.columns_last;
  const Index fitting_rows = std::max<Index>(capacity / plan.tile_columns, 1);
  const Index most_rows = goes_down ? std::max(share / plan.tile_columns, crossing ? fitting_rows : 1) : 1;
  plan.tile_rows = even_piece(plan.extents[1], most_rows, crossing ? crossing_rows : 1);
  plan.down = divide_up(plan.extents[1], plan.tile_rows);
  plan.block_rows = buffering.per_row ? fitting_rows : plan.tile_rows;
}

}  // namespace

void start_cpu_map(const PendingLaunch& launch, std::span<const Operand> operands, BlocksToFill blocks) {
  const auto count = static_cast<int>(operands.size());
  MapPlan plan{.feed = {count - 1, count}};
  Space space = Space::in_order_of_last(operands);
  const bool crossing = arrange(space, operands, plan);
  plan.rank = std::max(space.rank(), 2);
  describe_operands(blocks.operands, operands);
  take_levels(space, 0, plan.extents, blocks.operands);
  if (keep_parts(blocks.operands, plan)) plan.step = BlockStep::finish;

  const Index shares = count_shares(launch.submission.queue(), space.size());
  choose_tiles(plan, blocks.operands, crossing, divide_up(space.size(), shares));
  plan.tiles = plan.across * plan.down;
  for (int level = 2; level < plan.rank; ++level) plan.tiles *= plan.extents[level];
  plan.share = shares == 1 ? plan.tiles : std::max<Index>(plan.tiles / shares, 1);
  store_plan(blocks.header, plan);

  Geometry geometry = flat_geometry(divide_up(plan.tiles, plan.share), 1);
  geometry.walk = {walk_map, Feeder::scratch_bytes(plan.feed, blocks.operands)};
  launch.start(geometry);
  note_overwritten(*operands.back().buffer, operands.back().elements());
}

}  // namespace kiln::detail
