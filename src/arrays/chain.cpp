// Plans the tree of totals that links tiles, and starts their groups.
#include "kiln/arrays/scan/chain.hpp"

#include "arrays/space.hpp"
#include "kiln/arrays/engine/cache_line.hpp"
#include "kiln/arrays/scan/lines.hpp"
#include "kiln/runtime/buffer.hpp"

namespace kiln::detail {
namespace {

/// Up to this many words, the last group clears them sooner than a fill would start.
constexpr Index max_self_cleared_words = 1 << 14;
constexpr Index line_words = cache_line_bytes / sizeof(std::uint32_t);

/// The widest tree whose entries a strip's items can fetch at once, or else the narrowest.
void choose_radix(Chain& chain, Index strip_items) {
  for (chain.radix_bits = 6;; --chain.radix_bits) {
    chain.levels = divide_up(bits_for(chain.tiles), chain.radix_bits);
    const Index entries = Index{chain.levels} * ((1 << chain.radix_bits) - 1);
    chain.fetches = static_cast<int>(divide_up(entries, strip_items));
    if (chain.fetches == 1 || chain.radix_bits == 1) return;
  }
}

Index count_words(const Chain& chain) {
  Index entries = 0;
  for (int level = 0; level < chain.levels; ++level) entries += chain.tiles >> (chain.radix_bits * level);
  return entries * chain.bundles * chain.tile_words;
}

/// Gives the chain its counters and its entries, all zero. The result must live until the launch is queued.
Buffer clear_words(const Queue& queue, ScratchLease& scratch, Chain& chain) {
  const Index words = line_words + count_words(chain);
  Buffer zeroed;
  if (words <= max_self_cleared_words) {
    chain.counters = scratch.counters(words);
    chain.words_to_clear = words;
    chain.groups = chain.bundles * chain.tiles;
  } else {
    constexpr std::uint32_t zero = 0;
    zeroed = Buffer::allocate(queue.device(), words * sizeof(zero));
    fill_bytes(queue, zeroed, 0, &zero, sizeof(zero), words);
    chain.counters = static_cast<std::uint32_t*>(zeroed.data());
  }
  chain.words = chain.counters + line_words;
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

  choose_radix(chain, groups.strip_items);
  chain.tile_words = groups.strips * Chain::words_for(groups.value_bytes);
  if (queue.device().capabilities().forward_progress && chain.bundles * chain.tiles <= INT32_MAX) {
    // A store to a cache line that other groups are polling is slow to arrive, so each tile has its own.
    chain.tile_words = divide_up(chain.tile_words, line_words) * line_words;
    const Buffer zeroed = clear_words(queue, scratch, chain);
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
