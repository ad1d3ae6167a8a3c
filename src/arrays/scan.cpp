// Plans and starts scans and selections.
#include <algorithm>
#include <bit>

#include "kiln/arrays/scan/cpu_scan.hpp"
#include "kiln/arrays/search/select.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail {
namespace {

/// Up to this many words, the last group clears them sooner than a fill would start.
constexpr Index max_self_cleared_words = 1 << 15;
constexpr Index preferred_items = 256;
/// Neighbouring columns that a tile takes, in bytes: a whole cache line.
constexpr Index column_bytes = 128;

Index count_entries(const Chain& chain) {
  Index entries = 0;
  for (int level = 0; level < chain.levels; ++level) entries += chain.tiles >> (chain.radix_bits * level);
  return entries;
}

void start_waiting(const PendingLaunch& launch, ScratchLease& scratch, Chain& chain, Index words,
                   Index groups, Index items, std::size_t local_bytes) {
  const Queue& queue = launch.submission.queue();
  constexpr Index counter_words = 32;  // a cache line to themselves
  words += counter_words;
  Buffer zeroed;
  if (words <= max_self_cleared_words) {
    chain.counters = scratch.counters(words);
    chain.words_to_clear = words;
    chain.groups = groups;
  } else {
    constexpr std::uint32_t zero = 0;
    zeroed = Buffer::allocate(queue.device(), words * sizeof(zero));
    fill_bytes(queue, zeroed, 0, &zero, sizeof(zero), words);
    chain.counters = static_cast<std::uint32_t*>(zeroed.data());
  }
  chain.words = chain.counters + counter_words;
  start_groups(launch, groups, items, local_bytes);
}

/// The tile of a scan, with at most `items` items in `columns` strips. False if its chain would be too long.
bool shape_tile(ScanTiling& tiling, const Lines& lines, Index depth, Index items, Index columns) {
  const Index most_rows = items / columns * depth;
  const Index tiles = divide_up(lines.length, most_rows);
  const Index lines_per_strip = std::clamp<Index>(most_rows / lines.length, 1, lines.outer);
  tiling.band_rows = lines_per_strip * lines.length;
  // Every tile of a line but the last is full, so that the last item of each strip has its total.
  const Index runs = divide_up(divide_up(tiling.band_rows, tiles), depth);
  tiling.inner = lines.inner;
  tiling.rows = lines.outer * lines.length;
  tiling.column_blocks = Divisor(divide_up(lines.inner, columns));
  tiling.columns = SmallDivisor(columns);
  tiling.runs = SmallDivisor(runs);
  tiling.depth = static_cast<int>(depth);
  tiling.tile_rows = static_cast<int>(runs * depth);
  tiling.period = static_cast<int>(std::min<Index>(lines.length, tiling.tile_rows));
  tiling.pitch = tiling.tile_rows | 1;
  return plan_chain(tiling.chain, lines.count(), divide_up(tiling.band_rows, Index{tiling.tile_rows}), runs);
}

/// An odd number of rows for each item: as many as fit, while every compute unit still has a few tiles.
Index choose_depth(const PendingLaunch& launch, Index size, Index items, Index value_bytes) {
  // A compute unit holds five such tiles, or four where wide values need more registers.
  const Index tile_bytes = (value_bytes <= 4 ? 44 : 54) << 10;
  const Index room = std::min(tile_bytes, static_cast<Index>(launch.info().max_dynamic_local_bytes) * 7 / 8);
  const Index units = launch.submission.queue().device().limits().compute_units;
  const Index most = room / (items * value_bytes);
  const Index depth = std::min(most, std::max(size / (items * units * 2), 32 / value_bytes));
  return std::max<Index>(depth - 1, 0) | 1;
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

bool plan_chain(Chain& chain, Index lines, Index tiles, Index strip_items) {
  chain.lines = lines;
  chain.tiles = tiles;
  for (chain.radix_bits = 5; chain.radix_bits > 0; --chain.radix_bits) {
    chain.levels =
        static_cast<int>(divide_up(std::bit_width(static_cast<std::uint64_t>(tiles - 1)), chain.radix_bits));
    if (chain.levels * ((1 << chain.radix_bits) - 1) <= strip_items) return true;
  }
  return false;
}

void start_chain(const PendingLaunch& launch, ScratchLease& scratch, Chain& chain, int entry_words,
                 Index bundles, Index items, std::size_t local_bytes) {
  const Index words = count_entries(chain) * chain.lines * entry_words;
  const Index groups = bundles * chain.tiles;
  chain.tiles_run = Divisor(chain.tiles);
  if (chain.tiles == 1) return start_groups(launch, groups, items, local_bytes);
  if (launch.submission.queue().device().capabilities().forward_progress && groups <= INT32_MAX) {
    return start_waiting(launch, scratch, chain, words, groups, items, local_bytes);
  }
  chain.words = static_cast<std::uint32_t*>(scratch.memory(words * sizeof(std::uint32_t)));
  for (chain.pass = 0; chain.pass < chain.levels; ++chain.pass) {
    // The last tile of a line publishes nothing.
    const Index tiles = (chain.tiles - 1) >> (chain.radix_bits * chain.pass);
    chain.tiles_run = Divisor(tiles);
    start_groups(launch, bundles * tiles, items, local_bytes);
  }
  chain.pass = Chain::last_pass;
  chain.tiles_run = Divisor(chain.tiles);
  start_groups(launch, groups, items, local_bytes);
}

void start_scan(const PendingLaunch& launch, ScanTiling& tiling, const Lines& lines,
                std::size_t value_bytes) {
  const KernelInfo& kernel = launch.info();
  const Queue& queue = launch.submission.queue();
  const Index width = queue.device().capabilities().subgroup_width;
  const auto bytes = static_cast<Index>(value_bytes);
  const Index wanted_columns = std::max<Index>(column_bytes / bytes, 1);
  Index items = std::min<Index>(preferred_items, kernel.max_group_items);
  const Index depth = choose_depth(launch, lines.count() * lines.length, items, bytes);
  const auto local_bytes = [&](Index count, Index columns) {
    return static_cast<std::size_t>((count * depth + 2 * columns + 2 * divide_up(count, width)) * bytes);
  };
  while (items > 1 && local_bytes(items, wanted_columns) > kernel.max_dynamic_local_bytes) items /= 2;

  // Lines that are shorter than a tile leave room for more columns.
  const Index most_columns =
      std::min(items, std::max(wanted_columns, items / divide_up(lines.length, Index{depth})));
  Index columns =
      lines.inner < 2 * wanted_columns ? std::min(lines.inner, items) : std::min(lines.inner, most_columns);
  while (local_bytes(items, columns) > kernel.max_dynamic_local_bytes && columns > 1) columns /= 2;
  while (!shape_tile(tiling, lines, depth, items, columns)) {
    if (columns == 1)
      throw Error(std::string(launch.label) + ": the values are too large for this device's local memory");
    columns = divide_up(columns, Index{2});
  }
  items = columns * tiling.runs.value();
  ScratchLease scratch(queue);
  start_chain(launch, scratch, tiling.chain, static_cast<int>(divide_up(bytes, 3)),
              divide_up(tiling.rows, tiling.band_rows) * divide_up(lines.inner, columns), items,
              local_bytes(items, columns));
}

void start_selection(const PendingLaunch& launch, ScratchLease& scratch, Chain& chain, int& depth, Index size,
                     int batch) {
  const Index width = launch.submission.queue().device().capabilities().subgroup_width;
  const Index items = std::min<Index>(preferred_items, launch.info().max_group_items / width * width);
  const Index units = launch.submission.queue().device().limits().compute_units;
  depth = static_cast<int>(std::clamp<Index>(size / (items * units * 2) / batch * batch, batch, 64));
  if (!plan_chain(chain, 1, divide_up(size, items * depth), items)) {
    throw Error(std::string(launch.label) + ": this device's groups are too small for so many elements");
  }
  start_chain(launch, scratch, chain, Chain::words_of<Index>, 1, items,
              (2 * items / width + 1) * sizeof(Index));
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
