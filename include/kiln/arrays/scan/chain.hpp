// How each tile of a line learns the total of the tiles before it.
//
// Totals form a tree. Every tile publishes its own; the last of `radix` neighbours also publishes theirs
// together, and so on up. A tile's prefix is then a few entries from each level, chosen by the digits of its
// number. No tile waits for another's prefix, and the order of combination does not depend on timing, so
// floats repeat bit for bit. Where groups may not wait for each other, one launch for each level builds the
// same tree.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/detail/mode.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/kernel/collectives.hpp"
#include "kiln/patterns/accumulator.hpp"
#include "kiln/patterns/loop_space.hpp"
#include "kiln/runtime/scratch.hpp"

namespace kiln::detail {

/// The values of the `back` items before the caller, combined in order. `value` counts for later items only
/// if they reach it, and `joins` says whether they reach on past it. `totals` has room for one value a
/// subgroup.
template <class T, class Op>
Partial<T> scan_items(Seat seat, T* totals, T value, int back, bool joins, const Op& op) {
  const Subgroup subgroup(seat);
  const int lane = subgroup.lane();
  const int reach = joins ? lesser(back, lane) : 0;
  for (int distance = 1; distance < subgroup.width(); distance *= 2) {
    const T earlier = subgroup.shuffle_up(value, distance);
    if (distance <= reach) value = combine(op, earlier, value);
  }
  if (lane == subgroup.width() - 1) totals[subgroup.index()] = value;
  const T neighbours = subgroup.shuffle_up(value, 1);
  kiln_barrier();
  Partial<T> before;
  KILN_DETAIL_UNROLL(1)
  for (int other = (static_cast<int>(seat.index) - back) / subgroup.width(); other < subgroup.index();
       ++other) {
    before.add(totals[other], op);
  }
  if (back > 0 && lane > 0) before.add(neighbours, op);
  return before;
}

/// An item's place among those that work on one line of a tile. They are consecutive in their group.
struct Strip {
  /// Which set of lines its tile belongs to.
  Index bundle;
  /// Which of the tile's strips this is.
  int number;
  int item;
  int items;
  /// False past the last line.
  bool exists;
};

struct Chain {
  /// Each word of an entry holds three bytes of its value and this mark, so no fence is needed.
  static constexpr std::uint32_t written = 1U << 24;
  static constexpr int last_pass = 64;

  static constexpr int words_for(std::size_t bytes) { return static_cast<int>((bytes + 2) / 3); }
  template <class T>
  static constexpr int words_of = words_for(sizeof(T));

  /// Sets of lines that share their tiles.
  Index bundles = 1;
  /// In each line.
  Index tiles = 1;
  /// For the entries of one tile's strips.
  Index tile_words = 0;
  int radix_bits = 0;
  int levels = 0;
  /// The most entries that one item fetches.
  int fetches = 1;
  /// The highest level to publish. Only the last pass writes results.
  int pass = last_pass;
  /// Splits a group's number by the tiles of a line that this pass runs.
  Divisor tiles_run;
  std::uint32_t* words = nullptr;
  /// Null, or two counters: groups started and groups finished. Tiles are then dealt in the order in which
  /// groups start, so a tile waits only for groups that are running.
  std::uint32_t* counters = nullptr;
  /// If nonzero, the last of `groups` to finish clears this many words from `counters` on.
  std::uint32_t words_to_clear = 0;
  std::uint32_t groups = 0;

  Index start(Seat seat) const {
    if (counters == nullptr) return kiln_group_id(0);
    const Local<std::uint32_t> ticket(seat);
    if (seat.index == 0) ticket() = kiln::atomic_add(counters[0], 1);
    kiln_barrier();
    return ticket();
  }

  /// Takes a tile's place in its line out of a group's number.
  Index take_tile(Index& number) const {
    const Index run = tiles_run.take(number);
    return pass == last_pass ? run : ((run + 1) << (radix_bits * pass)) - 1;
  }

  /// Whether no earlier pass has run this tile.
  bool is_new(Index tile) const { return pass == 0 || counters != nullptr || tile + 1 == tiles; }

  /// The strip's last item holds `total`.
  template <class T>
  void publish(const Strip& strip, Index tile, const T& total) const {
    if (publishes(strip, tile)) store(entry<T>(0, tile, strip), total);
  }

