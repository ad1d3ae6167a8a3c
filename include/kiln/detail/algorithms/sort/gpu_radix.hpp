// The GPU body of a radix sort of one long row, after Adinets and Merrill, "Onesweep: A Faster Least
// Significant Digit Radix Sort for GPUs" (2022). One launch finds where each value of each digit starts in
// the output. Then each pass orders the row by one digit, from the lowest, and its tiles look back for their
// places. Keys keep their bits: each pass derives its digit from them anew.
//
// Wide integers often hold small values. So two passes in a row are skipped if all keys agree in both of
// their digits, which leaves the keys in the buffer where the next pass expects them.
#pragma once

#include <concepts>
#include <limits>

#include "kiln/detail/algorithms/sort/plan.hpp"
#include "kiln/detail/algorithms/tuning.hpp"
#include "kiln/group/load_store.hpp"
#include "kiln/group/look_back.hpp"
#include "kiln/group/rank.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class K>
inline constexpr bool skips_passes = std::integral<K> && sizeof(K) >= 4;

template <class K>
struct RadixHistogram {
  static constexpr int depth = tuning::radix_histogram_depth;
  static constexpr int digits = RadixTiling::digits;
  static constexpr int bins = digits * sizeof(K);

  const Word<sizeof(K)>* keys;
  Index size;
  SortOrder order;
  Index groups = 0;
  /// For each pass and digit, the low and high halves of an `Index`, as some devices lack 64-bit atomics.
  std::uint32_t* starts = nullptr;
  /// For each pair of passes, set if the keys differ in its digits.
  std::uint32_t* differ = nullptr;

  void operator()() const {
    const Item<1> item = current_item(groups);
    const Team team(item);
    const Local<std::uint32_t, bins> counts(item);
    for (int bin = team.index(); bin < bins; bin += team.size()) counts(bin) = 0;
    item.barrier();
    std::uint32_t counted = 0;
    for (Index first = item.group_origin(0) * depth; first < size; first += item.size() * depth) {
      const auto bits = load_striped<depth>(team, View(keys, Shape(size)), first);
      const int count = count_in_tile(size, first, depth * team.size());
      counted += count;
      unroll<depth>([&](int k) {
        if (team.index() + k * team.size() >= count) return;
        const auto key = radix_key<K>(bits[k], order);
        unroll<sizeof(K)>([&](int pass) {
          atomic_add(counts(pass * digits + (key >> 8 * pass) % digits), 1, Order::relaxed, Scope::group);
        });
      });
    }
    item.barrier();
    if constexpr (skips_passes<K>) {
      if (const int pass = team.index(); pass < int{sizeof(K)}) {
        const auto first_digit = static_cast<int>((radix_key<K>(keys[0], order) >> 8 * pass) % digits);
        if (counts(pass * digits + first_digit) != counted) atomic_store(differ[pass / 2], 1);
      }
      item.barrier();
    }
    // The sum of the groups' scans is the scan of their sums, so no further launch is needed.
    for (int bin = team.index(), pass = 0; pass < int{sizeof(K)}; ++pass, bin += digits) {
      const std::uint32_t lower = group_exclusive_scan(item, team.index() < digits ? counts(bin) : 0, 0U);
      if (team.index() < digits) counts(bin) = lower;
    }
    item.barrier();
    for (int bin = team.index(); bin < bins; bin += team.size()) {
      if (atomic_add(starts[2 * bin], counts(bin)) > ~counts(bin)) atomic_add(starts[2 * bin + 1], 1);
    }
  }
};

/// One pass over a portion of the row. A tile counts its digits and publishes the counts at once. Then it
/// reads its keys again, from the cache, orders them in local memory, and writes each digit's keys together.
template <class K, class V>
struct RadixPass {
  static constexpr int digits = RadixTiling::digits;
  static constexpr int batch = tuning::radix_sort_batch(sizeof(K), SortPass<K, V>::has_payload);
  using Bits = Word<sizeof(K)>;
  using Counts = LookBack<ShortCount, Totals::per_item>;

  SortPass<K, V> pass;
  SortOrder order;
  /// Keys for each item: a multiple of `batch`.
  int depth = batch;
  int shift = 0;
  Index begin = 0;
  Index end = 0;
  /// Where the portion's keys with each digit go. The last tile leaves the next portion's after them.
  Index* starts = nullptr;
  /// What the histogram found for this pass; null if the pass must run.
  const std::uint32_t* differ = nullptr;
  LookBackPlan plan{};

