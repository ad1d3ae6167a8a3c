// Plans and starts scans.
#include <algorithm>
#include <numeric>
#include <utility>

#include "algorithms/tuning.hpp"
#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/scan/plan.hpp"
#include "kiln/detail/algorithms/tuning.hpp"
#include "kiln/detail/expression/operand.hpp"

namespace kiln::detail {
namespace {

/// A tile reads and writes one cache line of a wide row, or two if rows start anywhere within a line. Where
/// that leaves many tiles side by side it takes three, unless one holds a whole subgroup's elements.
Index preferred_row_bytes(const Lines& lines, Index value_bytes) {
  constexpr Index line = cache_line_bytes;
  const Index row_bytes = lines.inner * value_bytes;
  const bool straddles = row_bytes >= line && row_bytes % line != 0;
  if (row_bytes >= line * 3 * 64 && (straddles || value_bytes > 4)) return 3 * line;
  return straddles ? 2 * line : line;
}

/// An odd number of rows for each item: as many as fit, while every compute unit still has a tile, or two
/// if none need wait for another.
Index choose_depth(const PendingLaunch& launch, const Lines& lines, Index items, Index columns,
                   Index value_bytes) {
  const auto room = static_cast<Index>(launch.info().max_dynamic_local_bytes) * 7 / 8;
  const Index units = launch.submission.queue().device().limits().compute_units;
  const Index most = std::min<Index>(tuning::scan_item_bytes / value_bytes | 1, room / (items * value_bytes));
  const bool waits = lines.length * columns > items * most;
  const Index filling = divide_up(lines.count() * lines.length, items * units * (waits ? 1 : 2));
  return std::min(std::max(filling, 32 / value_bytes), std::max<Index>(most - 1, 0)) | 1;
}

/// From one column to the next: room for its rows and its prefix, and so much more that the neighbours in a
/// few rows fall in different banks of local memory.
Index pitch_for(Index rows, Index columns, Index value_bytes) {
  // A power of two, so that every odd number of columns has an inverse.
  const Index banks = value_bytes <= 4 ? 32 : 16;
  if (columns == 1 || columns >= banks) return (rows + 1) | 1;
  Index wanted = divide_up(banks, columns);
  while (columns % 2 == 1 && wanted * columns % banks != 1) ++wanted;
  return rows + 1 + ((wanted - rows - 1) & (banks - 1));
}

/// An item's offsets have 32 bits, which limits its depth in a huge array with long rows.
Index limit_depth(Index depth, const Lines& lines, Index column_items) {
  const Index most_rows = INT32_MAX / lines.inner;
  if (lines.outer * lines.length + column_items <= most_rows) return depth;
  return std::min(depth, std::max<Index>(most_rows / column_items - 1, 0) | 1);
}

/// Items for each of `columns`: near `wanted`, and from `fewest` to `most`. If it can be, they fill whole
/// cache lines.
Index choose_column_items(Index wanted, Index fewest, Index most, Index columns) {
  for (const Index whole : {32, 8}) {
    const Index unit = whole / std::gcd(whole, columns);
    const Index column_items = std::min(divide_up(wanted, unit), most / unit) * unit;
    if (column_items >= fewest) return column_items;
  }
  return wanted;
}

/// The tile of a scan, with at most `items` items in `columns` columns.
void shape_tile(ScanTiling& tiling, const Lines& lines, Index depth, Index items, Index columns) {
  const Index room = items / columns;
  const Index most_items = choose_column_items(room, divide_up(room * 3, 4), room, columns);
  const Index tiles = divide_up(lines.length, most_items * depth);
  tiling.band_rows = std::clamp<Index>(most_items * depth / lines.length, 1, lines.outer) * lines.length;
  // Every tile of a line but the last is full, so that the last item of each column has its total.
  const Index needed = divide_up(divide_up(tiling.band_rows, tiles), depth);
  const Index column_items = choose_column_items(needed, needed, most_items, columns);
  tiling.inner = lines.inner;
  tiling.rows = lines.outer * lines.length;
  tiling.columns = SmallDivisor(columns);
  tiling.column_items = SmallDivisor(column_items);
  tiling.adjacent = SmallDivisor(columns == lines.inner ? columns * column_items : columns);
  tiling.depth = static_cast<int>(depth);
  tiling.step = depth > 1 ? static_cast<int>(column_items * lines.inner) : 0;
  tiling.tile_rows = static_cast<int>(column_items * depth);
  tiling.line_rows = static_cast<int>(std::min<Index>(lines.length, tiling.tile_rows));
}

}  // namespace

Lines lines_along(const char* operation, std::span<const Index> shape, Index axis) {
  check_axis(operation, axis, static_cast<int>(shape.size()));
  Lines lines{.length = shape[axis]};
  if (std::ranges::find(shape, 0) != shape.end()) return {0, lines.length, 0};
  for (Index other = 0; other < std::ssize(shape); ++other) {
    if (other != axis) (other < axis ? lines.outer : lines.inner) *= shape[other];
  }
  return lines;
}

void start_scan(const PendingLaunch& launch, ScanTiling& tiling, const Lines& lines, Index value_bytes,
                Index entry_words) {
  const KernelInfo& kernel = launch.info();
  const Queue& queue = launch.submission.queue();
  const ScanTuning& tuned = tuning_for(queue.device()).scan;
  const Index width = queue.device().capabilities().subgroup_width;
  const Index wanted_columns = std::max<Index>(preferred_row_bytes(lines, value_bytes) / value_bytes, 1);
  Index items = std::min<Index>(tuned.group_items, kernel.max_group_items);
  const Index usual_columns = std::min({lines.inner, wanted_columns, items});
  Index depth = choose_depth(launch, lines, items, usual_columns, value_bytes);
  // The tile's columns, and then the room that `scan_segments` and the look-back need.
  const auto local_bytes = [&](Index count, Index columns) {
    const Index tile = columns * pitch_for(count / columns * depth, columns, value_bytes);
    return (tile + count + 2 * divide_up(count, width)) * value_bytes;
  };
  const auto most_bytes = static_cast<Index>(kernel.max_dynamic_local_bytes);
  // Tiles outgrow `tile_bytes` if a few would otherwise run after all the others.
  const Index wave = count_resident_groups(launch, items, tuned.resident_tiles);
  const Index one_wave = divide_up(lines.count() * lines.length, items * wave) | 1;
  const Index least_depth = one_wave <= depth ? one_wave : 1;
  // An item takes long over several lines of wide values, so more tiles must be there to use memory
  // meanwhile.
  const bool is_slow = value_bytes > 4 && lines.inner == 1 && lines.length < depth;
  const Index tile_bytes = is_slow ? tuned.tile_bytes * 3 / 4 : tuned.tile_bytes;
  while (depth > least_depth && local_bytes(items, usual_columns) > tile_bytes) depth -= 2;
  while (items > 1 && local_bytes(items, std::min(items, usual_columns)) > most_bytes) items /= 2;

  // Lines that are shorter than a tile leave room for more columns.
  const Index most_columns =
      std::min(items, std::max(wanted_columns, items / divide_up(lines.length, depth)));
  Index columns =
      lines.inner < 2 * wanted_columns ? std::min(lines.inner, items) : std::min(lines.inner, most_columns);
  // A line that nearly fits in a tile is worth a deeper one, since it then waits for no other.
  const Index whole_line = divide_up(lines.length, items / columns) | 1;
  if (whole_line > depth && whole_line * 2 <= depth * 3) {
    const Index usual = std::exchange(depth, whole_line);
    if (local_bytes(items, columns) > most_bytes) depth = usual;
  }
  while (local_bytes(items, columns) > most_bytes && columns > 1) columns /= 2;
  depth = limit_depth(depth, lines, items / columns);
  shape_tile(tiling, lines, depth, items, columns);
  const Index column_items = tiling.column_items.value();
  tiling.pitch = static_cast<int>(pitch_for(tiling.tile_rows, columns, value_bytes));
  LookBackLaunches launches(queue, {.outer = divide_up(tiling.rows, tiling.band_rows),
                                    .tiles = divide_up(tiling.band_rows, tiling.tile_rows),
                                    .inner = divide_up(lines.inner, columns),
                                    .columns = columns,
                                    .column_items = column_items,
                                    .entry_words = entry_words,
                                    .at_once = scan_entries_at_once(value_bytes),
                                    .tile_bytes = local_bytes(columns * column_items, columns)});
  while (launches.next(tiling.look_back))
    start_groups(launch, tiling.look_back.groups, columns * column_items,
                 local_bytes(columns * column_items, columns));
}

ScanPieces plan_scan_pieces(const Lines& lines, bool exclusive, Index max_columns) {
  constexpr Index task_elements = 1 << 15;
  constexpr Index max_piece_rows = 1 << 14;
  ScanPieces plan{.lines = lines, .rows = lines.length - (exclusive ? 1 : 0), .piece_rows = max_piece_rows};
  plan.pieces = std::max<Index>(divide_up(plan.rows, plan.piece_rows), 1);
  // Half of a narrow array's columns still give two cores work.
  const Index wide_columns =
      std::min(max_columns, std::max(ScanPieces::wide, divide_up(lines.inner, Index{32}) * 16));
  plan.block_columns = lines.inner < ScanPieces::wide ? lines.inner : wide_columns;
  plan.column_blocks = divide_up(lines.inner, plan.block_columns);
  plan.depth = divide_up(task_elements, std::min(lines.length, plan.piece_rows) * plan.block_columns);
  return plan;
}

}  // namespace kiln::detail
