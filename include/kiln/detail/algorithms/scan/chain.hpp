// How each tile of a line learns the total of the tiles before it.
//
// Totals form a tree. Every tile publishes its own; the last of `radix` neighbours also publishes theirs
// together, and so on up. A tile's prefix is then a few entries from each level, chosen by the digits of its
// number. Where groups may not wait for each other, one launch for each level builds the same tree.
//
// Each level is one more wait. So in a long launch the last of `radix` neighbours publishes its prefix
// instead, and a tile takes a prefix so old that it is ready, with the totals of the window of tiles since
// then.
//
// Either way the order of combination does not depend on timing, so floats repeat bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/group/group.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/loops/accumulator.hpp"
#include "kiln/loops/loop_space.hpp"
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
  /// The entries of the set of lines that its tile belongs to.
  std::uint32_t* words;
  /// Which of the tile's strips this is.
  int number;
  int item;
  int items;
  /// How many of the tile's strips have a line.
  int lines;

  bool exists() const { return number < lines; }
  bool is_last_item() const { return exists() && item == items - 1; }
};

struct Chain {
  /// Each word of an entry holds three bytes of its value and this mark, so no fence is needed.
  static constexpr std::uint32_t written = 1U << 24;
  static constexpr int last_pass = 64;

  static constexpr int words_for(std::size_t bytes) { return static_cast<int>((bytes + 2) / 3); }
  template <class T>
  static constexpr int words_of = words_for(sizeof(T));

  /// The entries that an item has registers to await together.
  static constexpr int at_once_for(std::size_t bytes) { return bytes <= 4 ? 5 : bytes <= 8 ? 3 : 1; }

  /// Sets of lines that share their tiles.
  Index bundles = 1;
  /// In each line.
  Index tiles = 1;
  /// For the entries of one tile's strips.
  Index tile_words = 0;
  int radix_bits = 0;
  int levels = 0;
  /// If nonzero, the entries above the only level are prefixes, and a tile fetches at least this many
  /// entries.
  int window = 0;
  /// In a tile.
  SmallDivisor strips;
  /// The most entries that one item fetches.
  SmallDivisor fetches;
  /// The highest level to publish. Only the last pass writes results.
  int pass = last_pass;
  /// Splits a group's number by the tiles of a line that this pass runs.
  Divisor tiles_run;
  std::uint32_t* words = nullptr;
  /// Null, or twice the number of groups that have started, plus which half of `words` this launch uses.
  /// Tiles are then dealt in the order in which groups start, so a tile waits only for groups that are
  /// running. The next two words say, for each half, whether a tile of its launch has failed.
  std::uint32_t* tickets = nullptr;
  std::uint32_t groups = 0;
  /// The words in each half, and how many of the idle half's each group clears for the next launch. The
  /// device keeps track of the halves, since the host does not know when a graph will replay a launch.
  std::uint32_t half = 0;
  std::uint32_t words_to_clear = 0;

  struct Turn {
    Index group;
    std::uint32_t* words;
  };

