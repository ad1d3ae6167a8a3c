// Chooses the tree or the window of a look-back, and gives it memory. See kiln/group/tile_states.hpp.
#include <algorithm>
#include <bit>

#include "kiln/group/tile_states.hpp"
#include "runtime/support.hpp"

namespace kiln::detail {
namespace {

/// A cache line.
constexpr Index line_words = 32;

/// The exponent of the least power of two that is at least `count`.
int ceil_log2(Index count) { return std::bit_width(static_cast<std::uint64_t>(count - 1)); }

/// The tree with the fewest levels for which an item fetches only a few entries of each.
void choose_tree(LookBackPlan& plan, const TileGrid& grid) {
  // An item that works alone passes no barriers, and can take more.
  const Index most_fetches = grid.column_items == 1 ? 15 : 4;
  const int most_bits = std::min(ceil_log2(most_fetches * grid.column_items + 2) - 1, 8);
  plan.levels = static_cast<int>(divide_up(ceil_log2(plan.tiles), most_bits));
  plan.radix_bits = static_cast<int>(divide_up(ceil_log2(plan.tiles), plan.levels));
  plan.fetches = SmallDivisor(divide_up((Index{1} << plan.radix_bits) - 1, grid.column_items));
}

/// Replaces the tree if there is a window wide enough, with which an item fetches only a few entries.
void choose_window(LookBackPlan& plan, const TileGrid& grid, Index compute_units) {
  // A window pays once groups come in several waves.
  constexpr Index min_groups_per_unit = 8;
  // Each prefix is rounded once more than the one that it starts from, so only so many may follow each other.
  constexpr Index max_prefixes_in_turn = 256;
  // Rarer prefixes take less memory. This ratio keeps the entries under 2% of the input.
  constexpr Index tile_to_entries = 55;
  if (plan.series * plan.tiles <= min_groups_per_unit * compute_units) return;
  const Index entry_bytes = plan.tile_words * Index{sizeof(std::uint32_t)};
  int fewest_bits = 1;
  while (fewest_bits < 3 && entry_bytes + (entry_bytes >> fewest_bits) > grid.tile_bytes / tile_to_entries)
    ++fewest_bits;
  for (Index fetches = 1; fetches <= std::max<Index>(grid.at_once, 3); ++fetches) {
    const Index entries = fetches * grid.column_items;
    const int radix_bits = std::max(ceil_log2(entries) - 3, fewest_bits);
    const Index window = entries + 1 - (Index{1} << radix_bits);
    // About this many groups start while a prefix is made from the one before it.
    const bool is_ready = window >= plan.tiles || window * plan.series >= compute_units * 3 / 4;
    if (window < 2 || !is_ready || plan.tiles > window * max_prefixes_in_turn) continue;
    plan.radix_bits = radix_bits;
    plan.levels = 1;
    plan.fetches = SmallDivisor(fetches);
    plan.window = static_cast<int>(window);
    return;
  }
}

/// For one series.
Index count_words(const LookBackPlan& plan) {
  const int levels = plan.window != 0 ? 2 : plan.levels;
  Index entries = 0;
  for (int level = 0; level < levels; ++level) entries += plan.tiles >> (plan.radix_bits * level);
  return entries * plan.tile_words;
}

}  // namespace

LookBackLaunches::LookBackLaunches(const Queue& queue, const TileGrid& grid) : scratch_(queue) {
  plan_.series = grid.outer * grid.inner;
  plan_.groups = plan_.series * grid.tiles;
  plan_.tiles = static_cast<int>(grid.tiles);
  plan_.inner = grid.inner;
  plan_.by_inner = Divisor(grid.inner);
  plan_.columns = SmallDivisor(grid.columns);
  plan_.column_items = SmallDivisor(grid.column_items);
  if (grid.tiles <= 1) return;

  const bool may_wait = queue.device().capabilities().forward_progress && plan_.groups <= INT32_MAX;
  // A store to a cache line that many groups are polling is slow to arrive, so few entries share one.
  const Index unit = may_wait ? line_words / (grid.columns == 1 ? 2 : 1) : 1;
  const Index tile_words = divide_up(grid.columns * grid.entry_words, unit) * unit;
  // The upper levels have fewer entries than the lowest.
  if (grid.tiles > INT32_MAX / 2 / tile_words)
    runtime::fail("look-back: ", grid.tiles, " tiles are too many. Make them larger");
  plan_.tile_words = static_cast<int>(tile_words);
  choose_tree(plan_, grid);
  if (may_wait) choose_window(plan_, grid, queue.device().limits().compute_units);
  plan_.series_words = count_words(plan_);
  const Index words = plan_.series * plan_.series_words;
  if (may_wait) {
    provide_cleared_words(queue, words, grid.tile_bytes);
  } else {
    plan_.words = static_cast<std::uint32_t*>(scratch_.memory(words * sizeof(std::uint32_t)));
    passes_left_ += plan_.levels;
  }
}

void LookBackLaunches::provide_cleared_words(const Queue& queue, Index words, Index tile_bytes) {
  // A queue keeps small halves, and large ones if the input is `input_to_halves` times the size of both.
  // Beside a launch that needs more, a fill takes little time.
  constexpr Index min_half = 1 << 10, small_half = 1 << 17, max_half = 1 << 20;
  constexpr Index input_to_halves = 60;
  const Index half = Index{1} << ceil_log2(std::max(words, min_half));
  const Index affordable = plan_.groups * tile_bytes / (input_to_halves * 2 * Index{sizeof(std::uint32_t)});
  if (half <= std::clamp(affordable, small_half, max_half)) {
    plan_.half_words = static_cast<std::uint32_t>(half);
    plan_.words_to_clear =
        static_cast<std::uint32_t>(divide_up(half, plan_.groups * line_words) * line_words);
    plan_.control = scratch_.kept_words(line_words + 2 * half);
  } else {
    constexpr std::uint32_t zero = 0;
    memory_ = Buffer::allocate(queue.device(), (line_words + words) * sizeof(zero));
    fill_bytes(queue, memory_, 0, &zero, sizeof(zero), line_words + words);
    plan_.control = static_cast<std::uint32_t*>(memory_.data());
  }
  plan_.words = plan_.control + line_words;
}

bool LookBackLaunches::next(LookBackPlan& plan) {
  if (passes_left_-- == 0) return false;
  plan = plan_;
  Index tiles = plan.tiles;
  if (passes_left_ > 0) {
    plan.pass = plan.levels - passes_left_;
    // The last tile publishes nothing.
    tiles = (tiles - 1) >> (plan.radix_bits * plan.pass);
    plan_.level_start += plan.tiles >> (plan.radix_bits * plan.pass);
  }
  plan.by_tiles = Divisor(std::max<Index>(tiles, 1));
  plan.groups = plan.series * tiles;
  return true;
}

}  // namespace kiln::detail
