// Gaussian elimination with partial pivoting, of a block that fits in local memory. It factors or solves a
// small matrix whole, and chooses the pivots of a large one. Rows stay where they are until they are stored.
#pragma once

#include "kiln/linalg/kernels/slab.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T>
struct Candidate {
  using Code = Encoding<Real<T>>;

  /// The magnitude is LAPACK's. A row that is out of the running has a strength of 0.
  static typename Code::Bits strength_of(const T& x) {
    if constexpr (Complex<T>) {
      return Code::magnitude_bits(std::fabs(x.real()) + std::fabs(x.imag())) + 1;
    } else {
      return Code::magnitude_bits(x) + 1;
    }
  }

  void challenge(const Candidate& other) {
    const bool loses = other.strength > strength || (other.strength == strength && other.row < row);
    strength = loses ? other.strength : strength;
    row = loses ? other.row : row;
  }

  /// Leaves each of a power of two of `lanes` with the best of them all.
  void compete(const Subgroup& subgroup, int lanes) {
    KILN_DETAIL_UNROLL(1)
    for (int mask = 1; mask < lanes; mask *= 2)
      challenge({subgroup.shuffle_xor(strength, mask), subgroup.shuffle_xor(row, mask)});
  }

  typename Code::Bits strength;
  int row;
};

template <class T, bool serial>
struct Elimination : EliminationArguments {
  using Crew = JobTeam<serial>;

  void operator()() const {
    if constexpr (!serial) limit_registers<slab_registers<T>>();
    const Crew team(teams);
    T* const block = team.template local<T>(0);
    int* const order = team.template local<int>(order_at);
    int* const names = team.template local<int>(rows_at);
    // Blocks differ by at most a row, so each has a row for every step.
    const int extra = rows % blocks, part = static_cast<int>(team.part());
    const int begin = part * (rows / blocks) + smaller(part, extra);
    const int height = rows / blocks + (part < extra ? 1 : 0);

    team.each(height, [&](int i) {
      names[i] = candidates != nullptr && !team.is_spare() ? candidates[team.matrix() * rows + begin + i]
                                                           : begin + i;
    });
    team.barrier();
    const Matrix<const T> left = a.at<const T>(team.matrix()), right = b.at<const T>(team.matrix());
    team.load(block, leading, height, columns, a.is_column_major(),
              [&](int i, int j) { return left(names[i], j); });
    team.each(height, sides, false, [&](int i, int j) {
      block[i * leading + columns + j] = b && !team.is_spare() ? right(i, j) : T(i == j ? 1 : 0);
    });
    team.barrier();

    if constexpr (serial) {
      eliminate_in_turn(team, block, order, height);
    } else {
      eliminate_together(team, block, order, height);
    }

    const Matrix<T> out = result.at<T>(team.matrix());
    const int skipped = sides > 0 ? columns : 0;
    team.store(kept_rows, sides > 0 ? sides : columns, false,
               [&](int i, int j) { out(i, j) = block[order[i] * leading + skipped + j]; });
    if (sides == 0 && !team.is_spare()) record_pivots(team, [&](int k) { return names[order[k]]; });
  }

 private:
  /// Where `row` is after `count` exchanges, if it was the pivot of none. Each time that it is in the way, it
  /// goes to where that step's pivot was.
  template <class Pivot>
  static int place_after(int count, int row, const Pivot& pivot) {
    while (row < count) row = pivot(row);
    return row;
  }

  template <class Pivot>
  void record_pivots(const Crew& team, const Pivot& pivot) const {
    team.each(steps, [&](int k) {
      if (winners != nullptr) winners[team.job() * steps + k] = pivot(k);
      if (pivots) pivots.at<int>(team.matrix())(k, 0) = first_row + place_after(k, pivot(k), pivot) + 1;
      if (moves == nullptr) return;
      bool is_pivot = false;
      KILN_DETAIL_UNROLL(1)
      for (int s = 0; s < steps; ++s) is_pivot |= pivot(s) == k;
      int* const entry = moves + team.matrix() * 4 * steps + k;
      entry[0] = pivot(k);
      entry[steps] = k;
      entry[2 * steps] = k;
      entry[3 * steps] = is_pivot ? -1 : place_after(steps, k, pivot);
    });
  }

  void eliminate_in_turn(const Crew& team, T* block, int* order, int height) const {
    const auto row_at = [&](int place) { return block + order[place] * leading; };
    team.each(height, [&](int i) { order[i] = i; });
    for (int k = 0; k < steps; ++k) {
      Candidate<T> best{0, k};
      KILN_DETAIL_UNROLL(1)
      for (int i = k; i < height; ++i) best.challenge({Candidate<T>::strength_of(row_at(i)[k]), i});
      order[k] = std::exchange(order[best.row], int{order[k]});
      const T* const pivot = row_at(k) + k;
      if (*pivot == T{}) team.mark(failed);
      for (int i = k + 1; i < height; ++i) {
        T* const row = row_at(i) + k;
        *row = linalg::over_pivot(*row, *pivot);
        linalg::subtract_row(row + 1, *row, pivot + 1, columns + sides - k - 1);
      }
    }
    for (int k = sides > 0 ? steps - 1 : -1; k >= 0; --k) {
      T* const x = row_at(k) + columns;
      const T pivot = row_at(k)[k];
      team.each(sides, [&](int j) { x[j] = linalg::over_pivot(x[j], pivot); });
      for (int i = 0; i < k; ++i) linalg::subtract_row(row_at(i) + columns, row_at(i)[k], x, sides);
    }
  }