  /// Every item calls this first.
  Turn start(Seat seat) const {
    const Local<std::uint32_t> ticket(seat);
    if (tickets != nullptr && seat.index == 0) {
      const std::uint32_t taken = kiln::atomic_add(*tickets, 2);
      if (taken / 2 + 1 == groups) kiln::atomic_store(*tickets, ~taken & 1);
      ticket() = taken;
    }
    // Even without tickets, since PoCL compiles all that follows a conditional barrier twice.
    kiln_barrier();
    if (tickets == nullptr) return {kiln_group_id(0), words};
    const std::uint32_t group = ticket() / 2;
    const std::uint32_t used = ticket() % 2 * half;
    kiln_flag_failure(failure_word(words + used));
    // Whether or not this kernel can fail, since the next may.
    if (group == 0 && seat.index == 0) tickets[2 - ticket() % 2] = 0;
    const std::uint32_t first = group * words_to_clear;
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t k = first + seat.index; k < first + words_to_clear && k < half; k += seat.count)
      words[half - used + k] = 0;
    return {group, words + used};
  }

  /// Takes a tile's place in its line out of a group's number.
  Index take_tile(Index& number) const {
    const Index run = bundles > 1 ? tiles_run.take(number) : std::exchange(number, 0);
    return pass == last_pass ? run : ((run + 1) << (radix_bits * pass)) - 1;
  }

  /// Whether no earlier pass has run this tile.
  bool is_new(Index tile) const { return pass == 0 || tickets != nullptr || tile + 1 == tiles; }

  /// The strip's last item holds `total`.
  template <class T>
  void publish(const Strip& strip, Index tile, const T& total) const {
    if (tile + 1 < tiles && strip.is_last_item()) store(entry<T>(strip.words, tile, strip.number), total);
  }

  /// Gives the last item of each strip the total of earlier tiles, once its `total` is published. `room` is
  /// local memory for a value from each item and each subgroup. An item awaits `at_once` entries together.
  template <int at_once, class T, class Op>
  Partial<T> link(Seat seat, const Strip& strip, Index tile, T total, T* room, const Op& op) const {
    Partial<T> before;
    const int last_digit = (1 << radix_bits) - 1;
    bool completes = tile + 1 < tiles;
    Index start = 0;
    KILN_DETAIL_UNROLL(1)
    for (int level = 0; level < lesser32(pass, levels) && tile != 0; ++level) {
      const Index above = start + (tiles >> (radix_bits * level));
      const int digit = static_cast<int>(tile) & last_digit;
      Entries entries{.first = start + tile - digit, .last = start + tile - 1, .count = digit};
      if (window != 0) entries = window_before(static_cast<int>(tile));
      const Partial<T> earlier = gather<at_once>(seat, strip, entries, room, op);
      completes &= digit == last_digit;
      tile >>= radix_bits;
      start = above;
      if (!earlier.present()) continue;
      before = Partial<T>(before.present() ? combine(op, earlier.value(), before.value()) : earlier.value());
      // A total must be published before anything higher is awaited, or tiles would wait in a long line.
      if (completes) {
        total = combine(op, earlier.value(), total);
        store(entry<T>(strip.words, start + tile, strip.number), total);
      }
    }
    return before;
  }

 private:
  /// The entry `first`, and after it the others, which are consecutive and end with `last`.
  struct Entries {
    Index first;
    Index last;
    int count;
  };

  /// `own_words` is anywhere in the half that this launch uses.
  std::uint32_t* failure_word(const std::uint32_t* own_words) const {
    return tickets + (half != 0 && own_words >= words + half ? 2 : 1);
  }

  /// A tile that has failed may never publish. The queue's status cannot tell, since it may hold the failure
  /// of an earlier kernel. Without tickets, all that will be published already is.
  bool waits_in_vain(const std::uint32_t* own_words) const {
    return tickets == nullptr || kiln::atomic_load(*failure_word(own_words)) != 0;
  }

  Entries window_before(int tile) const {
    const int blocks = (tile + 1 - lesser32(window, tile + 1)) >> radix_bits;
    if (blocks == 0) return {0, tile - 1, tile};
    return {tiles + blocks - 1, tile - 1, tile - (blocks << radix_bits) + 1};
  }

  template <class T>
  std::uint32_t* entry(std::uint32_t* own_words, Index number, int strip) const {
    return own_words + number * bundles * tile_words + strip * words_of<T>;
  }

  template <class T>
  static void store(std::uint32_t* entry, const T& value) {
    unsigned char bytes[3 * words_of<T>] = {};
    to_bytes(bytes, value);
    unroll<words_of<T>>([&](int k) {
      kiln::atomic_store(entry[k], written | bytes[3 * k] | bytes[3 * k + 1] << 8 | bytes[3 * k + 2] << 16);
    });
  }

  /// The words of an entry, as they were last seen.
  template <class T>
  struct Reading {
    std::uint32_t seen[words_of<T>];

    void look(std::uint32_t* entry) {
      unroll<words_of<T>>([&](int k) { seen[k] = kiln::atomic_load(entry[k]); });
    }

    bool is_written() const {
      std::uint32_t marks = written;
      unroll<words_of<T>>([&](int k) { marks &= seen[k]; });
      return marks != 0;
    }

    T value() const {
      unsigned char bytes[3 * words_of<T>];
      unroll<3 * words_of<T>>(
          [&](int k) { bytes[k] = static_cast<unsigned char>(seen[k / 3] >> (k % 3 * 8)); });
      return from_bytes<T>(bytes);
    }
  };

  /// Awaits and combines those of a strip's entries that have from `most` down to `least` others after them.
  template <int at_once, class T, class Op>
  T fetch(const Entries& entries, std::uint32_t* own_words, int strip, int most, int least,
          const Op& op) const {
    constexpr std::uint32_t patience = 1 << 6;
    const Index apart = bundles * tile_words;
    Partial<T> total;
    KILN_DETAIL_UNROLL(1)
    for (; most >= least; most -= at_once) {
      std::uint32_t* const in_line = entry<T>(own_words, entries.last - most, strip);
      std::uint32_t* const first =
          most + 1 == entries.count ? entry<T>(own_words, entries.first, strip) : in_line;
      Reading<T> readings[at_once] = {};
      for (std::uint32_t tries = 1;; ++tries) {
        unroll<at_once>([&](int k) {
          if (k <= most - least && !readings[k].is_written())
            readings[k].look(k == 0 ? first : in_line + k * apart);
        });
        bool waits = false;
        unroll<at_once>([&](int k) { waits |= k <= most - least && !readings[k].is_written(); });
        if (!waits) break;
        if (kiln_may_fail() && tries % patience == 0 && waits_in_vain(own_words)) kiln_stop();
      }
      unroll<at_once>([&](int k) {
        if (k <= most - least) total.add(readings[k].value(), op);
      });
    }
    return total.value();
  }

  /// Gives the last item of each strip its entries, combined. The last items fetch them.
  template <int at_once, class T, class Op>
  Partial<T> gather(Seat seat, const Strip& strip, const Entries& entries, T* room, const Op& op) const {
    // Neighbours fetch for neighbouring strips, since each request for a cache line delays the store to it.
    const auto share = static_cast<int>(fetches.value());
    std::uint32_t item = seat.index;
    const auto number = static_cast<int>(strips.take(item));
    const int later = (strip.items - 1 - static_cast<int>(item)) * share;
    const int most = number < strip.lines ? lesser32(later + share, entries.count) - 1 : -1;
    room[number * strip.items + item] = fetch<at_once, T>(entries, strip.words, number, most, later, op);
    kiln_barrier();

    const T own = room[seat.index];
    std::uint32_t busy = entries.count + share - 1;
    fetches.take(busy);
    const int first = strip.items - static_cast<int>(busy);
    const int back = strip.exists() && strip.item > first ? strip.item - first : 0;
    const Partial<T> earlier = scan_items(seat, room + seat.count, own, back, true, op);
    return strip.is_last_item() && busy > 0 ? Partial<T>(earlier.followed_by(own, op)) : Partial<T>();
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
