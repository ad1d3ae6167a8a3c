// The GPU body of a scan, for every layout.
//
// A tile is some rows by some columns of `Lines`. It is loaded row by row, so that accesses coalesce, and
// turned in local memory so that each column becomes a strip, of which each item scans `depth` neighbours.
// Short lines lie several to a strip. Long ones span tiles, which a `Chain` links. While a tile waits for
// that, its data is in local memory and not in registers, so a compute unit holds enough tiles to hide the
// wait.
#pragma once

#include <cstdint>

#include "kiln/arrays/scan/chain.hpp"
#include "kiln/arrays/scan/lines.hpp"
#include "kiln/detail/mode.hpp"

namespace kiln::detail {

struct ScanTiling {
  Index inner = 1;
  /// `outer` times `length`.
  Index rows = 0;
  /// Rows that hold whole lines: one long line's, or those of as many short ones as fit in a tile.
  Index band_rows = 0;
  Divisor column_blocks;
  SmallDivisor columns;
  /// Items for each column.
  SmallDivisor runs;
  /// Rows for each item. Odd, so that items' runs start in different banks.
  int depth = 1;
  int tile_rows = 0;
  /// Between the starts of lines in a strip.
  int period = 0;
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
  static constexpr int batch = sizeof(T) <= 4 ? 16 : sizeof(T) <= 8 ? 8 : sizeof(T) <= 32 ? 2 : 1;

  ScanTiling tiling;
  ScanTerms<T, Out, Reader, Op> terms;

  void operator()() const {
    const Seat seat = flat_seat();
    if constexpr (sizeof(T) <= 8) kiln_request(register_budget(sizeof(T) <= 4 ? 48 : 64));
    const Tile tile = locate(tiling.chain.start(seat));
    T* const local = static_cast<T*>(kiln_dynamic_local());
    const Share share = share_of(seat, tile, local);
    load(share);
    kiln_barrier();
    scan(seat, tile, local);
    if (tiling.chain.pass != Chain::last_pass) return;
    kiln_barrier();
    Out* out = terms.out + share.first;
    KILN_DETAIL_UNROLL(4)
    for (int k = 0; k < share.count; ++k, out += share.step) *out = convert<Out>(share.local[k * share.runs]);
    tiling.chain.finish(seat);
  }

 private:
  struct Tile {
    /// Its place in its lines.
    Index number;
    Index first_line;
    Index first_element;
    int rows;
    int columns;
  };

  /// The elements that an item loads and stores: one column's, `runs` rows apart.
  struct Share {
    Index first;
    Index step;
    T* local;
    int runs;
    int count;
  };

  Tile locate(Index band) const {
    const Index column = tiling.column_blocks.take(band) * tiling.columns.value();
    const Index number = tiling.chain.take_tile(band);
    const Index skipped = number * tiling.tile_rows;
    const Index row = band * tiling.band_rows + skipped;
    const Index rows = lesser(tiling.band_rows - skipped, tiling.rows - row);
    return {number, band * tiling.inner + column, row * tiling.inner + column,
            static_cast<int>(lesser(rows, tiling.tile_rows)),
            static_cast<int>(lesser(tiling.inner - column, tiling.columns.value()))};
  }

  Share share_of(Seat seat, const Tile& tile, T* local) const {
    std::uint32_t row = seat.index;
    const std::uint32_t column = tiling.columns.take(row);
    const std::uint32_t runs = tiling.runs.value();
    const std::uint32_t count =
        column < static_cast<std::uint32_t>(tile.columns) ? (tile.rows + runs - 1 - row) / runs : 0;
    return {tile.first_element + row * tiling.inner + column, runs * tiling.inner,
            local + (column * tiling.pitch + row), static_cast<int>(runs), static_cast<int>(count)};
  }

  /// Past its share an item loads its last element again, so that no branch comes between the loads.
  void load(const Share& share) const {
    KILN_DETAIL_UNROLL(1)
    for (int done = 0; done < share.count; done += batch) {
      const auto own = [&](int k) { return static_cast<std::uint32_t>(lesser(done + k, share.count - 1)); };
      Slots<typename Reader::Fetched, batch> fetched;
      unroll<batch>(
          [&](int k) { fetched.values[k] = terms.reader.fetch(share.first + own(k) * share.step); });
      unroll<batch>([&](int k) {
        share.local[own(k) * share.runs] = static_cast<T>(terms.reader.compute(fetched.values[k]));
      });
    }
  }

  void scan(Seat seat, const Tile& tile, T* local) const {
    const Op& op = terms.op;
    const int depth = tiling.depth;
    std::uint32_t column = seat.index;
    const auto item = static_cast<int>(tiling.runs.take(column));
    const Strip strip{tile.first_line + column, static_cast<int>(column), item,
                      static_cast<int>(tiling.runs.value()), static_cast<int>(column) < tile.columns};
    T* const run = local + (strip.number * tiling.pitch + item * depth);
    T* const totals = local + tiling.columns.value() * tiling.pitch;
    const int count = strip.exists ? static_cast<int>(lesser(tile.rows - item * depth, depth)) : 0;
    const auto along = static_cast<std::uint32_t>(item * depth) % static_cast<std::uint32_t>(tiling.period);
    // How many of the run's elements continue a line that started before it.
    const int continued =
        static_cast<int>(lesser(tile.number > 0 || along > 0 ? tiling.period - along : 0, count));

    T total = zero<T>();
    for (int begin = 0, end = continued; begin < count;
         begin = end, end = static_cast<int>(lesser(end + tiling.period, count))) {
      if (begin == end) continue;
      total = run[begin] = begin < continued ? run[begin] : terms.init.followed_by(run[begin], op);
      KILN_DETAIL_UNROLL(4)
      for (int k = begin + 1; k < end; ++k) run[k] = total = combine(op, total, run[k]);
    }

    // Only whole runs have items after them.
    const bool joins = continued == depth;
    const auto back = count > 0 ? static_cast<int>((along + depth - 1) / depth) : 0;
    Partial<T> before = scan_items(seat, totals, total, back, joins, op);
    if (tiling.chain.tiles > 1) {
      const T strip_total = joins ? before.followed_by(total, op) : total;
      const Partial<T> earlier =
          tiling.chain.link(seat, strip, tile.number, strip_total, totals + Subgroup(seat).count(), op);
      if (earlier.present())
        before = before.present() ? Partial<T>(earlier.followed_by(before.value(), op)) : earlier;
    }
    if (tiling.chain.pass != Chain::last_pass) return;

    KILN_DETAIL_UNROLL(4)
    for (int k = 0; k < continued; ++k) run[k] = combine(op, before.value(), run[k]);
    if (terms.exclusive) shift(run, count, continued, before.value());
  }

  /// Moves each result one place on, with `init` at the start of each line.
  void shift(T* run, int count, int next_start, T previous) const {
    KILN_DETAIL_UNROLL(1)
    for (int k = 0; k < count; ++k) {
      const T own = run[k];
      run[k] = k == next_start ? terms.init.value() : previous;
      next_start += k == next_start ? tiling.period : 0;
      previous = own;
    }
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
