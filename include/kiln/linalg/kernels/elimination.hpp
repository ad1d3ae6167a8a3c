// Gaussian elimination with partial pivoting, of a block that fits in local memory. It factors or solves a
// small matrix whole, and chooses the pivots of a large one. Rows stay where they are until they are stored.
#pragma once

#include "kiln/linalg/kernels/slab.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

/// How good a pivot is, by LAPACK's magnitude. That leaves 0 for a row that is out of the running.
template <class T>
auto strength_of(const T& x) {
  if constexpr (Complex<T>) {
    return Encoding<Real<T>>::magnitude_bits(std::fabs(x.real()) + std::fabs(x.imag())) + 1;
  } else {
    return Encoding<T>::magnitude_bits(x) + 1;
  }
}

/// The first lane with the greatest `strength`, in the caller's run of a power of two of `lanes`.
template <class Bits>
int strongest_lane(const Subgroup& subgroup, Bits strength, int lanes) {
  const int first = subgroup.lane() & -lanes;
  const auto holders_of_greatest = [&](std::uint32_t word, bool competes) {
    std::uint32_t greatest = competes ? word : 0;
    unroll<6>([&](int bit) {
      if (1 << bit < smaller(lanes, subgroup.width()))
        greatest = kiln::maximum(greatest, subgroup.shuffle_xor(greatest, 1 << bit));
    });
    return subgroup.ballot(competes && word == greatest) >> first & ~std::uint64_t{0} >> (64 - lanes);
  };
  std::uint64_t holders =
      holders_of_greatest(static_cast<std::uint32_t>(strength >> 8 * (sizeof(Bits) - 4)), true);
  if constexpr (sizeof(Bits) == 8) {
    // The upper halves nearly always decide.
    if (subgroup.any((holders & (holders - 1)) != 0 && strength != 0))
      holders = holders_of_greatest(static_cast<std::uint32_t>(strength),
                                    (holders >> (subgroup.lane() - first) & 1) != 0);
  }
  return first + __builtin_ctzll(holders);
}

template <class T, bool serial>
struct Elimination : EliminationArguments {
  using Crew = JobTeam<serial>;
  using Strength = typename Encoding<Real<T>>::Bits;

  void operator()() const {
    if constexpr (!serial) limit_registers<slab_registers<T>>();
    const Crew team(teams);
    int* const order = team.template local<int>(order_at);
    int* const names = team.template local<int>(rows_at);
    // Blocks differ by at most a row, so each has a row for every step.
    const auto part = static_cast<int>(team.part());
    const int begin = part * block_rows + smaller(part, longer_blocks);
    const Block<T> block{team.template local<T>(0), block_rows + (part < longer_blocks ? 1 : 0), columns,
                         leading};

    Matrix<const T> left = a.at<const T>(team.matrix());
    team.each(candidates != nullptr ? block.rows : 0,
              [&](int i) { names[i] = candidates[team.matrix() * rows + begin + i]; });
    team.barrier();
    if (candidates != nullptr) {
      team.load(block, [&](int i, int j) { return left(names[i], j); });
    } else {
      left.data = &left(begin, 0);
      team.copy_in(block, left);
    }
    const Matrix<const T> right = b.at<const T>(team.matrix());
    team.each(block.rows, sides,
              [&](int i, int j) { block(i, columns + j) = b ? right(i, j) : T(i == j ? 1 : 0); });
    team.barrier();

    if constexpr (serial) {
      eliminate_in_turn(team, block, order);
    } else {
      const int own_step = eliminate_together(team, block, order);
      substitute_together(team, block, order, own_step);
    }

    const Matrix<T> out = result.at<T>(team.matrix());
    const int skipped = sides > 0 ? columns : 0;
    team.store(kept_rows, sides > 0 ? sides : columns,
               [&](int i, int j) { out(i, j) = block(order[i], skipped + j); });
    if (sides == 0 && !team.is_spare())
      record_pivots(team, [&](int k) { return candidates != nullptr ? names[order[k]] : begin + order[k]; });
  }