  /// The strongest row of the team. It passes one barrier, so steps use two sets of slots in turn.
  int choose_pivot(const Crew& team, Candidate<T> best, int step) const {
    const Subgroup subgroup = team.item().subgroup();
    const int count = team.size() / subgroup.width();
    Candidate<T>* const slots = team.template local<Candidate<T>>(slots_at) + (step & 1) * count;
    best.compete(subgroup, smaller(team.size(), subgroup.width()));
    if (count > 1 && subgroup.lane() == 0) slots[team.lane() / subgroup.width()] = best;
    team.barrier();
    if (count <= 1) return best.row;
    // A few slots are quicker for each item to read than for the lanes to share.
    const int lanes = count <= 4 ? 1 : smaller(subgroup.width(), 4);
    KILN_DETAIL_UNROLL(1)
    for (int slot = subgroup.lane() & (lanes - 1); slot < count; slot += lanes) best.challenge(slots[slot]);
    best.compete(subgroup, lanes);
    return best.row;
  }

  /// Each item owns a row.
  void eliminate_together(const Crew& team, T* block, int* order, int height) const {
    constexpr int width = Slab<T>::width;
    Slab<T>* const slabs = team.template local<Slab<T>>(slabs_at);
    T* const row = block + smaller(team.lane(), height - 1) * leading;
    const int total = columns + sides;
    bool is_waiting = team.lane() < height;
    int own_step = steps;

    KILN_DETAIL_UNROLL(1)
    for (int first = 0; first < steps; first += width) {
      const int count = smaller(width, steps - first), end = first + count;
      KILN_DETAIL_UNROLL(1)
      for (int k = first; k < end; ++k) {
        const T own = is_waiting ? row[k] : T{};
        const int winner =
            choose_pivot(team, {is_waiting ? Candidate<T>::strength_of(own) : 0, team.lane()}, k);
        if (winner == team.lane()) {
          is_waiting = false;
          own_step = k;
          order[k] = winner;
          if (own == T{}) team.mark(failed);
        } else if (is_waiting) {
          subtract_within_slab(row + k, block + winner * leading + k, own, end - k);
        }
      }
      team.barrier();
      int starts[width];
      unroll<width>([&](int p) { starts[p] = order[smaller(first + p, end - 1)] * leading; });
      team.each(total - end, [&](int j) {
        slabs[end + j] = Slab<T>::substitute(
            count, true, [&](int p) -> T& { return block[starts[p] + end + j]; },
            [&](int p, int s) { return block[starts[p] + first + s]; });
      });
      team.barrier();
      if (is_waiting)
        Slab<T>::gather(count, [&](int p) { return row[first + p]; }).eliminate(row, slabs, end, total);
    }
    if (is_waiting) order[place_after(steps, team.lane(), [&](int k) { return order[k]; })] = team.lane();
    team.barrier();

    KILN_DETAIL_UNROLL(1)
    for (int last = sides > 0 ? steps - 1 : -1; last >= 0; last -= width) {
      const int count = smaller(width, last + 1);
      int starts[width];
      unroll<width>([&](int p) { starts[p] = order[last - smaller(p, last)] * leading; });
      team.each(sides, [&](int j) {
        slabs[columns + j] = Slab<T>::substitute(
            count, false, [&](int p) -> T& { return block[starts[p] + columns + j]; },
            [&](int p, int s) { return block[starts[p] + last - s]; });
      });
      team.barrier();
      if (own_step <= last - count)
        Slab<T>::gather(count, [&](int p) { return row[last - p]; }).eliminate(row, slabs, columns, total);
      team.barrier();
    }
  }

  /// One step, on the `count` columns that are left of a slab. The first of them gets the multiplier.
  static void subtract_within_slab(T* row, const T* pivot, const T& own, int count) {
    const Slab<T> above = Slab<T>::gather(count, [&](int p) { return pivot[p]; });
    const Slab<T> old = Slab<T>::gather(count - 1, [&](int p) { return row[p + 1]; });
    const T multiplier = row[0] = linalg::over_pivot(own, above.values[0]);
    unroll<Slab<T>::width - 1>([&](int p) {
      if (p + 1 < count) row[p + 1] = linalg::minus_product(old.values[p], multiplier, above.values[p + 1]);
    });
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
