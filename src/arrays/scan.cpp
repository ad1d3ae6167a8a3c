// Plans and starts scans.
#include <algorithm>
#include <numeric>
#include <utility>

#include "kiln/arrays/scan/cpu_scan.hpp"
#include "kiln/arrays/scan/gpu_scan.hpp"

namespace kiln::detail {
namespace {

constexpr Index preferred_items = 256;

bool has_wide_rows(const Lines& lines, Index value_bytes) {
  return lines.inner * value_bytes >= cache_line_bytes;
}

/// A tile reads and writes one cache line of a wide row, or two if rows start anywhere within a line.
Index preferred_row_bytes(const Lines& lines, Index value_bytes) {
  const bool straddles =
      has_wide_rows(lines, value_bytes) && lines.inner * value_bytes % cache_line_bytes != 0;
  return Index{cache_line_bytes} * (straddles ? 2 : 1);
}

/// A few columns have fewer items each to fetch the totals of earlier tiles, so they want fewer tiles.
Index preferred_item_bytes(const Lines& lines, Index value_bytes) {
  if (has_wide_rows(lines, value_bytes)) return preferred_row_bytes(lines, value_bytes);
  return std::min<Index>(value_bytes, 8) * (lines.inner == 1 ? 32 : 48);
}

/// An odd number of rows for each item: as many as fit, while every compute unit still has a few tiles.
Index choose_depth(const PendingLaunch& launch, const Lines& lines, Index items, Index value_bytes) {
  const Index item_bytes = preferred_item_bytes(lines, value_bytes);
  const auto room = static_cast<Index>(launch.info().max_dynamic_local_bytes) * 7 / 8;
  const Index units = launch.submission.queue().device().limits().compute_units;
  const Index most = std::min(item_bytes / value_bytes + 1, room / (items * value_bytes));
  const Index filling = lines.count() * lines.length / (items * units * 2);
  const Index others = std::max<Index>(std::min(most, std::max(filling, 32 / value_bytes) + 1) - 1, 0);
  return others - others % (others > ScanTiling::unrolled ? ScanTiling::unrolled : 2) + 1;
}

/// An item's offsets have 32 bits, which limits its depth in a huge array with long rows.
Index limit_depth(Index depth, const Lines& lines, Index runs) {
  const Index most_rows = INT32_MAX / lines.inner;
  if (lines.outer * lines.length + runs <= most_rows) return depth;
  return std::min(depth, std::max<Index>(most_rows / runs - 1, 0) | 1);
}

/// Items for each of `columns`: near `wanted`, and from `fewest` to `most`. If it can be, they fill whole
/// cache lines.
Index choose_runs(Index wanted, Index fewest, Index most, Index columns) {
  for (const Index whole : {32, 8}) {
    const Index unit = whole / std::gcd(whole, columns);
    const Index runs = std::min(divide_up(wanted, unit), most / unit) * unit;
    if (runs >= fewest) return runs;
  }
  return wanted;
}

/// The tile of a scan, with at most `items` items in `columns` strips.
void shape_tile(ScanTiling& tiling, const Lines& lines, Index depth, Index items, Index columns) {
  const Index room = items / columns;
  const Index most_runs = choose_runs(room, divide_up(room * 3, 4), room, columns);
  const Index tiles = divide_up(lines.length, most_runs * depth);
  tiling.band_rows = std::clamp<Index>(most_runs * depth / lines.length, 1, lines.outer) * lines.length;
  // Every tile of a line but the last is full, so that the last item of each strip has its total.
  const Index needed = divide_up(divide_up(tiling.band_rows, tiles), depth);
  const Index runs = choose_runs(needed, needed, most_runs, columns);
  tiling.inner = lines.inner;
  tiling.rows = lines.outer * lines.length;
  tiling.column_blocks = divide_up(lines.inner, columns);
  tiling.by_column_blocks = Divisor(tiling.column_blocks);
  tiling.columns = SmallDivisor(columns);
  tiling.runs = SmallDivisor(runs);
  tiling.adjacent = SmallDivisor(columns == lines.inner ? columns * runs : columns);
  tiling.depth = static_cast<int>(depth);
  tiling.step = depth > 1 ? static_cast<int>(runs * lines.inner) : 0;
  tiling.tile_rows = static_cast<int>(runs * depth);
  tiling.period = static_cast<int>(std::min<Index>(lines.length, tiling.tile_rows));
  tiling.pitch = (tiling.tile_rows + 1) | 1;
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

void start_scan(const PendingLaunch& launch, ScanTiling& tiling, const Lines& lines,
                std::size_t value_bytes) {
  const KernelInfo& kernel = launch.info();
  const Queue& queue = launch.submission.queue();
  const Index width = queue.device().capabilities().subgroup_width;
  const auto bytes = static_cast<Index>(value_bytes);
  const Index wanted_columns = std::max<Index>(preferred_row_bytes(lines, bytes) / bytes, 1);
  Index items = std::min<Index>(preferred_items, kernel.max_group_items);
  Index depth = choose_depth(launch, lines, items, bytes);
  const auto local_bytes = [&](Index count, Index columns) {
    return static_cast<std::size_t>((count * depth + 3 * columns + 2 * divide_up(count, width)) * bytes);
  };
  while (items > 1 && local_bytes(items, wanted_columns) > kernel.max_dynamic_local_bytes) items /= 2;

  // Lines that are shorter than a tile leave room for more columns.
  const Index most_columns =
      std::min(items, std::max(wanted_columns, items / divide_up(lines.length, depth)));
  Index columns =
      lines.inner < 2 * wanted_columns ? std::min(lines.inner, items) : std::min(lines.inner, most_columns);
  // A line that nearly fits in a tile is worth a deeper one, since it then waits for no other.
  const Index whole_line = divide_up(lines.length, items / columns) | 1;
  if (whole_line > depth && whole_line * 2 <= depth * 3) {
    const Index usual = std::exchange(depth, whole_line);
    if (local_bytes(items, columns) > kernel.max_dynamic_local_bytes) depth = usual;
  }
  while (local_bytes(items, columns) > kernel.max_dynamic_local_bytes && columns > 1) columns /= 2;
  depth = limit_depth(depth, lines, items / columns);
  shape_tile(tiling, lines, depth, items, columns);
  const Index runs = tiling.runs.value();
  ScratchLease scratch(queue);
  start_chain(launch, scratch, tiling.chain,
              {.bundles = divide_up(tiling.rows, tiling.band_rows) * tiling.column_blocks,
               .tiles = divide_up(tiling.band_rows, Index{tiling.tile_rows}),
               .strips = columns,
               .strip_items = runs,
               .value_bytes = value_bytes,
               .local_bytes = local_bytes(columns * runs, columns)});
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
