// Plans the tree of totals that links tiles, and starts their groups.
#include "kiln/detail/algorithms/scan/chain.hpp"

#include <algorithm>
#include <bit>

#include "algorithms/space.hpp"
#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail {
namespace {

/// A queue keeps halves of up to this many words. Beside a scan that needs more, a fill takes little time.
constexpr Index max_half_words = 1 << 20;
constexpr Index min_half_words = 1 << 10;
/// Larger halves than these are kept only if the input is `input_to_halves` times the size of both.
constexpr Index small_half_words = 1 << 17;
constexpr Index input_to_halves = 60;
constexpr Index line_words = cache_line_bytes / sizeof(std::uint32_t);

/// A window pays once groups come in several waves.
constexpr Index min_window_groups_per_unit = 8;
/// Each prefix is rounded once more than the one that it starts from, so a line has at most this many in
/// turn.
constexpr Index max_prefixes_in_turn = 256;
/// A tile should be this many times the size of its entries, which keeps them under 2% of the input.
constexpr std::size_t tile_to_entries = 55;

/// The tree with the fewest levels for which an item fetches only a few entries of each.
void choose_radix(Chain& chain, Index strip_items) {
  constexpr Index most_fetches = 4;
  const int most_bits = std::min(bits_for(most_fetches * strip_items + 2) - 1, 8);
  chain.levels = divide_up(bits_for(chain.tiles), most_bits);
  chain.radix_bits = divide_up(bits_for(chain.tiles), chain.levels);
  chain.fetches = SmallDivisor(divide_up((Index{1} << chain.radix_bits) - 1, strip_items));
}

/// Replaces the tree if there is a window wide enough, with which an item fetches only a few entries.
void choose_window(Chain& chain, const ChainedGroups& groups, Index compute_units) {
  const Index most_fetches = std::max(Chain::at_once_for(groups.value_bytes), 3);
  if (chain.bundles * chain.tiles <= min_window_groups_per_unit * compute_units) return;
  // Rarer prefixes take less memory.
  const auto entry_bytes = static_cast<std::size_t>(chain.tile_words) * sizeof(std::uint32_t);
  int fewest_bits = 1;
  while (fewest_bits < 3 && entry_bytes + (entry_bytes >> fewest_bits) > groups.local_bytes / tile_to_entries)
    ++fewest_bits;
  for (Index fetches = 1; fetches <= most_fetches; ++fetches) {
    const Index entries = fetches * groups.strip_items;
    const int radix_bits = std::max(bits_for(entries) - 3, fewest_bits);
    const Index window = entries + 1 - (Index{1} << radix_bits);
    // About this many groups start while a prefix is made from the one before it.
    const bool is_ready = window >= chain.tiles || window * chain.bundles >= compute_units * 3 / 4;
    if (window < 2 || !is_ready || chain.tiles > window * max_prefixes_in_turn) continue;
    chain.radix_bits = radix_bits;
    chain.levels = 1;
    chain.fetches = SmallDivisor(fetches);
    chain.window = static_cast<int>(window);
    return;
  }
}

Index count_words(const Chain& chain) {
  const int levels = chain.window != 0 ? 2 : chain.levels;
  Index entries = 0;
  for (int level = 0; level < levels; ++level) entries += chain.tiles >> (chain.radix_bits * level);
  return entries * chain.bundles * chain.tile_words;
}

/// Gives the chain its tickets and its entries, all zero. The result must live until the launch is queued.
Buffer clear_words(const Queue& queue, ScratchLease& scratch, Chain& chain, Index tile_bytes) {
  const Index words = count_words(chain);
  chain.groups = chain.bundles * chain.tiles;
  Buffer zeroed;
  const auto half =
      static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(std::max(words, min_half_words))));
  const Index affordable = chain.groups * tile_bytes / (input_to_halves * 2 * Index{sizeof(std::uint32_t)});
  if (half <= std::clamp(affordable, small_half_words, max_half_words)) {
    chain.half = static_cast<std::uint32_t>(half);
    chain.words_to_clear = divide_up(Index{chain.half}, chain.groups * line_words) * line_words;
    chain.tickets = scratch.kept_words(line_words + 2 * Index{chain.half});
  } else {
    constexpr std::uint32_t zero = 0;
    zeroed = Buffer::allocate(queue.device(), (line_words + words) * sizeof(zero));
    fill_bytes(queue, zeroed, 0, &zero, sizeof(zero), line_words + words);
    chain.tickets = static_cast<std::uint32_t*>(zeroed.data());
  }
  chain.words = chain.tickets + line_words;
  return zeroed;
}

}  // namespace

void start_chain(const PendingLaunch& launch, ScratchLease& scratch, Chain& chain,
                 const ChainedGroups& groups) {
  const Queue& queue = launch.submission.queue();
  const auto start = [&](Index tiles) {
    chain.tiles_run = Divisor(tiles);
    start_groups(launch, groups.bundles * tiles, groups.strips * groups.strip_items, groups.local_bytes);
  };
  chain.bundles = groups.bundles;
  chain.tiles = groups.tiles;
  if (chain.tiles == 1) return start(1);

  chain.strips = SmallDivisor(groups.strips);
  choose_radix(chain, groups.strip_items);
  chain.tile_words = groups.strips * Chain::words_for(groups.value_bytes);
  if (queue.device().capabilities().forward_progress && chain.bundles * chain.tiles <= INT32_MAX) {
    // A store to a cache line that many groups are polling is slow to arrive, so few entries share one.
    const Index unit = groups.strips == 1 ? line_words / 2 : line_words;
    chain.tile_words = divide_up(chain.tile_words, unit) * unit;
    choose_window(chain, groups, queue.device().limits().compute_units);
    const Buffer zeroed = clear_words(queue, scratch, chain, static_cast<Index>(groups.local_bytes));
    return start(chain.tiles);
  }
  chain.words = static_cast<std::uint32_t*>(scratch.memory(count_words(chain) * sizeof(std::uint32_t)));
  // The last tile of a line publishes nothing.
  for (chain.pass = 0; chain.pass < chain.levels; ++chain.pass)
    start((chain.tiles - 1) >> (chain.radix_bits * chain.pass));
  chain.pass = Chain::last_pass;
  start(chain.tiles);
}

}  // namespace kiln::detail
