// Decoupled look-back: how each tile of a launch learns the total of the tiles before it. See Merrill and
// Garland, "Single-pass Parallel Prefix Scan with Decoupled Look-back" (2016). look_back.hpp is its public
// face.
//
// In the paper a tile walks back until it meets a finished prefix, so timing decides how floats are rounded.
// Here the entries that a tile reads depend only on its number. They form a tree: every tile publishes its
// total, the last of 2^radix_bits neighbours also publishes theirs together, and so on up. A prefix is then a
// few entries from each level, chosen by the digits of the tile's number. Where a group may not wait for
// another, one launch for each level builds the same tree, and a last launch uses it.
//
// Each level is one more wait, so a long launch uses a window instead. The last of the neighbours then
// publishes its prefix, and a tile reads a prefix so old that it is ready, and the totals of the tiles since.
#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include "kiln/group/scan.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/kernel/divisor.hpp"
#include "kiln/runtime/buffer.hpp"
#include "kiln/runtime/scratch.hpp"

namespace kiln::detail {

/// A count below 2^31, whose `TileEntry` is a single word.
struct ShortCount {
  std::uint32_t value;
  friend ShortCount operator+(ShortCount a, ShortCount b) { return {a.value + b.value}; }
};

/// A published total. Each of its words has a bit that says that it is written, so no fence is needed.
template <class T>
struct TileEntry {
  static constexpr std::uint32_t written = 1U << 31;
  /// A word holds three bytes of the value, or all of a `ShortCount`.
  static constexpr bool is_short = std::same_as<T, ShortCount>;
  static constexpr int size = is_short ? 1 : (sizeof(T) + 2) / 3;

  std::uint32_t words[size];

  static void store(std::uint32_t* to, const T& value) {
    if constexpr (is_short) return kiln::atomic_store(*to, written | value.value);
    unsigned char bytes[3 * size + 1] = {};
    to_bytes(bytes, value);
    unroll<size>([&](int k) {
      kiln::atomic_store(to[k], written | bytes[3 * k] | bytes[3 * k + 1] << 8 | bytes[3 * k + 2] << 16);
    });
  }

  void load(std::uint32_t* from) {
    unroll<size>([&](int k) { words[k] = kiln::atomic_load(from[k]); });
  }

  bool is_written() const {
    std::uint32_t all = written;
    unroll<size>([&](int k) { all &= words[k]; });
    return all != 0;
  }

  T value() const {
    if constexpr (is_short) return {words[0] & ~written};
    unsigned char bytes[3 * size + 1];
    unroll<3 * size>([&](int k) { bytes[k] = static_cast<unsigned char>(words[k / 3] >> k % 3 * 8); });
    return from_bytes<T>(bytes);
  }
};

/// The tiles of a launch, a group for each: `outer` by `tiles` by `inner`, looking back along the middle
/// axis.
struct TileGrid {
  Index outer = 1;
  Index tiles = 1;
  Index inner = 1;
  /// A tile has a total for each of its columns, and each column has so many consecutive items.
  Index columns = 1;
  Index column_items = 1;
  /// `TileEntry::size`, and how many entries an item awaits at once.
  Index entry_words = 1;
  Index at_once = 1;
  /// The memory that a tile works on. Entries are kept small beside it.
  Index tile_bytes = 0;
};

/// One launch's part of a look-back. In the default plan, a group's tile is its own number.
struct LookBackPlan {
  static constexpr int last_pass = 64;

  Index groups = 0;
  int tiles = 1;
  Index inner = 1;
  /// A series is the tiles that look back at each other. There are `outer` times `inner` of them.
  Index series = 1;
  Divisor by_inner;
  /// By the tiles of a series that this launch runs.
  Divisor by_tiles;
  SmallDivisor columns;
  SmallDivisor column_items;
  /// The most entries of a level that one item fetches.
  SmallDivisor fetches;
  /// For the entries of all of a tile's columns.
  int tile_words = 0;
  /// For all entries of a series: fewer than 2^31.
  Index series_words = 0;
  int radix_bits = 0;
  int levels = 0;
  /// 0 for a tree. Otherwise a tile reads at least this many entries.
  int window = 0;
  /// The level that this launch builds, and the number of its first entry. The last pass builds none.
  int pass = last_pass;
  int level_start = 0;
  std::uint32_t* words = nullptr;

  // The rest is for devices with forward progress. Entries must start as zero, so `words` has two halves, and
  // each launch uses one and clears the other. Only the device knows which is next, as graphs replay
  // launches.

  /// `control[0]` is the next ticket: the half in its lowest bit, and above that the number of groups that
  /// have started. `control[1 + half]` is set when a group of that half's launch fails.
  std::uint32_t* control = nullptr;
  /// 0 if the host clears `words` instead.
  std::uint32_t half_words = 0;
  std::uint32_t words_to_clear = 0;
};

/// The memory of a look-back, and its launches: one, or without forward progress one more for each level.
class [[gnu::visibility("default")]] LookBackLaunches {
 public:
  LookBackLaunches(const Queue& queue, const TileGrid& grid);

