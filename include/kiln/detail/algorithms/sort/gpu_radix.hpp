// The GPU body of a radix sort of one long row, a byte at a time from the lowest. It needs subgroups of 32
// lanes or more. Keys keep their bits: each pass derives its digit from them anew.
//
// A tile counts its digits and tells the later tiles at once. Then it reads its keys again, from the cache,
// ranks them by ballots, orders them in local memory, and writes each digit's run where the earlier tiles
// end. Where groups may wait for each other it learns that by looking back, after one count of all digits.
// Elsewhere each pass counts the digits of each tile, and scans the counts, first.
#pragma once

#include <bit>
#include <cstdint>

#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/scan.hpp"
#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/algorithms/select/gpu.hpp"
#include "kiln/detail/algorithms/sort/relay.hpp"

namespace kiln::detail {

inline constexpr int radix = 256;

struct RadixLaunches {
  /// 0 if the device cannot run the kernel.
  Index items = 0;
  /// Keys for each item.
  int depth = 0;
  Index tiles = 0;
  std::size_t local_bytes = 0;
  bool looks_back = false;
};

[[gnu::visibility("default")]] RadixLaunches plan_radix(const PendingLaunch& launch, Index size, int batch,
                                                        std::size_t slot_bytes);

/// What the tiles of a pass tell each other: a word for each tile and digit, which is 0 until it is written.
struct LookBack {
  static constexpr std::uint32_t own_count = 1U << 30;
  static constexpr std::uint32_t running_count = 1U << 31;
  static constexpr std::uint32_t count_bits = own_count - 1;

  /// Null where tiles do not look back.
  std::uint32_t* words = nullptr;
  /// The next pass's, which this one clears.
  std::uint32_t* next_words = nullptr;
  std::uint32_t* tickets = nullptr;
  /// How many keys of the row have each digit.
  const std::uint32_t* totals = nullptr;

  void publish(Index tile, int digit, std::uint32_t word) const {
    kiln::atomic_store(words[tile * radix + digit], word);
  }

