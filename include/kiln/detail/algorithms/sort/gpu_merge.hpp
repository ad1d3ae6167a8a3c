// The GPU body of a merge sort. A team of items owns one piece of a row. The first launch sorts each piece in
// local memory; each later one merges pairs of sorted runs, with every team producing one piece of the
// output. Short rows are whole pieces, several to a group, and need only the first launch.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/algorithms/sort/relay.hpp"

namespace kiln::detail {

struct MergeTiling {
  Rows rows{};
  /// In each row.
  Divisor pieces;
  /// A team has 2 to this power items.
  int team_bits = 0;
  /// Each run of the input is this many pieces long; 0 if the input is not sorted at all.
  Index run_pieces = 0;
};

struct MergeLaunches {
  Index groups;
  Index items;
  std::size_t local_bytes;
  int passes;
};

[[gnu::visibility("default")]] MergeLaunches plan_merge(const PendingLaunch& launch, MergeTiling& tiling,
                                                        Rows rows, int depth, std::size_t slot_bytes);

inline namespace KILN_DETAIL_MODE {

template <class K, class V, class Less>
struct TileMerge {
  /// Odd, so that items' runs start in different banks.
  static constexpr int depth = sizeof(K) <= 4 ? 17 : sizeof(K) <= 8 ? 9 : sizeof(K) <= 32 ? 5 : 1;
  static constexpr bool has_payload = SortPass<K, V>::has_payload;
  /// Values stay in global memory until the end; a key carries only the place that it started from.
  using Origin = std::uint16_t;

  MergeTiling tiling;
  SortPass<K, V> pass;
  Less less;

  void operator()() const {
    const Seat seat = flat_seat();
    const int team = 1 << tiling.team_bits;
    const int member = static_cast<int>(seat.index) & (team - 1);
    const Piece piece = locate(seat, member);
    const int first_slot = (static_cast<int>(seat.index) - member) * depth;
    auto* const local = static_cast<unsigned char*>(kiln_dynamic_local());
    const std::size_t key_bytes = (seat.count * depth * sizeof(K) + 1) & ~std::size_t{1};
    const Stage stage{static_cast<K*>(static_cast<void*>(local)) + first_slot,
                      static_cast<Origin*>(static_cast<void*>(local + key_bytes)) + first_slot, piece.count};

    Run run;
    if (piece.count > 0) {
      const auto slot = [&](int k) { return lesser(member + k * team, piece.count - 1); };
      unroll<depth>(
          [&](int k) { run.keys.values[k] = pass.keys_in[piece.row_start + piece.source(slot(k))]; });
      unroll<depth>([&](int k) {
        stage.put(member + k * team, run.keys.values[k], static_cast<Origin>(member + k * team));
      });
    }
    kiln_barrier();
    const bool is_first = tiling.run_pieces == 0;
    if (is_first) {
      sort_own(stage, member * depth, run);
      put(stage, member * depth, run);
    }
    // Here and in `locate` every pass meets, since PoCL compiles all that follows a conditional barrier
    // twice.
    kiln_barrier();
    for (int size = is_first ? 2 : team; size <= team; size *= 2) {
      const int begin = (member & ~(size - 1)) * depth;
      const int middle = is_first ? lesser(begin + size / 2 * depth, piece.count) : piece.left_count;
      if (member * depth < piece.count)
        merge(stage, begin, middle, lesser(begin + size * depth, piece.count), member * depth, run);
      kiln_barrier();
      put(stage, member * depth, run);
      kiln_barrier();
    }
    KILN_DETAIL_UNROLL(4)
    for (int slot = member; slot < piece.count; slot += team) {
      const Index to = piece.row_start + piece.start + slot;
      pass.keys_out[to] = stage.keys[slot];
      if constexpr (has_payload) pass.move_value(to, piece.row_start, piece.source(stage.origins[slot]));
    }
  }

 private:
  /// `count` elements of the output from `start`, and the two stretches of the row that they come from.
  struct Piece {
    Index row_start;
    Index start;
    int count;
    int left_count;
    Index left;
    Index right;

    Index source(int slot) const { return slot < left_count ? left + slot : right + (slot - left_count); }
  };

  /// A team's local memory.
  struct Stage {
    K* keys;
    Origin* origins;
    int count;

    void put(int slot, const K& key, Origin origin) const {
      if (slot >= count) return;
      keys[slot] = key;
      if constexpr (has_payload) origins[slot] = origin;
    }
  };

  struct Run {
    Slots<K, depth> keys;
    Origin origins[depth] = {};
  };

  Piece locate(Seat seat, int member) const {
    const Index length = tiling.rows.length;
    const Index size = Index{depth} << tiling.team_bits;
    Index row = (kiln_group_id(0) * seat.count + seat.index) >> tiling.team_bits;
    const Index number = tiling.pieces.take(row);
    const Index start = number * size;
    const int count = row < tiling.rows.count ? static_cast<int>(lesser(size, length - start)) : 0;

    // After the first pass, the team is the whole group.
    const Index left = (number & ~(2 * tiling.run_pieces - 1)) * size;
    const Index right = lesser(left + tiling.run_pieces * size, length);
    const Index right_size = lesser(right - left, length - right);
    const Local<Index, 2> splits(seat);
    if (tiling.run_pieces != 0 && member < 2) {
      const K* const keys = pass.keys_in + row * length;
      const Index taken = start - left + member * count;
      // If a comparison fails, the others go on with this split.
      splits(member) = lesser(taken, right - left);
      splits(member) = split_merge<Index>(keys + left, right - left, keys + right, right_size, taken, less);
    }
    kiln_barrier();
    if (tiling.run_pieces == 0) return {row * length, start, count, count, start, start};
    // The clamps keep an inconsistent order from reading outside the runs.
    const Index right_taken = start - left - splits(0);
    const Index fewest = count - lesser(count, right_size - right_taken);
    const Index left_count = lesser(splits(1) - splits(0) > fewest ? splits(1) - splits(0) : fewest, count);
    return {row * length, start, count, static_cast<int>(left_count), left + splits(0), right + right_taken};
  }

  static void put(const Stage& stage, int first, const Run& run) {
    unroll<depth>([&](int k) { stage.put(first + k, run.keys.values[k], run.origins[k]); });
  }

  /// Odd-even transposition: it swaps only neighbours, so it is stable.
  void sort_own(const Stage& stage, int first, Run& run) const {
    const int count = stage.count - first;
    if (count <= 0) return;
    unroll<depth>([&](int k) {
      run.keys.values[k] = stage.keys[first + lesser(k, count - 1)];
      run.origins[k] = static_cast<Origin>(first + k);
    });
    const auto exchange = [&](int k) {
      const K a = run.keys.values[k];
      const K b = run.keys.values[k + 1];
      const Origin from = run.origins[k];
      const bool swaps = (k + 1 < count) & static_cast<bool>(less(b, a));
      run.keys.values[k] = swaps ? b : a;
      run.keys.values[k + 1] = swaps ? a : b;
      run.origins[k] = swaps ? run.origins[k + 1] : from;
      run.origins[k + 1] = swaps ? from : run.origins[k + 1];
    };
    KILN_DETAIL_UNROLL(1)
    for (int round = 0; round < lesser(count, depth); round += 2) {
      unroll<depth / 2>([&](int pair) { exchange(2 * pair); });
      unroll<depth / 2>([&](int pair) { exchange(2 * pair + 1); });
    }
  }

  /// The `depth` elements from `first` on of the merge of the runs on either side of `middle`.
  void merge(const Stage& stage, int begin, int middle, int end, int first, Run& run) const {
    const int taken = split_merge(stage.keys + begin, middle - begin, stage.keys + middle, end - middle,
                                  first - begin, less);
    int left = begin + taken;
    int right = middle + (first - begin - taken);
    K left_key = stage.keys[lesser(left, end - 1)];
    K right_key = stage.keys[lesser(right, end - 1)];
    unroll<depth>([&](int k) {
      const bool from_right =
          (right < end) & ((left >= middle) | static_cast<bool>(less(right_key, left_key)));
      const int from = from_right ? right : left;
      run.keys.values[k] = from_right ? right_key : left_key;
      if constexpr (has_payload) run.origins[k] = stage.origins[lesser(from, end - 1)];
      const K next = stage.keys[lesser(from + 1, end - 1)];
      left = from_right ? left : from + 1;
      right = from_right ? from + 1 : right;
      left_key = from_right ? left_key : next;
      right_key = from_right ? next : right_key;
    });
  }
};

template <class K, class V, class Less>
void merge_sort_on_gpu(const Submission& submission, Rows rows, const SortPass<K, V>& whole,
                       const Less& less) {
  static_assert(alignof(K) <= 64, "kiln: a sort's keys are aligned to at most 64 bytes");
  using Merge = TileMerge<K, V, Less>;
  Merge merge{{}, whole, less};
  const PendingLaunch launch{submission, descriptor<Merge, gpu_body>, &merge, submission.operation()};
  const MergeLaunches plan =
      plan_merge(launch, merge.tiling, rows, Merge::depth,
                 sizeof(K) + (Merge::has_payload ? sizeof(typename Merge::Origin) : 0));
  const Relay relay(submission, whole, rows.count * rows.length, plan.passes);
  for (int pass = 0; pass < plan.passes; ++pass) {
    merge.tiling.run_pieces = (Index{1} << pass) / 2;
    merge.pass = relay[pass];
    start_groups(launch, plan.groups, plan.items, plan.local_bytes);
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
