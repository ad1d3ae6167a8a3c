// What a scan is asked to do, and how the host divides that among a GPU's tiles or the CPU's tasks.
#pragma once

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/algorithms/lines.hpp"
#include "kiln/group/tile_states.hpp"

namespace kiln::detail {

/// What to scan, and where to.
template <class T, class Out, class Reader, class Op>
struct ScanTerms {
  Reader reader;
  Out* out;
  Partial<T> init;
  bool exclusive;
  Op op;
};

/// On a GPU, `Lines` are seen as a matrix with `inner` columns, and a tile is some of its rows and columns.
/// A band is the rows that hold one long line, which spans tiles, or as many short ones as fit in a tile.
struct ScanTiling {
  Index inner = 1;
  Index rows = 0;
  Index band_rows = 0;
  int tile_rows = 0;
  /// The length of a line, or of a tile if that is less.
  int line_rows = 0;
  SmallDivisor columns;
  SmallDivisor column_items;
  /// Rows for each item. Odd, so that items' rows start in different banks of local memory.
  int depth = 1;
  /// In global memory, between the elements that an item loads. They span fewer than 2^31.
  int step = 0;
  /// In local memory, between columns.
  int pitch = 0;
  /// How many items store neighbouring elements.
  SmallDivisor adjacent;
  LookBackPlan look_back;
};

/// Entries of a look-back that an item of a scan has the registers to await together.
constexpr int scan_entries_at_once(std::size_t value_bytes) {
  if (value_bytes <= 4) return 5;
  return value_bytes <= 8 ? 3 : 1;
}

/// On the CPU, long lines are cut into pieces. None of this depends on the number of threads.
struct ScanPieces {
  /// From this many columns on, a task scans neighbouring lines together, in vectors.
  static constexpr Index wide = 16;

  Lines lines;
  /// Rows to scan: an exclusive scan never reads the last.
  Index rows = 0;
  Index piece_rows = 0;
  Index pieces = 1;
  Index block_columns = 1;
  Index column_blocks = 1;
  /// Steps along the outer axis for each task.
  Index depth = 1;

  Index tasks() const { return divide_up(lines.outer, depth) * pieces * column_blocks; }
};

#pragma GCC visibility push(default)

/// Completes `tiling`, which is part of the closure, and queues the scan.
void start_scan(const PendingLaunch& launch, ScanTiling& tiling, const Lines& lines, Index value_bytes,
                Index entry_words);

ScanPieces plan_scan_pieces(const Lines& lines, bool exclusive, Index max_columns);

#pragma GCC visibility pop

}  // namespace kiln::detail