  /// Plans the next launch, if there is one. The caller queues its `groups` before it asks again.
  bool next(LookBackPlan& plan);

 private:
  void provide_cleared_words(const Queue& queue, Index words, Index tile_bytes);

  ScratchLease scratch_;
  Buffer memory_;
  LookBackPlan plan_;
  int passes_left_ = 1;
};

/// An item's handle on the entries. Every item of the group makes the same calls.
template <class T>
class TileStates {
 public:
  /// Finds the group's tile.
  TileStates(const Item<1>& item, const LookBackPlan& plan)
      : plan_(plan), words_(plan.words), local_(static_cast<std::uint32_t>(item.local(0))) {
    const std::uint32_t ticket = take_ticket(item);
    Index number = plan.control != nullptr ? ticket / 2 : item.group(0);
    inner = plan.inner > 1 ? plan.by_inner.take(number) : 0;
    const auto nth =
        static_cast<int>(plan.series > plan.inner ? plan.by_tiles.take(number) : std::exchange(number, 0));
    outer = number;
    // An entry of level `pass` is published by the last tile under it.
    tile = ((nth + 1) << (is_last_pass() ? 0 : plan.radix_bits * plan.pass)) - 1;
    words_ += ticket % 2 * plan.half_words + (outer * plan.inner + inner) * plan.series_words;
    if (plan.control != nullptr) {
      kiln_flag_failure(failure_word());
      clear_other_half(ticket);
    } else if (!is_last_pass() && holds_total()) {
      // Should this tile fail, later launches must not find what an earlier look-back left here.
      kiln::atomic_store(*entry(plan.level_start + nth, column()), 0);
    }
  }

  Index outer, inner;
  int tile;

  /// The caller's column, and its place among that column's items.
  int column() const {
    std::uint32_t quotient = local_;
    plan_.column_items.take(quotient);
    return static_cast<int>(quotient);
  }
  int column_item() const { return static_cast<int>(local_ - column() * plan_.column_items.value()); }

  bool is_last_pass() const { return plan_.pass == LookBackPlan::last_pass; }
  bool is_first_run() const { return plan_.pass == 0 || plan_.control != nullptr || is_last_tile(); }
  bool is_last_tile() const { return tile + 1 >= plan_.tiles; }
  /// Whether later tiles wait for this one to look back, and not just to publish.
  bool is_awaited() const { return ((tile + 1) & ((1 << plan_.radix_bits) - 1)) == 0; }
  /// The last item of each column gives its total, and gets its prefix.
  bool holds_total() const { return column_item() + 1 == static_cast<int>(plan_.column_items.value()); }

  void publish(const T& total) const {
    if (!is_last_tile() && holds_total()) TileEntry<T>::store(entry(tile, column()), total);
  }

  /// After `publish`, the total of earlier tiles, where each item is a column. It passes no barrier.
  template <int at_once, class Op>
  Partial<T> look_back_alone(const T& total, const Op& op) const {
    return climb(total, op,
                 [&](const Range& range) { return fetch<at_once>(range, column(), range.count - 1, 0, op); });
  }

  /// The same, where the items of a column share the fetching, and only the first `columns` are in use.
  /// `room` is local memory for a value from each item and each subgroup.
  template <int at_once, class Op>
  Partial<T> look_back(const Item<1>& item, const T& total, int columns, T* room, const Op& op) const {
    const auto items = static_cast<int>(plan_.column_items.value());
    const auto share = static_cast<int>(plan_.fetches.value());
    return climb(total, op, [&](const Range& range) {
      // Neighbouring items fetch for neighbouring columns, which share a cache line. The fewer requests a
      // line gets, the sooner the store to it arrives. Only the last items of a column may have any to fetch.
      std::uint32_t helper = local_;
      const auto helped = static_cast<int>(plan_.columns.take(helper));
      const int nearest = (items - 1 - static_cast<int>(helper)) * share;
      const int farthest = helped < columns ? lesser32(nearest + share, range.count) - 1 : -1;
      room[helped * items + helper] = fetch<at_once>(range, helped, farthest, nearest, op).value();
      item.barrier();

      const T own = room[local_];
      std::uint32_t busy = range.count + share - 1;
      plan_.fetches.take(busy);
      const int idle = items - static_cast<int>(busy);
      const int back = column() < columns && column_item() > idle ? column_item() - idle : 0;
      const Partial<T> earlier = detail::scan_segments(item, room + group_items(), own, back, true, op);
      return column() < columns && holds_total() && busy > 0 ? Partial<T>(earlier.followed_by(own, op))
                                                             : Partial<T>();
    });
  }

 private:
  /// The entry `first`, and after it the others, which are consecutive and end with `last`.
  struct Range {
    int first;
    int last;
    int count;
  };

