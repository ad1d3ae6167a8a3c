// The CPU and the GPU body of a product with a vector. Each tile finishes the rows that end in it, and leaves
// its share of the next row as a carry: the merge-based method of Merrill and Garland (SC 2016).
// There are no atomics, so a device gives the same bits every time.
#pragma once

#include <bit>
#include <cstdint>

#include "kiln/kernel/library.hpp"
#include "kiln/kernel/local.hpp"
#include "kiln/kernel/subgroup.hpp"
#include "kiln/sparse/pattern.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// `result = alpha * matrix * x + beta * old`
template <class T, class I>
struct SparseProduct {
  using Sum = std::conditional_t<is_float16<T>, float, T>;

  ReadOnlyView<TileCut<I>> cuts;
  ReadOnlyView<I> offsets, columns;
  ReadOnlyView<T> values, x;
  View<const T> old;
  View<T> result;
  Sum alpha, beta;
  /// For each tile, its share of the row that it leaves unfinished, and then of the one that it finds so.
  /// Null if no row is cut.
  Sum* carries;

  Sum term(Index entry) const {
    return static_cast<Sum>(values(entry)) * static_cast<Sum>(x(columns(entry)));
  }

  void finish_row(Index row, const Sum& sum) const {
    const Sum product = alpha == Sum{} ? Sum{} : alpha * sum;
    result(row) = static_cast<T>(beta == Sum{} ? product : product + beta * static_cast<Sum>(old(row)));
  }

  /// A row that began in an earlier tile is left to `SparseCarries`, so that it is rounded only once.
  void end_row(Index tile, Index row, bool began_earlier, const Sum& sum) const {
    if (!began_earlier || carries == nullptr) return finish_row(row, sum);
    carries[2 * tile + 1] = sum;
  }

  void leave_carry(Index tile, const Sum& sum) const {
    if (carries != nullptr) carries[2 * tile] = sum;
  }
};

template <class T, class I>
struct CpuSparseProduct : SparseProduct<T, I> {
  using typename SparseProduct<T, I>::Sum;

  void operator()() const {
    Hoisted<CpuSparseProduct> self = *this;
    const Index tile = current_item().group(0);
    const TileCut<I> from = self.cuts(tile);
    const TileCut<I> to = self.cuts(tile + 1);
    Index begin = from.entry;
    if (from.line < to.line) {
      begin = self.offsets(from.line + 1);
      self.end_row(tile, from.line, self.offsets(from.line) < from.entry, self.add(from.entry, begin));
    }
    for (Index row = from.line + 1; row < to.line; ++row) {
      const Index end = self.offsets(row + 1);
      self.finish_row(row, self.add(begin, end));
      begin = end;
    }
    self.leave_carry(tile, self.add(begin, to.entry));
  }

  /// In two chains, since each addition waits for the one before it.
  Sum add(Index entry, Index end) const {
    Sum even{};
    Sum odd{};
    for (; entry + 1 < end; entry += 2) {
      even += this->term(entry);
      odd += this->term(entry + 1);
    }
    if (entry < end) even += this->term(entry);
    return even + odd;
  }
};

/// A group multiplies its tile's entries into local memory, with coalesced loads, and then adds up the rows.
template <class T, class I>
struct GpuSparseProduct : SparseProduct<T, I> {
  using typename SparseProduct<T, I>::Sum;

  /// Loads that an item has in flight. A group has a power of two of items, and at most `most_items`.
  static constexpr int depth = 8;
  static constexpr int most_items = tile_capacity / depth;
  /// A row that gives each lane of its team more terms than this is left to the whole subgroup.
  static constexpr int longest_share = 24;

  void operator()() const {
    const Item<1> item = current_item();
    const Local<Sum, tile_capacity> terms(item);
    // Segment `k` has the terms from `bounds(k)` to `bounds(k + 1)`. The last is the carry, and the others
    // are rows.
    const Local<std::uint16_t, tile_capacity + 2> bounds(item);
    const Index tile = item.group(0);
    const TileCut<I> from = this->cuts(tile);
    const TileCut<I> to = this->cuts(tile + 1);
    const int rows = static_cast<int>(to.line - from.line);
    const int entries = static_cast<int>(to.entry - from.entry);
    const auto own = static_cast<int>(item.local(0));
    const auto items = static_cast<int>(item.group_size());

    const auto start_of = [&](int segment) { return this->offsets(from.line + minimum(segment, rows)); };
    const auto set_bound = [&](int segment, I start) {
      bounds(segment) = static_cast<std::uint16_t>(segment > rows ? entries : maximum(start - from.entry, 0));
    };
    const I own_start = start_of(own);  // on its way while the terms load
    for (int first = own; first < entries; first += depth * items)
      load_terms(terms, from.entry, entries, first, items);
    set_bound(own, own_start);
    const bool first_began_earlier = own_start < from.entry;  // the first item leads the first row
    for (int segment = own + items; segment <= rows + 1; segment += items)
      set_bound(segment, start_of(segment));
    item.barrier();

    const Subgroup subgroup = item.subgroup();
    // A team of lanes adds up each segment. It is as large as still leaves every segment one.
    int team_bits = 0;
    while ((2 << team_bits) <= subgroup.size() && (rows + 1) << (team_bits + 1) <= items) ++team_bits;
    for (int first = 0; first <= rows; first += items >> team_bits) {
      const int segment = first + (own >> team_bits);
      const int begin = bounds(minimum(segment, rows + 1));
      const int end = bounds(minimum(segment + 1, rows + 1));
      const Sum sum = add_segment(subgroup, 1 << team_bits, terms.data(), begin, end);
      const bool leads = (own & ((1 << team_bits) - 1)) == 0;
      if (leads && segment < rows)
        this->end_row(tile, Index{from.line} + segment, segment == 0 && first_began_earlier, sum);
      if (leads && segment == rows) this->leave_carry(tile, sum);
    }
  }