  void operator()() const {
    limit_registers<tuning::radix_sort_registers>();
    const Item<1> item = current_item();
    const auto digit = static_cast<int>(item.local(0));
    // For each digit, how far its keys move between local and global memory.
    auto* const moves = dynamic_local<Index>(item);
    auto* const counters = reinterpret_cast<std::uint32_t*>(moves + digits);
    auto* const sorted = reinterpret_cast<Bits*>(counters + item.subgroup().count() * digits);
    auto* const origins = reinterpret_cast<KeyOrigin*>(sorted + digits * depth);

    const Index start = starts[digit];
    const bool is_skipped = skips_passes<K> && differ != nullptr && *differ == 0;
    const RadixRank<RadixTiling::bits> ranks(item, counters);
    Counts look_back(item, plan, nullptr);
    if (is_skipped) return;
    moves[digit] = start;
    const Index first = begin + look_back.tile() * digits * depth;
    const int count = count_in_tile(end, first, digits * depth);
    const View<const Bits> keys(reinterpret_cast<const Bits*>(pass.keys_in) + first, count);

    for_each_key(item.subgroup(), keys, [&](Bits key, int /*origin*/) { ranks.count(digit_of(key)); });
    int first_rank = 0;
    ShortCount own{};
    ranks.scan([&](int /*digit*/, int rank, int keys_with_digit) {
      first_rank = rank;
      own.value = keys_with_digit;
    });
    const auto before = look_back.exclusive_prefix(own, {}, plus, [&] {
      for_each_key(item.subgroup(), keys, [&](Bits key, [[maybe_unused]] int origin) {
        const int rank = ranks.rank(digit_of(key));
        sorted[rank] = key;
        if constexpr (SortPass<K, V>::has_payload) origins[rank] = static_cast<KeyOrigin>(origin);
      });
    });
    if (!before) return;
    if (look_back.is_last_tile())
      starts[digits * sizeof(K) + digit] = moves[digit] + before->value + own.value;
    moves[digit] += Index{before->value} - first_rank;
    item.barrier();

    KILN_DETAIL_UNROLL(4)
    for (int rank = digit; rank < count; rank += digits) {
      const Bits key = sorted[rank];
      const Index to = moves[digit_of(key)] + rank;
      pass.keys_out[to] = from_bits<K>(key);
      if constexpr (SortPass<K, V>::has_payload) pass.move_value(to, 0, first + origins[rank]);
    }
  }

 private:
  std::uint32_t digit_of(Bits bits) const {
    return static_cast<std::uint32_t>(radix_key<K>(bits, order) >> shift) % digits;
  }

  /// Calls `f(key, origin)` for the item's keys, in order. The last tile is filled up with keys that sort
  /// last.
  template <class F>
  void for_each_key(const Subgroup& subgroup, const View<const Bits>& keys, const F& f) const {
    constexpr Bits ones = std::numeric_limits<Bits>::max();
    const Bits filler = Floating<K> ? ones : radix_key<K>(ones, order);
    const int width = subgroup.width();
    KILN_DETAIL_UNROLL(1)
    for (int done = 0, first = subgroup.index() * width * depth; done < depth;
         done += batch, first += width * batch) {
      const auto own = load_striped<batch>(subgroup, keys, first, filler);
      unroll<batch>([&](int k) { f(own[k], first + subgroup.lane() + k * width); });
    }
  }
};

/// Returns false, having done nothing, if the device is not fit for it.
template <class K, class V>
bool radix_sort_on_gpu(const Submission& submission, Index size, const SortPass<K, V>& whole,
                       SortOrder order) {
  constexpr int passes = sizeof(K), digits = RadixTiling::digits;
  const Queue& queue = submission.queue();
  RadixHistogram<K> histogram{reinterpret_cast<const Word<sizeof(K)>*>(whole.keys_in), size, order};
  RadixPass<K, V> sweep{whole, order};
  const PendingLaunch counting = pending_on_gpu(submission, histogram);
  const PendingLaunch sweeping = pending_on_gpu<digits>(submission, sweep);
  const Index slot_bytes = sizeof(K) + (whole.has_payload ? sizeof(KeyOrigin) : 0);
  const RadixTiling tiling = plan_radix(counting, sweeping, size, sweep.batch, slot_bytes);
  if (tiling.depth == 0) return false;

  // The counts of a portion must fit in a `ShortCount`.
  const Index tile_keys = digits * tiling.depth, portion = INT32_MAX / tile_keys * tile_keys;
  constexpr Index bins = passes * digits, none = 0;
  // The flags of `differ` come first, in as much room as the starts of one portion.
  const Buffer memory =
      Buffer::allocate(queue.device(), (divide_up(size, portion) + 2) * bins * sizeof(Index));
  fill_bytes(queue, memory, 0, &none, sizeof(none), 2 * bins);
  Index* const starts = static_cast<Index*>(memory.data()) + bins;
  histogram.groups = tiling.histogram_groups;
  histogram.differ = static_cast<std::uint32_t*>(memory.data());
  histogram.starts = reinterpret_cast<std::uint32_t*>(starts);
  start_groups(counting, tiling.histogram_groups, tiling.histogram_items, 0);

  const DoubleBuffer buffers(queue, whole, size, passes);
  for (int pass = 0; pass < passes; ++pass) {
    Index* own_starts = starts + pass * digits;
    for (Index begin = 0; begin < size; begin += portion, own_starts += bins) {
      sweep = {buffers[pass], order,
               tiling.depth,  8 * pass,
               begin,         lesser(begin + portion, size),
               own_starts,    pass < 2 ? nullptr : histogram.differ + pass / 2};
      // Beside its spare copy, a sort can afford more memory for its look-back than a scan can.
      const Index tile_bytes = 8 * tile_keys * slot_bytes;
      LookBackLaunches launches(
          queue, RadixPass<K, V>::Counts::grid(divide_up(sweep.end - begin, tile_keys), digits, tile_bytes));
      while (launches.next(sweep.plan)) start_groups(sweeping, sweep.plan.groups, digits, tiling.local_bytes);
    }
  }
  return true;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
