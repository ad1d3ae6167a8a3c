// The CPU body of a scan.
//
// Long lines are cut into pieces. A first launch leaves each piece's total, the totals are scanned in turn,
// and a second launch scans each piece from the total before it. Within a piece, short blocks are scanned
// alone and then joined to what came before. That keeps float errors pairwise-like, and lets the processor
// overlap the blocks. Integers need neither, and run straight through.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/detail/algorithms/scan/plan.hpp"
#include "kiln/loops/accumulator.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Out, class Reader, class Op>
struct PieceScan {
  static constexpr Index max_columns = fitting<T>(4096, 1024);
  static constexpr Index block = 32;

  ScanPieces plan;
  ScanTerms<T, Out, Reader, Op> terms;
  /// `outer` by `pieces` by `inner`.
  T* totals;
  /// Whether to write the totals, or to read them, once scanned, and write the results.
  bool totals_only;

  void operator()(Index task) const {
    const Lines& lines = plan.lines;
    const Index column = task % plan.column_blocks * plan.block_columns;
    const Index columns = lesser(plan.block_columns, lines.inner - column);
    const Index piece = task / plan.column_blocks % plan.pieces;
    const Index begin = task / plan.column_blocks / plan.pieces * plan.depth;
    const Index end = lesser(begin + plan.depth, lines.outer);
    if (lines.inner == 1 && lines.length <= block && !terms.exclusive && !terms.init.present()) {
      return scan_short_lines(begin, end);
    }
    const Index rows = lesser(plan.piece_rows, plan.rows - piece * plan.piece_rows);
    for (Index outer = begin; outer < end; ++outer) {
      const Index first = (outer * lines.length + piece * plan.piece_rows) * lines.inner + column;
      const Piece part{first, rows, (outer * plan.pieces + piece) * lines.inner + column, piece > 0};
      if (lines.inner >= ScanPieces::wide) {
        scan_together(part, columns);
      } else {
        for (Index c = 0; c < columns; ++c) scan_alone({first + c, rows, part.total + c, piece > 0});
      }
    }
  }

 private:
  struct Piece {
    Index first;
    Index rows;
    /// Its place in `totals`.
    Index total;
    bool follows;
  };

  T read(Index i) const { return static_cast<T>(terms.reader[i]); }
  /// An exclusive scan is an inclusive one, written a row later.
  Out* output() const { return terms.out + (terms.exclusive ? plan.lines.inner : 0); }

  /// What precedes a piece. Writes the start of an exclusive line.
  Partial<T> start(const Piece& piece, Index column) const {
    if (totals_only) return {};
    if (piece.follows)
      return Partial<T>(terms.init.followed_by(totals[piece.total + column - plan.lines.inner], terms.op));
    if (terms.exclusive) terms.out[piece.first + column] = convert<Out>(terms.init.value());
    return terms.init;
  }

  /// Starting a piece would cost more than scanning such a line.
  void scan_short_lines(Index begin, Index end) const {
    const Index length = plan.lines.length;
    for (Index first = begin * length; first < end * length; first += length) {
      T sum = read(first);
      terms.out[first] = convert<Out>(sum);
      KILN_DETAIL_UNROLL(1)
      for (Index i = first + 1; i < first + length; ++i) {
        sum = combine(terms.op, sum, read(i));
        terms.out[i] = convert<Out>(sum);
      }
    }
  }

  void scan_alone(const Piece& piece) const
    requires std::integral<T>
  {
    const Index step = plan.lines.inner;
    const Partial<T> earlier = start(piece, 0);
    if (piece.rows == 0) return;
    T sum = earlier.followed_by(read(piece.first), terms.op);
    if (totals_only) {
      for (Index k = 1; k < piece.rows; ++k) sum = combine(terms.op, sum, read(piece.first + k * step));
      totals[piece.total] = sum;
      return;
    }
    Out* const out = output() + piece.first;
    out[0] = convert<Out>(sum);
    KILN_DETAIL_UNROLL(4)
    for (Index k = 1; k < piece.rows; ++k) {
      sum = combine(terms.op, sum, read(piece.first + k * step));
      out[k * step] = convert<Out>(sum);
    }
  }

