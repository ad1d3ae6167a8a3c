// The GPU body of a scan, for every layout.
//
// A tile is some rows by some columns of `Lines`. It is loaded row by row, so that accesses coalesce, and
// turned in local memory so that each column becomes a strip, of which each item scans `depth` neighbours.
// Short lines lie several to a strip. Long ones span tiles, which a `Chain` links.
#pragma once

#include <cstdint>

#include "kiln/arrays/scan/chain.hpp"
#include "kiln/arrays/scan/lines.hpp"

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
  int tile_rows = 0;
  /// Between the starts of lines in a strip.
  int period = 0;
  /// Between strips in local memory.
  int pitch = 0;
  Chain chain;
};

/// Completes `tiling`, which is part of the closure, and queues the scan.
[[gnu::visibility("default")]] void start_scan(const PendingLaunch& launch, ScanTiling& tiling,
                                               const Lines& lines, int depth, std::size_t value_bytes);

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
  /// Odd, so that items' runs start in different banks.
  static constexpr int depth = sizeof(T) <= 4 ? 15 : sizeof(T) <= 8 ? 9 : sizeof(T) <= 32 ? 3 : 1;

  ScanTiling tiling;
  ScanTerms<T, Out, Reader, Op> terms;

  void operator()() const {
    const Seat seat = flat_seat();
    const Tile tile = locate(tiling.chain.start(seat));
    const Share share = share_of(seat, tile);
    T* const local = static_cast<T*>(kiln_dynamic_local());
    load(share, local);
    kiln_barrier();
    scan(seat, tile, local);
    if (tiling.chain.pass != Chain::last_pass) return;
    kiln_barrier();
    unroll<depth>([&](int k) {
      if (share.has(k)) terms.out[share.first + k * share.step] = convert<Out>(local[share.slot(k)]);
    });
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
    int first_slot;
    int runs;
    int rows_left;

    bool has(int k) const { return k * runs < rows_left; }
    int slot(int k) const { return first_slot + k * runs; }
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

  Share share_of(Seat seat, const Tile& tile) const {
    std::uint32_t index = seat.index;
    const auto column = static_cast<int>(tiling.columns.take(index));
    const auto row = static_cast<int>(index);
    const auto runs = static_cast<int>(tiling.runs.value());
    const int rows_left = column < tile.columns ? tile.rows - row : 0;
    return {tile.first_element + (rows_left > 0 ? row * tiling.inner + column : 0), runs * tiling.inner,
            column * tiling.pitch + row, runs, rows_left};
  }

  /// Past its share an item loads its first element again, so that no branch comes between the loads.
  void load(const Share& share, T* local) const {
    Slots<typename Reader::Fetched, depth> fetched;
    unroll<depth>([&](int k) {
      fetched.values[k] = terms.reader.fetch(share.first + (share.has(k) ? k : 0) * share.step);
    });
    unroll<depth>(
        [&](int k) { local[share.slot(k)] = static_cast<T>(terms.reader.compute(fetched.values[k])); });
  }

  void scan(Seat seat, const Tile& tile, T* local) const {
    const Op& op = terms.op;
    std::uint32_t column = seat.index;
    const auto item = static_cast<int>(tiling.runs.take(column));
    const Strip strip{tile.first_line + column, static_cast<int>(column), item,
                      static_cast<int>(tiling.runs.value()), static_cast<int>(column) < tile.columns};
    T* const run = local + strip.number * tiling.pitch + item * depth;
    T* const totals = local + tiling.columns.value() * tiling.pitch;
    const int count = strip.exists ? tile.rows - item * depth : 0;
    const int along =
        static_cast<int>(static_cast<unsigned>(item * depth) % static_cast<unsigned>(tiling.period));
    const int first_start = tile.number > 0 ? depth : along == 0 ? 0 : tiling.period - along;

    Slots<T, depth> scanned;
    std::uint32_t starts = 0;
    int next_start = first_start;
    unroll<depth>([&](int k) {
      T& value = scanned.values[k] = run[k];
      if (k == next_start) {
        next_start += tiling.period;
        starts |= 1U << k;
        if (k < count) value = terms.init.followed_by(value, op);
      } else if (k > 0 && k < count) {
        value = combine(op, scanned.values[k - 1], value);
      }
    });

    // Only whole runs have items after them.
    const T& total = scanned.values[depth - 1];
    const bool joins = starts == 0 && count >= depth;
    Partial<T> before = scan_items(seat, totals, total, count > 0 ? divide_up(along, depth) : 0, joins, op);
    if (tiling.chain.tiles > 1) {
      const T strip_total = joins ? before.followed_by(total, op) : total;
      const Partial<T> earlier =
          tiling.chain.link(seat, strip, tile.number, strip_total, totals + Subgroup(seat).count(), op);
      if (earlier.present())
        before = before.present() ? Partial<T>(earlier.followed_by(before.value(), op)) : earlier;
    }

    const int continued = before.present() ? lesser(first_start, count) : 0;
    unroll<depth>([&](int k) {
      if (k < continued) scanned.values[k] = combine(op, before.value(), scanned.values[k]);
    });
    if (terms.exclusive) {
      unroll<depth>([&](int k) {
        run[k] = (starts >> k & 1) != 0 ? terms.init.value()
                 : k == 0               ? before.value()
                                        : scanned.values[k - 1];
      });
    } else {
      unroll<depth>([&](int k) { run[k] = scanned.values[k]; });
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
             Scan::depth, sizeof(T));
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
