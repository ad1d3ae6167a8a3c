// The GPU body of a scan, for every layout. plan.hpp says how lines are tiled.
//
// A tile is loaded row by row, so that accesses coalesce, and transposed in local memory, where each item
// scans `depth` neighbours of one column. The tiles of a long line look back for the total of earlier ones.
// While a tile waits, its data is in local memory and not in registers, so a compute unit holds enough tiles
// to hide the wait. The depth is chosen at run time, which is why this does not use `load_striped`.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/scan/plan.hpp"
#include "kiln/detail/algorithms/tuning.hpp"
#include "kiln/loops/accumulator.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Out, class Reader, class Op>
struct TileScan {
  /// Loads that an item starts at once.
  static constexpr int batch =
      static_cast<int>(tuning::scan_item_bytes / std::max<std::size_t>(sizeof(typename Reader::Fetched), 4)) |
      1;

  ScanTiling tiling;
  ScanTerms<T, Out, Reader, Op> terms;

  void operator()() const {
    if constexpr (sizeof(T) <= 8) limit_registers<tuning::scan_registers>();
    const Item<1> item = current_item();
    const auto own = static_cast<std::uint32_t>(item.local(0));
    const TileStates<T> states(item, tiling.look_back);
    // Loads need nearly all registers, so meanwhile the tile's bounds wait in local memory.
    const Local<Bounds> kept(item);
    const Tile found{locate(states), dynamic_local<T>(item)};
    if (own == 0) kept() = found;
    load(item.subgroup(), share_of(own, found));
    item.barrier();
    const Tile tile{kept(), found.local};
    scan(item, states, tile);
    if (!states.is_last_pass()) return;
    const Share share = share_of(aligned_for_store(own, tile), tile);
    item.barrier();
    if (share.count > 0)
      store(share, states.tile > 0 ? Partial<T>(prefix_of(share.column, tile)) : Partial<T>());
  }

 private:
  struct Bounds {
    Index first_element;
    int rows;
    int columns;
  };
  struct Tile : Bounds {
    T* local;
  };

  /// The elements that an item loads or stores: one column's, `column_items` rows apart.
  struct Share {
    Index first;
    T* local;
    int count;
    int column;
    bool starts_column;
  };

  int column_items() const { return static_cast<int>(tiling.column_items.value()); }

  Bounds locate(const TileStates<T>& states) const {
    const Index column = states.inner * tiling.columns.value();
    const Index skipped = Index{states.tile} * tiling.tile_rows;
    const Index row = states.outer * tiling.band_rows + skipped;
    const Index rows = lesser(tiling.band_rows - skipped, tiling.rows - row);
    return {row * tiling.inner + column, static_cast<int>(lesser(rows, tiling.tile_rows)),
            static_cast<int>(lesser(tiling.inner - column, tiling.columns.value()))};
  }

  /// Shares are numbered along the rows.
  Share share_of(std::uint32_t number, const Tile& tile) const {
    std::uint32_t row = number;
    const std::uint32_t column = tiling.columns.take(row);
    const std::uint32_t apart = column_items();
    std::uint32_t count = column < static_cast<std::uint32_t>(tile.columns) ? tiling.depth : 0;
    if (tile.rows < tiling.tile_rows && count > 0) count = (tile.rows + apart - 1 - row) / apart;
    return {tile.first_element + row * tiling.inner + column, tile.local + (column * tiling.pitch + row),
            static_cast<int>(count), static_cast<int>(column), row == 0};
  }

  /// The share that an item stores. Those of a row are rotated, so that subgroups write whole cache lines.
  std::uint32_t aligned_for_store(std::uint32_t number, const Tile& tile) const {
    std::uint32_t row = number;
    const std::uint32_t place = tiling.adjacent.take(row);
    std::uint32_t rotated = place + elements_to_line(terms.out, tile.first_element + row * tiling.inner);
    return number - place + tiling.adjacent.take(rotated);
  }

  /// Past its share an item loads its last element again, so that no branch comes between the loads.
  void load(const Subgroup& subgroup, const Share& share) const {
    KILN_DETAIL_UNROLL(1)
    for (int done = 0; done < tiling.depth; done += batch) {
      const int last = share.count - 1 - done;
      Slots<typename Reader::Fetched, batch> fetched;
      // g++ cannot tell that they are fetched before they are read, and warns.
      if constexpr (!has_plugin) __builtin_memset(static_cast<void*>(&fetched), 0, sizeof(fetched));
      const Index first = share.first + Index{tiling.step} * done;
      int offset = 0;
      for_each_step(last, [&](int k) {
        fetched.values[k] = terms.reader.fetch(first + offset);
        offset = lesser32(offset + tiling.step, last * tiling.step);
      });
      // Without it an assembler saves registers by starting the last loads only when the first have arrived.
      subgroup.barrier();
      T* const to = share.local + column_items() * done;
      offset = 0;
      for_each_step(last, [&](int k) {
        to[offset] = static_cast<T>(terms.reader.compute(fetched.values[k]));
        offset = lesser32(offset + column_items(), last * column_items());
      });
    }
  }