  void scan_alone(const Piece& piece) const {
    const Op& op = terms.op;
    const Index step = plan.lines.inner;
    const Partial<T> earlier = start(piece, 0);
    Partial<T> blocks;
    for (Index row = 0; row < piece.rows; row += block) {
      const Index first = piece.first + row * step;
      const Index count = lesser(block, piece.rows - row);
      T sum = read(first);
      const auto walk = [&](const auto& emit) {
        emit(first);
        KILN_DETAIL_UNROLL(2)
        for (Index k = 1; k < count; ++k) {
          sum = combine(op, sum, read(first + k * step));
          emit(first + k * step);
        }
      };
      if (totals_only) {
        walk([](Index) {});
      } else if (blocks.present() || earlier.present()) {
        const T before = blocks.present() ? earlier.followed_by(blocks.value(), op) : earlier.value();
        walk([&](Index i) { output()[i] = convert<Out>(combine(op, before, sum)); });
      } else {
        walk([&](Index i) { output()[i] = convert<Out>(sum); });
      }
      blocks.add(sum, op);
    }
    if (totals_only) totals[piece.total] = blocks.value();
  }

  void scan_together(const Piece& piece, Index columns) const {
    const Op& op = terms.op;
    Slots<T, max_columns> sums;
    Slots<T, max_columns> before;
    bool has_before = false;
    for (Index c = 0; c < columns; ++c) {
      const Partial<T> earlier = start(piece, c);
      has_before = earlier.present();
      before.values[c] = earlier.value();
    }
    for (Index row = 0; row < piece.rows; ++row) {
      const Index first = piece.first + row * plan.lines.inner;
      const bool opens = row % block == 0;
      for_each_independent(columns, [&](Index c) {
        const T value = read(first + c);
        sums.values[c] = opens ? value : combine(op, sums.values[c], value);
      });
      const auto joined = [&](Index c) {
        return has_before ? combine(op, before.values[c], sums.values[c]) : sums.values[c];
      };
      if (!totals_only)
        for_each_independent(columns, [&](Index c) { output()[first + c] = convert<Out>(joined(c)); });
      if ((row + 1) % block == 0 || row + 1 == piece.rows) {
        for_each_independent(columns, [&](Index c) { before.values[c] = joined(c); });
        has_before = true;
      }
    }
    for (Index c = 0; totals_only && c < columns; ++c) totals[piece.total + c] = before.values[c];
  }
};

/// Scans the pieces' totals in place, by doubling. They are few, so this need not be the fastest way.
template <class T, class Op>
struct TotalsScan {
  T* totals;
  Lines lines;
  Op op;

  void operator()(Index outer) const {
    T* const first = totals + outer * lines.length * lines.inner;
    for (Index span = 1; span < lines.length; span *= 2) {
      for (Index row = span; row < lines.length; row = (row + 1) | span) {
        const T* const earlier = first + ((row & ~(span - 1)) - 1) * lines.inner;
        T* const own = first + row * lines.inner;
        for_each_rolled(lines.inner, [&](Index c) { own[c] = combine(op, earlier[c], own[c]); });
      }
    }
  }
};

template <class T, class Out, class Reader, class Op>
void scan_on_cpu(const Submission& submission, const Lines& lines,
                 const ScanTerms<T, Out, Reader, Op>& terms) {
  using Scan = PieceScan<T, Out, Reader, Op>;
  Scan scan{plan_scan_pieces(lines, terms.exclusive, Scan::max_columns), terms, nullptr, true};
  ScratchLease scratch(submission.queue());
  if (scan.plan.pieces > 1) {
    scan.totals = static_cast<T*>(
        scratch.memory(static_cast<std::size_t>(lines.count() * scan.plan.pieces) * sizeof(T)));
    detail::run_tasks(submission, scan.plan.tasks(), scan);
    detail::run_tasks(submission, lines.outer,
                      TotalsScan<T, Op>{scan.totals, {lines.outer, scan.plan.pieces, lines.inner}, terms.op});
  }
  scan.totals_only = false;
  detail::run_tasks(submission, scan.plan.tasks(), scan);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
