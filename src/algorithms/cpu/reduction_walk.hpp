// The walk of a reduction on the CPU, and what its planners decide.
//
// Its levels are the kept ones, which number the outputs, and then the reduced ones. A tile is a run of
// outputs along the first. The terms of a tile are cut into pieces, and a split is some consecutive pieces.
// The last split of a tile to finish combines the totals of all, in a fixed order.
#pragma once

#include <cstdint>

#include "algorithms/cpu/feeder.hpp"
#include "algorithms/cpu/levels.hpp"
#include "kiln/loops/reduction/cpu.hpp"

namespace kiln::detail {

/// A lane takes about this many terms in a row. Such totals are then combined pairwise, which keeps rounding
/// errors small.
inline constexpr Index terms_in_a_row = 32;

/// What the rows of a block are.
enum class Course : std::uint8_t {
  /// One term of each output of the tile.
  across,
  /// Terms of one output, and the next row has the next output.
  along_each,
  /// Terms of one output, and so has the next row.
  along_one,
};

struct ReductionWalkPlan {
  FeedPlan feed;
  TotalLayout layout{};
  Course course = Course::along_one;
  /// The levels before this one are kept.
  int reduced = 1, rank = 2;
  Index extents[max_walk_levels] = {1, 1};
  /// The outputs of a tile, and the tiles of a group.
  Index width = 1, share = 1;
  /// The lanes of each output, a power of two, and the terms in a row of a block along them.
  Index lanes = 1, run = 1;
  /// A piece is a rectangle of the first two reduced levels. Only `along_one` has several rows.
  Index piece_columns = 1, piece_rows = 1;
  Index split_pieces = 1;
  /// The most terms in a block, if buffers have to hold them.
  Index block_terms = INT64_MAX;

  // `complete` and `start_walk` fill in the rest.
  Index tiles_across = 1, tiles = 1, terms = 1;
  Index pieces_across = 1, pieces_down = 1, pieces = 1, splits = 1;
  /// The lanes between the totals that wait to be combined, and the bytes between the arrays of their words.
  Index storey = 0, pitch = 0;
  std::size_t lanes_offset = 0;

  /// The lanes of an output if its terms lie along rows of `length`, and the terms of a block's row.
  void choose_lanes(Index length, Index most_lanes);
  /// Counts the tiles and the pieces.
  void complete();
};

/// The most lanes for one output along its terms, and for all outputs of a tile.
Index most_lanes_along(const TotalLayout& layout);
Index most_lanes(const TotalLayout& layout);

/// Gives a complete plan its memory, and queues the walk. `iterations` is as in `Geometry`. If the result is
/// for the host, it waits, and each destination's `first` says where in `on_host` it belongs.
void start_walk(const PendingLaunch& launch, BlocksToFill blocks, ReductionWalkPlan& plan, Index iterations,
                std::span<std::byte> on_host);

}  // namespace kiln::detail