 private:
  /// Where `row` is after `count` exchanges, if it was the pivot of none. Each time that it is in the way, it
  /// goes to where that step's pivot was.
  template <class Chosen>
  static int place_after(int count, int row, const Chosen& chosen) {
    while (row < count) row = chosen(row);
    return row;
  }

  template <class Chosen>
  void record_pivots(const Crew& team, const Chosen& chosen) const {
    team.each(steps, [&](int k) {
      if (winners != nullptr) winners[team.job() * steps + k] = chosen(k);
      if (pivots) pivots.at<int>(team.matrix())(k, 0) = first_row + place_after(k, chosen(k), chosen) + 1;
      if (moves == nullptr) return;
      bool is_pivot = false;
      KILN_DETAIL_UNROLL(4)
      for (int s = 0; s < steps; ++s) is_pivot |= chosen(s) == k;
      int* const entry = moves + team.matrix() * 4 * steps + k;
      entry[0] = chosen(k);
      entry[steps] = k;
      entry[2 * steps] = k;
      entry[3 * steps] = is_pivot ? -1 : place_after(steps, k, chosen);
    });
  }

  void eliminate_in_turn(const Crew& team, const Block<T>& block, int* order) const {
    const auto row_at = [&](int place) { return &block(order[place], 0); };
    team.each(block.rows, [&](int i) { order[i] = i; });
    for (int k = 0; k < steps; ++k) {
      int best = k;
      Strength greatest = 0;
      KILN_DETAIL_UNROLL(1)
      for (int i = k; i < block.rows; ++i) {
        const Strength strength = linalg::strength_of(row_at(i)[k]);
        best = strength > greatest ? i : best;
        greatest = kiln::maximum(greatest, strength);
      }
      std::swap(order[k], order[best]);
      const T* const pivot = row_at(k) + k;
      if (*pivot == T{}) team.mark(failed);
      for (int i = k + 1; i < block.rows; ++i) {
        T* const row = row_at(i) + k;
        *row = linalg::over_pivot(*row, *pivot);
        linalg::subtract_row(row + 1, *row, pivot + 1, columns + sides - k - 1);
      }
    }
    for (int k = sides > 0 ? steps - 1 : -1; k >= 0; --k) {
      const T* const row = row_at(k);
      T* const x = row_at(k) + columns;
      linalg::subtract_rows(
          x, sides, steps - 1 - k, [&](int s) { return row[k + 1 + s]; },
          [&](int s) { return row_at(k + 1 + s) + columns; });
      team.each(sides, [&](int j) { x[j] = linalg::over_pivot(x[j], row[k]); });
    }
  }

  struct Choice {
    const Slab<T>* pivot;
    bool is_own;
  };

  /// The strongest item of each subgroup offers its part of the slab, and all take the best of those. That
  /// passes one barrier, so the steps use two sets of slots in turn.
  Choice choose_pivot(const Crew& team, const Slab<T>& own, Strength strength, int step) const {
    const Subgroup subgroup = team.item().subgroup();
    const int count = (team.size() - 1) / subgroup.width() + 1, own_slot = team.lane() / subgroup.width();
    Slab<T>* const offers = team.template local<Slab<T>>(offers_at) + (step & 1) * count;
    Strength* const strengths = team.template local<Strength>(strengths_at) + (step & 1) * count;
    const bool offers_own =
        linalg::strongest_lane(subgroup, strength, smaller(team.size(), subgroup.width())) == subgroup.lane();
    if (offers_own) {
      offers[own_slot] = own;
      strengths[own_slot] = strength;
    }
    team.barrier();
    int best = 0;
    if (count == 2) {
      best = strengths[1] > strengths[0] ? 1 : 0;
    } else if (count > 2) {
      Strength greatest = 0;
      KILN_DETAIL_UNROLL(1)
      for (int slot = subgroup.lane(); slot < count; slot += subgroup.width()) {
        best = strengths[slot] > greatest ? slot : best;
        greatest = kiln::maximum(greatest, strengths[slot]);
      }
      best = subgroup.shuffle(best, linalg::strongest_lane(subgroup, greatest, subgroup.width()));
    }
    return {offers + best, offers_own && best == own_slot};
  }

