// The GPU body of a merge sort. The first launch sorts each tile in local memory, which is all that a short
// row needs. Each later pass merges pairs of sorted runs: one launch finds which keys make up each tile of
// the output, and in the next a group merges those.
#pragma once

#include "kiln/detail/algorithms/sort/plan.hpp"
#include "kiln/detail/algorithms/tuning.hpp"
#include "kiln/group/load_store.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// The two runs that merge into a tile, as positions in its row.
struct RunPair {
  RunPair(Index length, Index run_tiles, Index tile, Index tile_keys)
      : left((tile & ~(2 * run_tiles - 1)) * tile_keys),
        right(lesser(left + run_tiles * tile_keys, length)),
        end(lesser(2 * right - left, length)) {}

  Index left, right, end;
};

/// Finds how many of the keys before each tile come from its left run. The search takes as long as the merge
/// of a tile, since each step waits for memory, so the groups that merge would be idle half the time if they
/// did it.
template <class K, class Less>
struct MergeSplits {
  MergeTiling tiling;
  Less less;
  const K* keys = nullptr;
  Index run_tiles = 0, tile_keys = 0;
  Index* splits = nullptr;

  void operator()() const {
    const Index number = current_item().global(0);
    if (number >= tiling.groups) return;
    Index row = number;
    const Index tile = tiling.tiles.take(row);
    const auto [left, right, end] = RunPair(tiling.rows.length, run_tiles, tile, tile_keys);
    const K* const own = keys + row * tiling.rows.length;
    const Index taken = tile * tile_keys - left;
    // If a comparison fails, the merge goes on with this split.
    splits[number] = lesser(taken, right - left);
    splits[number] = merge_path(own + left, right - left, own + right, end - right, taken, less);
  }
};

template <class K, class V, class Less, bool merges>
struct TileMergeSort {
  static constexpr int depth = tuning::merge_sort_depth(sizeof(K));
  using Payload = std::conditional_t<SortPass<K, V>::has_payload, KeyOrigin, NoPayload>;

  MergeTiling tiling;
  SortPass<K, V> pass;
  Less less;
  /// When merging, the tiles in each sorted run of the input, and what `MergeSplits` found.
  Index run_tiles = 0;
  const Index* splits = nullptr;

  void operator()() const {
    const Item<1> item = current_item();
    const Team team = merges ? Team(item) : Team(item, 1 << tiling.team_bits);
    const int tile_keys = depth * team.size();
    Index row = item.global(0) >> tiling.team_bits;
    const Index tile = tiling.tiles.take(row);
    const Index row_start = row * tiling.rows.length, start = tile * tile_keys;
    const int count = row < tiling.rows.count ? count_in_tile(tiling.rows.length, start, tile_keys) : 0;
    Source source{pass.keys_in + row_start, count, count, start, start};
    if constexpr (merges) source = split_runs(item, source, tile, tile_keys);

    // Local memory has the keys of all teams, and then their origins.
    const int first_slot = (team.local_linear() - team.index()) * depth;
    K* const keys = dynamic_local<K>(item) + first_slot;
    auto* const origins = dynamic_local<Payload>(item) + first_slot +
                          (static_cast<std::size_t>(item.group_size()) * depth * sizeof(K) + 1) / 2;
    store_striped(team, load_striped<depth>(team, source, 0), View<K>(keys, count), 0);
    if constexpr (SortPass<K, V>::has_payload) {
      for (int slot = team.index(); slot < count; slot += team.size())
        origins[slot] = static_cast<KeyOrigin>(slot);
    }
    team.barrier();
    if constexpr (merges) {
      group_merge_by_key<depth>(team, keys, origins, source.left_count, count, less);
    } else {
      group_sort_by_key<depth>(team, keys, origins, count, less);
    }
    KILN_DETAIL_UNROLL(4)
    for (int slot = team.index(); slot < count; slot += team.size()) {
      const Index to = row_start + start + slot;
      pass.keys_out[to] = keys[slot];
      if constexpr (SortPass<K, V>::has_payload)
        pass.move_value(to, row_start, source.position(origins[slot]));
    }
  }

 private:
  /// The keys of a tile: `left_count` from position `left` of their row, and the rest from `right`.
  struct Source {
    const K* row;
    int count;
    int left_count;
    Index left;
    Index right;

    Index size() const { return count; }
    Index position(int slot) const { return slot < left_count ? left + slot : right + (slot - left_count); }
    K operator[](Index slot) const { return row[position(static_cast<int>(slot))]; }
  };

  /// The parts of two runs that merge into the given tile.
  Source split_runs(const Item<1>& item, const Source& output, Index tile, int tile_keys) const {
    const auto [left, right, end] = RunPair(tiling.rows.length, run_tiles, tile, tile_keys);
    const Index before = splits[item.group(0)];
    const Index left_count =
        (output.left + output.count < end ? splits[item.group(0) + 1] : right - left) - before;
    require_joined(left_count >= 0 && left_count <= output.count);
    return {output.row, output.count, static_cast<int>(left_count), left + before,
            right + (output.left - left - before)};
  }
};

template <class K, class V, class Less>
void merge_sort_on_gpu(const Submission& submission, Rows rows, const SortPass<K, V>& whole,
                       const Less& less) {
  static_assert(alignof(K) <= 64, "kiln: a sort's keys are aligned to at most 64 bytes");
  TileMergeSort<K, V, Less, false> sort{{}, whole, less};
  TileMergeSort<K, V, Less, true> merge{{}, whole, less};
  const PendingLaunch sorting = pending_on_gpu(submission, sort), merging = pending_on_gpu(submission, merge);
  const MergeTiling tiling = sort.tiling = merge.tiling =
      plan_merge(sorting, merging, rows, sort.depth, sizeof(K) + (whole.has_payload ? sizeof(KeyOrigin) : 0));
  const DoubleBuffer buffers(submission.queue(), whole, rows.count * rows.length, tiling.passes);
  sort.pass = buffers[0];
  start_groups(sorting, tiling.groups, tiling.items, tiling.local_bytes);
  if (tiling.passes == 1) return;

  const Buffer splits = Buffer::allocate(submission.queue().device(), tiling.groups * sizeof(Index));
  MergeSplits<K, Less> search{
      tiling, less, nullptr, 0, tiling.items * sort.depth, static_cast<Index*>(splits.data())};
  const PendingLaunch searching = pending_on_gpu(submission, search);
  const Index searchers = lesser(32, searching.info().max_group_items);
  merge.splits = search.splits;
  for (int pass = 1; pass < tiling.passes; ++pass) {
    merge.pass = buffers[pass];
    search.keys = merge.pass.keys_in;
    search.run_tiles = merge.run_tiles = Index{1} << (pass - 1);
    start_groups(searching, divide_up(tiling.groups, searchers), searchers, 0);
    start_groups(merging, tiling.groups, tiling.items, tiling.local_bytes);
  }
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