  /// Where the tile's keys with this digit go. The first tile's word includes the keys with lower digits.
  std::uint32_t start_of(Index tile, int digit) const {
    // Several words are fetched at once, since a walk waits a whole trip to memory for each fetch.
    constexpr int window = 8;
    std::uint32_t start = 0;
    for (int next = static_cast<int>(tile) - 1;;) {
      std::uint32_t earlier[window];
      unroll<window>([&](int k) {
        earlier[k] = kiln::atomic_load(words[Index{next > k ? next - k : 0} * radix + digit]);
      });
      for (const std::uint32_t word : earlier) {
        start += word & count_bits;
        if ((word & running_count) != 0) return start;
        if (word == 0) break;
        --next;
      }
    }
  }
};

inline namespace KILN_DETAIL_MODE {

/// Counts each digit of every key, and clears the first pass's `LookBack` words.
template <class K>
struct DigitCount {
  static constexpr int depth = 8;
  static constexpr int bins = radix * sizeof(K);

  const K* keys;
  Index size;
  Index groups;
  SortOrder order;
  std::uint32_t* totals;
  std::uint32_t* words;
  Index word_count;

  void operator()() const {
    const Seat seat = flat_seat();
    const Index items = groups * seat.count;
    const Local<std::uint32_t, bins> counts(seat);
    for (std::uint32_t bin = seat.index; bin < bins; bin += seat.count) counts(bin) = 0;
    for (Index k = kiln_group_id(0) * seat.count + seat.index; k < word_count; k += items) words[k] = 0;
    kiln_barrier();
    for (Index first = kiln_group_id(0) * seat.count * depth + seat.index; first < size;
         first += items * depth) {
      Word<sizeof(K)> bits[depth];
      unroll<depth>([&](Index k) { bits[k] = bits_of(keys[lesser(first + k * seat.count, size - 1)]); });
      unroll<depth>([&](Index k) {
        if (first + k * seat.count >= size) return;
        const auto key = radix_key<K>(bits[k], order);
        unroll<sizeof(K)>([&](int place) {
          kiln::atomic_add(counts(place * radix + (key >> (8 * place) & (radix - 1))), 1, Order::relaxed,
                           Scope::group);
        });
      });
    }
    kiln_barrier();
    for (std::uint32_t bin = seat.index; bin < bins; bin += seat.count) {
      if (counts(bin) != 0) kiln::atomic_add(totals[bin], counts(bin));
    }
  }
};

template <class K, class V>
struct RadixPass {
  static constexpr bool has_payload = SortPass<K, V>::has_payload;
  /// Keys that an item loads at once.
  static constexpr int batch = sizeof(K) <= 4 && !has_payload ? 16 : 8;
  using Bits = Word<sizeof(K)>;
  /// A place in a tile.
  using Slot = std::uint16_t;

  SortPass<K, V> pass;
  Index size;
  SortOrder order;
  /// Keys for each item: a multiple of `batch`.
  int depth = batch;
  int shift = 0;
  LookBack look_back{};
  /// Without look-back: by digit and then tile, the counts to write, or else the scanned counts to read.
  Index tiles = 0;
  Slot* counts_out = nullptr;
  const Index* starts = nullptr;

  void operator()() const {
    const Seat seat = flat_seat();
    const Subgroup subgroup(seat);
    kiln_request(register_budget(64));
    const int items = static_cast<int>(seat.count);
    // For each digit, how far its keys move between local and global memory.
    auto* const moves = static_cast<Index*>(kiln_dynamic_local());
    auto* const counts = static_cast<std::uint32_t*>(static_cast<void*>(moves + radix));
    auto* const staged = static_cast<Bits*>(static_cast<void*>(counts + subgroup.count() * radix));
    auto* const origins = static_cast<Slot*>(static_cast<void*>(staged + items * depth));
    std::uint32_t* const own_counts = counts + subgroup.index() * radix;

    const Local<std::uint32_t> ticket(seat);
    if (look_back.words != nullptr && seat.index == 0) ticket() = kiln::atomic_add(*look_back.tickets, 1);
    for (int digit = subgroup.lane(); digit < radix; digit += subgroup.width()) own_counts[digit] = 0;
    kiln_barrier();
    const Index tile = look_back.words != nullptr ? ticket() : kiln_group_id(0);
    const Index base = tile * items * depth;
    const int count = static_cast<int>(lesser(size - base, items * depth));

    for_each_key(subgroup, base, count, [&](Bits key, int /*origin*/) {
      kiln::atomic_add(own_counts[digit_of(key)], 1, Order::relaxed, Scope::group);
    });
    kiln_barrier();
    const Bin bin = place_bins(seat, counts, tile);
    if (counts_out != nullptr) return;
    kiln_barrier();
    for_each_key(subgroup, base, count, [&](Bits key, [[maybe_unused]] int origin) {
      const std::uint32_t slot = subgroup.width() == 32
                                     ? rank<std::uint32_t>(subgroup, own_counts, digit_of(key))
                                     : rank<std::uint64_t>(subgroup, own_counts, digit_of(key));
      staged[slot] = key;
      if constexpr (has_payload) origins[slot] = static_cast<Slot>(origin);
    });
    if (seat.index < radix)
      moves[seat.index] = start_of(bin, tile, static_cast<int>(seat.index)) - bin.local_start;
    kiln_barrier();

    KILN_DETAIL_UNROLL(4)
    for (int slot = static_cast<int>(seat.index); slot < count; slot += items) {
      const Bits key = staged[slot];
      const Index to = moves[digit_of(key)] + slot;
      pass.keys_out[to] = from_bits<K>(key);
      if constexpr (has_payload) pass.move_value(to, 0, base + origins[slot]);
    }
  }

 private:
  /// One digit's keys in a tile.
  struct Bin {
    std::uint32_t count;
    std::uint32_t local_start;
    /// In the first tile that looks back: how many keys of the row have lower digits.
    std::uint32_t lower;
  };

  std::uint32_t digit_of(Bits bits) const {
    return static_cast<std::uint32_t>(radix_key<K>(bits, order) >> shift) & (radix - 1);
  }

  /// Calls `f(key, place)` for the item's keys, in order. The last tile is filled up with keys that sort
  /// last.
  template <class F>
  void for_each_key(const Subgroup& subgroup, Index base, int count, const F& f) const {
    constexpr Bits ones = std::numeric_limits<Bits>::max();
    const int width = subgroup.width();
    int first = subgroup.index() * width * depth;
    KILN_DETAIL_UNROLL(1)
    for (int done = 0; done < depth; done += batch, first += width * batch) {
      const auto place = [&](int k) { return first + subgroup.lane() + k * width; };
      const K* const in = pass.keys_in + base + place(0);
      Bits keys[batch];
      if (count == subgroup.count() * width * depth) {
        unroll<batch>([&](int k) { keys[k] = bits_of(in[k * width]); });
      } else {
        const Bits filler = Floating<K> ? ones : radix_key<K>(ones, order);
        unroll<batch>([&](int k) { keys[k] = place(k) < count ? bits_of(in[k * width]) : filler; });
      }
      unroll<batch>([&](int k) { f(keys[k], place(k)); });
    }
  }

  /// The lanes whose lowest four bits of `bits` equal the caller's. Each lane works out which lanes hold its
  /// own number, with one operation a bit, and then looks up the answer for the value that it holds.
  template <class Lanes>
  static Lanes match_nibble(const Subgroup& subgroup, std::uint32_t bits) {
    Lanes holders = ~Lanes{0};
    unroll<4>([&](int bit) {
      const Lanes wanted = Lanes{0} - (subgroup.lane() >> bit & 1);
      holders &= static_cast<Lanes>(subgroup.ballot((bits & 1U << bit) == 0)) ^ wanted;
    });
    Lanes peers = kiln_subgroup_shuffle(static_cast<std::uint32_t>(holders), bits);
    if constexpr (sizeof(Lanes) == 8) peers |= Lanes{kiln_subgroup_shuffle(holders >> 32, bits)} << 32;
    return peers;
  }

  /// The caller's slot in the ordered tile. `next` has the subgroup's next free one for each digit.
  template <class Lanes>
  static std::uint32_t rank(const Subgroup& subgroup, std::uint32_t* next, std::uint32_t digit) {
    const Lanes low = match_nibble<Lanes>(subgroup, digit);
    const Lanes peers = low & match_nibble<Lanes>(subgroup, digit >> 4);
    const auto below = static_cast<Lanes>(lanes_below(subgroup));
    const std::uint32_t slot = next[digit] + std::popcount<Lanes>(peers & below);
    subgroup.barrier();
    if ((peers & ~below << 1) == 0) next[digit] = slot + 1;
    subgroup.barrier();
    return slot;
  }

  /// Turns each subgroup's counts into its starts in the ordered tile, and tells other tiles the counts.
  Bin place_bins(Seat seat, std::uint32_t* counts, Index tile) const {
    const int digit = static_cast<int>(seat.index);
    const int subgroups = digit < radix ? Subgroup(seat).count() : 0;
    const bool looks_back = look_back.words != nullptr && digit < radix;
    std::uint32_t count = 0;
    for (int other = 0; other < subgroups; ++other) count += counts[other * radix + digit];
    if (looks_back && tile > 0) look_back.publish(tile, digit, LookBack::own_count | count);
    if (counts_out != nullptr && digit < radix) counts_out[digit * tiles + tile] = static_cast<Slot>(count);

    const std::uint64_t total = looks_back && tile == 0 ? look_back.totals[digit] : 0;
    const Local<std::uint64_t, max_group_items / wide_subgroup> room(seat);
    const std::uint64_t starts_both =
        scan_items(seat, room.data(), total << 32 | count, digit < radix ? digit : 0, true, plus).value();
    const Bin bin{count, static_cast<std::uint32_t>(starts_both),
                  static_cast<std::uint32_t>(starts_both >> 32)};
    std::uint32_t start = bin.local_start;
    for (int other = 0; other < subgroups; ++other) {
      start += std::exchange(counts[other * radix + digit], start);
    }
    return bin;
  }

  Index start_of(const Bin& bin, Index tile, int digit) const {
    if (look_back.words == nullptr) return starts[digit * tiles + tile];
    const std::uint32_t start = tile == 0 ? bin.lower : look_back.start_of(tile, digit);
    look_back.publish(tile, digit, LookBack::running_count | (start + bin.count));
    if (look_back.next_words != nullptr) look_back.next_words[tile * radix + digit] = 0;
    return start;
  }
};

template <class K, class V>
void sweep_looking_back(const PendingLaunch& launch, RadixPass<K, V>& sweep, const RadixLaunches& plan,
                        const Relay<K, V>& relay) {
  constexpr int passes = sizeof(K);
  const Queue& queue = launch.submission.queue();
  const auto totals = kiln::zeros<std::uint32_t>(queue, passes * (radix + 1));
  const Index word_count = plan.tiles * radix;
  const Array<std::uint32_t> words(word_count * lesser(passes, 2), queue.device());

  DigitCount<K> count{relay[0].keys_in, sweep.size, 0, sweep.order, totals.data(), words.data(), word_count};
  const PendingLaunch counting{launch.submission, descriptor<DigitCount<K>, gpu_body>, &count, launch.label};
  const Index items = lesser(counting.info().max_group_items, 512);
  count.groups =
      lesser(divide_up(sweep.size, items * count.depth), 4 * queue.device().limits().compute_units);
  start_groups(counting, count.groups, items, 0);

  for (int pass = 0; pass < passes; ++pass) {
    sweep.pass = relay[pass];
    sweep.shift = 8 * pass;
    sweep.look_back = {words.data() + pass % 2 * word_count,
                       pass + 1 < passes ? words.data() + (pass + 1) % 2 * word_count : nullptr,
                       totals.data() + passes * radix + pass, totals.data() + pass * radix};
    start_groups(launch, plan.tiles, plan.items, plan.local_bytes);
  }
}

template <class K, class V>
void sweep_counting_first(const PendingLaunch& launch, RadixPass<K, V>& sweep, const RadixLaunches& plan,
                          const Relay<K, V>& relay) {
  const Submission& submission = launch.submission;
  const Array<std::uint16_t> counts(plan.tiles * radix, submission.queue().device());
  const Array<Index> starts(counts.size(), counts.device());
  sweep.tiles = plan.tiles;
  sweep.starts = starts.data();
  Submission reading(submission.operation(), &submission.queue());
  const Flat flat(reading, counts);
  using Terms = ScanTerms<Index, Index, FlatReader<Array<std::uint16_t>>, Plus>;
  for (int pass = 0; pass < static_cast<int>(sizeof(K)); ++pass) {
    sweep.pass = relay[pass];
    sweep.shift = 8 * pass;
    sweep.counts_out = counts.data();
    start_groups(launch, plan.tiles, plan.items, plan.local_bytes);
    detail::scan_on_gpu(submission, {.length = counts.size()},
                        Terms{flat.reader(), starts.data(), Partial<Index>(0), true, {}});
    sweep.counts_out = nullptr;
    start_groups(launch, plan.tiles, plan.items, plan.local_bytes);
  }
}

/// Returns false, having done nothing, if the device is not fit for it.
template <class K, class V>
bool radix_sort_on_gpu(const Submission& submission, Index size, const SortPass<K, V>& whole,
                       SortOrder order) {
  using Sweep = RadixPass<K, V>;
  if (submission.queue().device().capabilities().subgroup_width < wide_subgroup) return false;
  Sweep sweep{whole, size, order};
  const PendingLaunch launch{submission, descriptor<Sweep, gpu_body>, &sweep, submission.operation()};
  const RadixLaunches plan = plan_radix(launch, size, Sweep::batch,
                                        sizeof(K) + (Sweep::has_payload ? sizeof(typename Sweep::Slot) : 0));
  if (plan.items == 0) return false;
  sweep.depth = plan.depth;
  const Relay relay(submission, whole, size, sizeof(K));
  if (plan.looks_back) {
    detail::sweep_looking_back(launch, sweep, plan, relay);
  } else {
    detail::sweep_counting_first(launch, sweep, plan, relay);
  }
  return true;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