  /// Each item owns a row. Returns the step whose pivot that became, or else the number of steps.
  int eliminate_together(const Crew& team, const Block<T>& block, int* order) const {
    constexpr int width = Slab<T>::width;
    Slab<T>* const slabs = team.template local<Slab<T>>(slabs_at);
    const bool has_row = team.lane() < block.rows;
    T* const row = &block(has_row ? team.lane() : 0, 0);
    const int total = columns + sides;
    int own_step = has_row ? steps : -1;

    linalg::repeat(steps, width, [&](int first) {
      const int count = smaller(width, steps - first), end = first + count;
      // The columns that are left move down, so that the step's own is always the first, in a register.
      Slab<T> rest{};
      if (own_step == steps) rest = Slab<T>::gather(count, [&](int p) { return row[first + p]; });
      linalg::repeat(count, 1, [&](int within) {
        const int k = first + within;
        const Choice choice =
            choose_pivot(team, rest, own_step == steps ? linalg::strength_of(rest.values[0]) : 0, k);
        if (choice.is_own) own_step = k;
        if (own_step != steps) return;
        const Slab<T> pivot = *choice.pivot;
        const T multiplier = row[k] = linalg::over_pivot(rest.values[0], pivot.values[0]);
        unroll<width - 1>([&](int p) {
          rest.values[p] = linalg::minus_product(rest.values[p + 1], multiplier, pivot.values[p + 1]);
        });
      });
      if (own_step >= first && own_step < end) {
        rest.scatter(end - own_step, [&](int p) -> T& { return row[own_step + p]; });
        order[own_step] = team.lane();
        if (rest.values[0] == T{}) team.mark(failed);
      }
      team.barrier();
      team.each(total - end, [&](int j) {
        slabs[end + j] = Slab<T>::substitute(
            count, [&](int p) -> T& { return block(order[first + p], end + j); },
            [&](int p, int s) { return block(order[first + p], first + smaller(s, count - 1)); },
            [](int /*p*/, const T& x) { return x; });
      });
      team.barrier();
      if (own_step == steps && end < total)
        Slab<T>::gather(width, [&](int p) { return row[first + p]; }).eliminate(row, slabs, end, total);
    });
    if (own_step == steps)
      order[place_after(steps, team.lane(), [&](int k) { return order[k]; })] = team.lane();
    if (sides > 0 && has_row) team.template local<Pivot<T>>(pivots_at)[own_step] = Pivot<T>(row[own_step]);
    team.barrier();
    return own_step;
  }

  /// Solves the upper triangle, from its last row to its first.
  void substitute_together(const Crew& team, const Block<T>& block, const int* order, int own_step) const {
    constexpr int width = Slab<T>::width;
    Slab<T>* const slabs = team.template local<Slab<T>>(slabs_at);
    const Pivot<T>* const diagonal = team.template local<Pivot<T>>(pivots_at);
    linalg::repeat(sides > 0 ? steps : 0, width, [&](int done) {
      const int last = steps - 1 - done;
      team.each(sides, [&](int j) {
        slabs[columns + j] = Slab<T>::substitute(
            smaller(width, last + 1), [&](int p) -> T& { return block(order[last - p], columns + j); },
            [&](int p, int s) { return block(order[last - p], last - smaller(s, last)); },
            [&](int p, const T& rest) { return diagonal[last - p].divide(rest); });
      });
      team.barrier();
      if (sides > 0 && own_step >= 0 && own_step <= last - width) {
        T* const row = &block(team.lane(), 0);
        Slab<T>::gather(width, [&](int p) {
          return row[last - p];
        }).eliminate(row, slabs, columns, columns + sides);
      }
      team.barrier();
    });
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
