// The GPU body of a scan, for every layout.
//
// A tile is some rows by some columns of `Lines`. It is loaded row by row, so that accesses coalesce, and
// turned in local memory so that each column becomes a strip, of which each item scans `depth` neighbours.
// Short lines lie several to a strip. Long ones span tiles, which a `Chain` links. While a tile waits for
// that, its data is in local memory and not in registers, so a compute unit holds enough tiles to hide the
// wait.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/algorithms/lines.hpp"
#include "kiln/detail/algorithms/scan/chain.hpp"
#include "kiln/detail/algorithms/tuning.hpp"

namespace kiln::detail {

struct ScanTiling {
  Index inner = 1;
  /// `outer` times `length`.
  Index rows = 0;
  /// Rows that hold whole lines: one long line's, or those of as many short ones as fit in a tile.
  Index band_rows = 0;
  Index column_blocks = 1;
  Divisor by_column_blocks;
  SmallDivisor columns;
  /// Items for each column.
  SmallDivisor runs;
  /// Rows for each item. Odd, so that items' runs start in different banks.
  int depth = 1;
  /// Between the elements that an item loads, which span fewer than 2^31.
  int step = 0;
  int tile_rows = 0;
  /// Between the starts of lines in a strip.
  int period = 0;
  /// Items that store neighbouring elements.
  SmallDivisor adjacent;
  /// Between strips in local memory.
  int pitch = 0;
  Chain chain;
};

/// Completes `tiling`, which is part of the closure, and queues the scan.
[[gnu::visibility("default")]] void start_scan(const PendingLaunch& launch, ScanTiling& tiling,
                                               const Lines& lines, std::size_t value_bytes);

/// What to scan, and where to.
template <class T, class Out, class Reader, class Op>
struct ScanTerms {
  Reader reader;
  Out* out;
  Partial<T> init;
  bool exclusive;
  Op op;
};

inline namespace KILN_DETAIL_MODE {

template <class T, class Out, class Reader, class Op>
struct TileScan {
  /// Loads that an item starts at once.
  static constexpr int batch =
      static_cast<int>(tuning::scan_item_bytes / std::max<std::size_t>(sizeof(typename Reader::Fetched), 4)) |
      1;

  ScanTiling tiling;
  ScanTerms<T, Out, Reader, Op> terms;

  void operator()() const {
    const Seat seat = flat_seat();
    if constexpr (sizeof(T) <= 8) kiln_request(register_budget(tuning::scan_registers));
    const Tile tile = locate(tiling.chain.start(seat));
    T* const local = static_cast<T*>(kiln_dynamic_local());
    load(Subgroup(seat), share_of(seat.index, tile, local));
    kiln_barrier();
    scan(seat, tile, local);
    if (tiling.chain.pass != Chain::last_pass) return;
    const Share share = share_of(storing_seat(seat.index, tile), tile, local);
    kiln_barrier();
    if (share.count > 0) store(share, tile, local);
  }

 private:
  struct Tile {
    /// Its place in its lines.
    Index number;
    std::uint32_t* words;
    Index first_element;
    int rows;
    int columns;
  };

  /// The elements that an item loads or stores: one column's, `runs` rows apart.
  struct Share {
    Index first;
    T* local;
    int runs;
    int count;
    int column;
    bool starts_strip;
  };

  Tile locate(const Chain::Turn& turn) const {
    Index band = turn.group;
    const Index block = tiling.column_blocks > 1 ? tiling.by_column_blocks.take(band) : 0;
    const Index column = block * tiling.columns.value();
    const Index number = tiling.chain.take_tile(band);
    const Index skipped = number * tiling.tile_rows;
    const Index row = band * tiling.band_rows + skipped;
    const Index rows = lesser(tiling.band_rows - skipped, tiling.rows - row);
    return {number, turn.words + (band * tiling.column_blocks + block) * tiling.chain.tile_words,
            row * tiling.inner + column, static_cast<int>(lesser(rows, tiling.tile_rows)),
            static_cast<int>(lesser(tiling.inner - column, tiling.columns.value()))};
  }

  Share share_of(std::uint32_t row, const Tile& tile, T* local) const {
    const std::uint32_t column = tiling.columns.take(row);
    const std::uint32_t runs = tiling.runs.value();
    std::uint32_t count = column < static_cast<std::uint32_t>(tile.columns) ? tiling.depth : 0;
    if (tile.rows < tiling.tile_rows && count > 0) count = (tile.rows + runs - 1 - row) / runs;
    return {tile.first_element + row * tiling.inner + column,
            local + (column * tiling.pitch + row),
            static_cast<int>(runs),
            static_cast<int>(count),
            static_cast<int>(column),
            row == 0};
  }

  /// Rotates the items that store neighbours, so that subgroups write whole cache lines.
  std::uint32_t storing_seat(std::uint32_t index, const Tile& tile) const {
    std::uint32_t row = index;
    const std::uint32_t place = tiling.adjacent.take(row);
    std::uint32_t turned = place + elements_to_line(terms.out, tile.first_element + row * tiling.inner);
    return index - place + tiling.adjacent.take(turned);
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
      T* const to = share.local + share.runs * done;
      offset = 0;
      for_each_step(last, [&](int k) {
        to[offset] = static_cast<T>(terms.reader.compute(fetched.values[k]));
        offset = lesser32(offset + share.runs, last * share.runs);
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

  /// Each strip has a slot after its rows, for the total of `init` and earlier tiles.
  T& prefix_of(int column, T* local) const { return local[column * tiling.pitch + tiling.tile_rows]; }

  void store(const Share& share, const Tile& tile, T* local) const {
    Out* out = terms.out + share.first;
    const T* from = share.local;
    const Partial<T> prefix = tile.number > 0 ? Partial<T>(prefix_of(share.column, local)) : Partial<T>();
    const bool is_bare = terms.exclusive && share.starts_strip && prefix.present();
    *out = convert<Out>(is_bare ? prefix.value() : prefix.followed_by(*from, terms.op));
    KILN_DETAIL_UNROLL(8)
    for (int k = 1; k < share.count; ++k) {
      out += tiling.step;
      from += share.runs;
      *out = convert<Out>(prefix.followed_by(*from, terms.op));
    }
  }

  /// An item's run has a head, which is part of one line, and perhaps more lines that start in it.
  void scan(Seat seat, const Tile& tile, T* local) const {
    const Op& op = terms.op;
    const int depth = tiling.depth;
    std::uint32_t column = seat.index;
    const auto item = static_cast<int>(tiling.runs.take(column));
    const Strip strip{tile.words, static_cast<int>(column), item, static_cast<int>(tiling.runs.value()),
                      tile.columns};
    T* const run = local + (strip.number * tiling.pitch + item * depth);
    T* const totals = local + tiling.columns.value() * tiling.pitch;
    const int count = strip.exists() ? lesser32(tile.rows - item * depth, depth) : 0;
    // The rows, and the items, of its first line that come before the run.
    auto along = static_cast<std::uint32_t>(item * depth);
    int back = item;
    if (tiling.period < tiling.tile_rows) {
      along %= static_cast<std::uint32_t>(tiling.period);
      back = static_cast<int>((along + depth - 1) / depth);
    }
    const int head = lesser32(tiling.period - static_cast<int>(along), count);

    T total = zero<T>();
    if (head < count) {
      total = scan_whole_lines(run, head, count);
    } else if (count > 0) {
      total = run[0];
      KILN_DETAIL_UNROLL(8)
      for (int k = 1; k < count; ++k) total = combine(op, total, run[k]);
    }

    // Only whole runs have items after them.
    const bool joins = head == depth;
    const Partial<T> items = scan_items(seat, totals, total, count > 0 ? back : 0, joins, op);
    const T tile_total = joins ? items.followed_by(total, op) : total;
    const Chain& chain = tiling.chain;
    chain.publish(strip, tile.number, tile_total);
    // The tile is scanned by itself while it would otherwise wait for the earlier ones.
    Partial<T> before = tile.number == 0 ? terms.init : Partial<T>();
    if (items.present()) before.add(items.value(), op);
    if (chain.pass == Chain::last_pass && count > 0)
      terms.exclusive ? scan_head<true>(run, head, before) : scan_head<false>(run, head, before);
    const Partial<T> tiles = chain.link<Chain::at_once_for(sizeof(T))>(seat, strip, tile.number, tile_total,
                                                                       totals + Subgroup(seat).count(), op);
    if (tiles.present()) prefix_of(strip.number, local) = terms.init.followed_by(tiles.value(), op);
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
      next_start += starts ? tiling.period : 0;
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
  using Scan = TileScan<T, Out, Reader, Op>;
  Scan scan{{}, terms};
  start_scan({submission, descriptor<Scan, gpu_body>, &scan, submission.operation()}, scan.tiling, lines,
             sizeof(T));
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