  /// Tiles go to groups in the order in which these start, so a tile waits only for groups that are running.
  std::uint32_t take_ticket(const Item<1>& item) {
    const Local<std::uint32_t> ticket(item);
    const bool has_tickets = plan_.control != nullptr;
    if (has_tickets && local_ == 0) {
      const std::uint32_t taken = ticket() = kiln::atomic_add(plan_.control[0], 2);
      if (taken / 2 + 1 == plan_.groups) kiln::atomic_store(plan_.control[0], ~taken & 1);
    }
    // PoCL, which has no subgroups, takes several times as long to compile what follows a conditional
    // barrier. The width is a constant, so a device with subgroups passes the barrier only when it needs to.
    if (has_tickets || item.subgroup().width() == 1) item.barrier();
    return has_tickets ? ticket() : 0;
  }

  void clear_other_half(std::uint32_t ticket) const {
    const std::uint32_t group = ticket / 2, half = ticket % 2;
    if (group == 0 && local_ == 0) plan_.control[2 - half] = 0;
    const std::uint32_t first = group * plan_.words_to_clear;
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t k = first + local_; k < first + plan_.words_to_clear && k < plan_.half_words;
         k += group_items()) {
      plan_.words[(1 - half) * plan_.half_words + k] = 0;
    }
  }

  /// From the plan, it need not be kept in a register.
  std::uint32_t group_items() const { return plan_.columns.value() * plan_.column_items.value(); }

  std::uint32_t* failure_word() const {
    return plan_.control + (plan_.half_words != 0 && words_ >= plan_.words + plan_.half_words ? 2 : 1);
  }

  /// A tile that has failed may never publish. The queue's status cannot tell, since it may hold the failure
  /// of an earlier kernel. Without forward progress, earlier launches have published all that they will.
  bool waits_in_vain() const { return plan_.control == nullptr || kiln::atomic_load(*failure_word()) != 0; }

  std::uint32_t* entry(int number, int of_column) const {
    return words_ + (number * plan_.tile_words + of_column * TileEntry<T>::size);
  }

  /// The prefixes of a window are numbered after the totals.
  Range window() const {
    const int blocks = (tile + 1 - lesser32(plan_.window, tile + 1)) >> plan_.radix_bits;
    if (blocks == 0) return {0, tile - 1, tile};
    return {plan_.tiles + blocks - 1, tile - 1, tile - (blocks << plan_.radix_bits) + 1};
  }

  /// Goes up the tree. At each level `gather(range)` combines the earlier entries that share a parent with
  /// this tile's, and the last child publishes the parent.
  template <class Op, class Gather>
  Partial<T> climb(T total, const Op& op, const Gather& gather) const {
    const int last_digit = (1 << plan_.radix_bits) - 1;
    Partial<T> before;
    bool completes = !is_last_tile();
    int start = 0, node = tile;
    KILN_DETAIL_UNROLL(1)
    for (int level = 0; level < lesser32(plan_.pass, plan_.levels) && node != 0; ++level) {
      const int digit = node & last_digit;
      const Partial<T> earlier =
          gather(plan_.window != 0 ? window() : Range{start + node - digit, start + node - 1, digit});
      completes &= digit == last_digit;
      node >>= plan_.radix_bits;
      start += plan_.tiles >> (plan_.radix_bits * level);
      if (!earlier.present()) continue;
      before = Partial<T>(before.present() ? combine(op, earlier.value(), before.value()) : earlier.value());
      // A total must be published before anything higher is awaited, or tiles would wait in a long line.
      if (completes) {
        total = combine(op, earlier.value(), total);
        TileEntry<T>::store(entry(start + node, column()), total);
      }
    }
    return before;
  }

  /// Awaits and combines a column's entries, from `farthest` places before the range's last to `nearest`.
  template <int at_once, class Op>
  Partial<T> fetch(const Range& range, int of_column, int farthest, int nearest, const Op& op) const {
    constexpr std::uint32_t tries_between_doubts = 64;
    Partial<T> total;
    KILN_DETAIL_UNROLL(1)
    for (; farthest >= nearest; farthest -= at_once) {
      const int next = range.last - farthest;
      const int first = farthest + 1 == range.count ? range.first : next;
      // Entries that are not wanted count as written.
      TileEntry<T> entries[at_once];
      unroll<at_once>([&](int k) {
        for (std::uint32_t& word : entries[k].words)
          word = k <= farthest - nearest ? 0 : TileEntry<T>::written;
      });
      for (std::uint32_t tries = 1;; ++tries) {
        unroll<at_once>([&](int k) {
          if (!entries[k].is_written()) entries[k].load(entry(k == 0 ? first : next + k, of_column));
        });
        bool waits = false;
        unroll<at_once>([&](int k) { waits |= !entries[k].is_written(); });
        if (!waits) break;
        if (kiln_may_fail() && tries % tries_between_doubts == 0 && waits_in_vain()) kiln_stop();
      }
      unroll<at_once>([&](int k) {
        if (k <= farthest - nearest) total.add(entries[k].value(), op);
      });
    }
    return total;
  }

  const LookBackPlan& plan_;
  /// The entries of this group's series, in this launch's half.
  std::uint32_t* words_;
  std::uint32_t local_;
};

}  // namespace kiln::detail