  /// Calls `step(k)` for the places of a batch up to `last`, and a few more, in parts that have no branch.
  static void for_each_step(int last, const auto& step) {
    constexpr int parts = 4, part = (batch + parts - 1) / parts;
    unroll<parts>([&](auto number) {
      constexpr int first = number * part;
      if constexpr (first < batch) {
        if (first <= last) unroll<lesser32(part, batch - first)>([&](int k) { step(first + k); });
      }
    });
  }

  /// Each column has a slot after its rows, for the total of `init` and earlier tiles.
  T& prefix_of(int column, const Tile& tile) const {
    return tile.local[column * tiling.pitch + tiling.tile_rows];
  }

  void store(const Share& share, const Partial<T>& prefix) const {
    Out* out = terms.out + share.first;
    const T* from = share.local;
    const bool is_prefix_alone = terms.exclusive && share.starts_column && prefix.present();
    *out = convert<Out>(is_prefix_alone ? prefix.value() : prefix.followed_by(*from, terms.op));
    KILN_DETAIL_UNROLL(8)
    for (int k = 1; k < share.count; ++k) {
      out += tiling.step;
      from += column_items();
      *out = convert<Out>(prefix.followed_by(*from, terms.op));
    }
  }

  /// An item's run of rows has a head, which belongs to one line, and perhaps more lines that start after it.
  void scan(const Item<1>& item, const TileStates<T>& states, const Tile& tile) const {
    const Op& op = terms.op;
    const int depth = tiling.depth, first_row = states.column_item() * depth;
    const bool has_column = states.column() < tile.columns;
    T* const run = tile.local + (states.column() * tiling.pitch + first_row);
    T* const totals = tile.local + tiling.columns.value() * tiling.pitch;
    const int count = has_column ? lesser32(tile.rows - first_row, depth) : 0;
    // How many rows, and how many items, of the head's line come before the run.
    auto rows_before = static_cast<std::uint32_t>(first_row);
    int items_before = states.column_item();
    if (tiling.line_rows < tiling.tile_rows) {
      rows_before %= static_cast<std::uint32_t>(tiling.line_rows);
      items_before = static_cast<int>((rows_before + depth - 1) / depth);
    }
    const int head = lesser32(tiling.line_rows - static_cast<int>(rows_before), count);

    T total = zero<T>();
    if (head < count) {
      total = scan_whole_lines(run, head, count);
    } else if (count > 0) {
      total = run[0];
      KILN_DETAIL_UNROLL(8)
      for (int k = 1; k < count; ++k) total = combine(op, total, run[k]);
    }

    // A line goes on to the next item only from a run that is all head.
    const bool continues = head == depth;
    const Partial<T> items = scan_segments(item, totals, total, count > 0 ? items_before : 0, continues, op);
    const T column_total = continues ? items.followed_by(total, op) : total;
    if (has_column) states.publish(column_total);
    // The tile is scanned by itself while it would otherwise wait for the earlier ones.
    Partial<T> before = states.tile == 0 ? terms.init : Partial<T>();
    if (items.present()) before.add(items.value(), op);
    if (states.is_last_pass() && count > 0)
      terms.exclusive ? scan_head<true>(run, head, before) : scan_head<false>(run, head, before);
    const Partial<T> tiles = states.template look_back<scan_entries_at_once(sizeof(T))>(
        item, column_total, tile.columns, totals + item.subgroup().count(), op);
    if (tiles.present()) prefix_of(states.column(), tile) = terms.init.followed_by(tiles.value(), op);
  }

  /// `before` joins each result last, since a large float would swallow small ones added one by one.
  template <bool exclusive>
  void scan_head(T* run, int count, Partial<T> before) const {
    // Adding minus zero changes no number, and is quicker than asking whether to add.
    if constexpr (std::same_as<Op, Plus> && std::is_arithmetic_v<T>)
      before = Partial<T>(before.present() ? before.value() : static_cast<T>(-0.0F));
    T total = run[0];
    T previous = before.followed_by(total, terms.op);
    run[0] = exclusive ? before.value() : previous;
    KILN_DETAIL_UNROLL(8)
    for (int k = 1; k < count; ++k) {
      total = combine(terms.op, total, run[k]);
      const T result = before.followed_by(total, terms.op);
      run[k] = exclusive ? T(previous) : T(result);
      previous = result;
    }
  }

  /// Scans the lines that start from `begin` on, and returns the total of the last, without `init`.
  T scan_whole_lines(T* run, int begin, int end) const {
    T total = zero<T>();
    T previous = total;
    KILN_DETAIL_UNROLL(4)
    for (int k = begin, next_start = begin; k < end; ++k) {
      const bool starts = k == next_start;
      next_start += starts ? tiling.line_rows : 0;
      const T own = run[k];
      total = starts ? T(own) : combine(terms.op, total, own);
      const T result = terms.init.followed_by(total, terms.op);
      run[k] = !terms.exclusive ? T(result) : starts ? terms.init.value() : T(previous);
      previous = result;
    }
    return total;
  }
};

template <class T, class Out, class Reader, class Op>
void scan_on_gpu(const Submission& submission, const Lines& lines,
                 const ScanTerms<T, Out, Reader, Op>& terms) {
  static_assert(alignof(T) <= 64, "kiln: a scan's values are aligned to at most 64 bytes");
  TileScan<T, Out, Reader, Op> scan{{}, terms};
  start_scan(pending_on_gpu(submission, scan), scan.tiling, lines, sizeof(T), TileEntry<T>::size);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