 private:
  /// Slots past the end repeat the last entry, so that no load waits behind a branch.
  void load_terms(const Local<Sum, tile_capacity>& terms, Index start, int entries, int first,
                  int items) const {
    Slots<Sum, depth> loaded;
    unroll<depth>(
        [&](int k) { loaded.values[k] = this->term(start + minimum(first + k * items, entries - 1)); });
    unroll<depth>([&](int k) { terms(first + k * items) = loaded.values[k]; });
  }

  static Sum add_as_team(const Subgroup& subgroup, int team, const Sum* terms, int begin, int end) {
    Sum sum{};
    for (int k = begin + (subgroup.lane() & (team - 1)); k < end; k += team) sum += terms[k];
    for (int distance = team / 2; distance > 0; distance /= 2) sum += subgroup.shuffle_xor(sum, distance);
    return sum;
  }

  /// The lanes of a team name one segment, and the first of them gets its sum.
  static Sum add_segment(const Subgroup& subgroup, int team, const Sum* terms, int begin, int end) {
    const bool is_long = team < subgroup.size() && end - begin > longest_share * team;
    Sum sum = add_as_team(subgroup, team, terms, begin, is_long ? begin : end);
    const bool leads = (subgroup.lane() & (team - 1)) == 0;
    for (std::uint64_t waiting = subgroup.ballot(is_long && leads); waiting != 0; waiting &= waiting - 1) {
      const int lane = std::countr_zero(waiting);
      const Sum whole = add_as_team(subgroup, subgroup.size(), terms, subgroup.broadcast(begin, lane),
                                    subgroup.broadcast(end, lane));
      if (subgroup.lane() == lane) sum = whole;
    }
    return sum;
  }
};

/// Finishes each row that was cut, from the shares of its tiles. A subgroup looks after the tile where it
/// ends.
template <class T, class I>
struct SparseCarries : SparseProduct<T, I> {
  using typename SparseProduct<T, I>::Sum;

  void operator()() const {
    const Item<1> item = current_item();
    const Subgroup subgroup = item.subgroup();
    const Index tile = item.group(0) * subgroup.count() + subgroup.index();
    if (tile + 1 >= this->cuts.size()) return;
    const TileCut<I> from = this->cuts(tile);
    const Index start = this->offsets(from.line);
    if (from.entry == start || from.line == this->cuts(tile + 1).line) return;
    Sum sum{};
    for (Index k = (start + from.line) / tile_pitch + subgroup.lane(); k < tile; k += subgroup.size())
      sum += this->carries[2 * k];
    sum = subgroup.reduce(sum);
    if (subgroup.lane() == 0) this->finish_row(from.line, sum + this->carries[2 * tile + 1]);
  }
};

/// Queues a product whose matrix has rows.
template <class T, class I>
void start_product(const Submission& submission, const SparseProduct<T, I>& product) {
  const Index tiles = product.cuts.size() - 1;
  const auto items_for = [](const PendingLaunch& launch) {
    const int limit = minimum(launch.info().max_group_items, GpuSparseProduct<T, I>::most_items);
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(limit)));
  };
  const CpuSparseProduct<T, I> cpu{product};
  const GpuSparseProduct<T, I> gpu{product};
  const SparseCarries<T, I> carries{product};
  if (wants_cpu_body(submission.queue())) {
    PendingLaunch{submission, descriptor<CpuSparseProduct<T, I>, cpu_body>, &cpu, "sparse product"}.start(
        {.groups = {tiles, 1, 1}, .iterations_per_item = tile_pitch});
    if (product.carries == nullptr) return;
    PendingLaunch{submission, descriptor<SparseCarries<T, I>, cpu_body>, &carries, "sparse carries"}.start(
        flat_geometry(tiles, 1));
  } else {
    const PendingLaunch first{submission, descriptor<GpuSparseProduct<T, I>, gpu_body>, &gpu,
                              "sparse product"};
    first.start(flat_geometry(tiles, items_for(first)));
    if (product.carries == nullptr) return;
    const PendingLaunch second{submission, descriptor<SparseCarries<T, I>, gpu_body>, &carries,
                               "sparse carries"};
    const int items = items_for(second);
    const int width = submission.queue().device().capabilities().subgroup_width;
    second.start(flat_geometry(divide_up(tiles, divide_up(items, width)), items));
  }
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