  /// Gives every item the total of earlier tiles, once `total` is published. `room` is local memory for a
  /// value from each subgroup and each strip.
  template <class T, class Op>
  Partial<T> link(Seat seat, const Strip& strip, Index tile, T total, T* room, const Op& op) const {
    Partial<T> before;
    for (int level = 0; level < pass && (tile >> (radix_bits * level)) != 0;) {
      // A total must be published before anything higher is awaited, or tiles would wait in a long line.
      const bool completes = tile + 1 < tiles && digit(tile, level) == (1 << radix_bits) - 1;
      const int end = completes ? level + 1 : levels;
      const T earlier = gather(seat, strip, tile, level, end, room, op);
      level = end;
      if (!strip.exists) continue;
      before = Partial<T>(before.present() ? combine(op, earlier, before.value()) : earlier);
      if (completes && publishes(strip, tile)) {
        total = combine(op, earlier, total);
        store(entry<T>(level, tile >> (radix_bits * level), strip), total);
      }
    }
    return before;
  }

  /// Every item calls this last.
  void finish(Seat seat) const {
    if (words_to_clear == 0) return;
    kiln_barrier();
    const bool is_last = seat.index == 0 && kiln::atomic_add(counters[1], 1, Order::acq_rel) + 1 == groups;
    if (!broadcast_group(seat, is_last, 0)) return;
    for (std::uint32_t k = seat.index; k < words_to_clear; k += seat.count)
      kiln::atomic_store(counters[k], 0);
  }

 private:
  bool publishes(const Strip& strip, Index tile) const {
    return tile + 1 < tiles && strip.exists && strip.item == strip.items - 1;
  }

  int digit(Index tile, int level) const {
    return static_cast<int>(tile >> (radix_bits * level)) & ((1 << radix_bits) - 1);
  }

  template <class T>
  std::uint32_t* entry(int level, Index index, const Strip& strip) const {
    KILN_DETAIL_UNROLL(1)
    for (int below = 0; below < level; ++below) index += tiles >> (radix_bits * below);
    return words + (index * bundles + strip.bundle) * tile_words + strip.number * words_of<T>;
  }

  template <class T>
  static void store(std::uint32_t* entry, const T& value) {
    unsigned char bytes[3 * words_of<T>] = {};
    to_bytes(bytes, value);
    unroll<words_of<T>>([&](int k) {
      kiln::atomic_store(entry[k], written | bytes[3 * k] | bytes[3 * k + 1] << 8 | bytes[3 * k + 2] << 16);
    });
  }

  template <class T>
  static T await(std::uint32_t* entry) {
    constexpr std::uint32_t patience = 1 << 12;
    unsigned char bytes[3 * words_of<T>];
    for (std::uint32_t tries = 1;; ++tries) {
      std::uint32_t marks = written;
      unroll<words_of<T>>([&](int k) {
        const std::uint32_t word = kiln::atomic_load(entry[k]);
        marks &= word;
        unroll<3>([&](int byte) { bytes[3 * k + byte] = static_cast<unsigned char>(word >> (8 * byte)); });
      });
      if (marks != 0) return from_bytes<T>(bytes);
      // A tile whose operator has failed never publishes.
      if (tries % patience == 0 && kiln::atomic_load(kiln_status()->failure.claimed) != 0) {
        kiln_fail("an earlier tile failed", nullptr, 0);
      }
    }
  }

  /// The entries before `tile` on the levels from `begin` up to `end`, combined.
  template <class T, class Op>
  T gather(Seat seat, const Strip& strip, Index tile, int begin, int end, T* room, const Op& op) const {
    Partial<T> own;
    bool has_last = false;
    KILN_DETAIL_UNROLL(1)
    for (int k = strip.item * fetches; k < (strip.item + 1) * fetches && strip.exists; ++k) {
      int count = 0;
      int own_level = -1;
      Index own_index = 0;
      KILN_DETAIL_UNROLL(1)
      for (int level = end - 1; level >= begin; --level) {
        const int entries = digit(tile, level);
        if (k >= count && k < count + entries) {
          own_level = level;
          own_index = (tile >> (radix_bits * level)) - entries + (k - count);
        }
        count += entries;
      }
      has_last |= k == count - 1;
      if (own_level >= 0) own.add(await<T>(entry<T>(own_level, own_index, strip)), op);
    }
    const Partial<T> earlier = scan_items(seat, room, own.value(), own.present() ? strip.item : 0, true, op);
    T& result = room[Subgroup(seat).count() + strip.number];
    if (has_last) result = earlier.followed_by(own.value(), op);
    kiln_barrier();
    return result;
  }
};

#pragma GCC visibility push(default)

/// The groups of a kernel whose tiles a `Chain` links.
struct ChainedGroups {
  Index bundles = 1;
  Index tiles = 1;
  Index strips = 1;
  Index strip_items = 1;
  std::size_t value_bytes = 0;
  std::size_t local_bytes = 0;
};

/// Completes `chain`, which is part of the closure, and queues a group for each tile of each bundle.
void start_chain(const PendingLaunch& launch, ScratchLease& scratch, Chain& chain,
                 const ChainedGroups& groups);

#pragma GCC visibility pop

}  // namespace kiln::detail
