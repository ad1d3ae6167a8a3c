// Jacobi's method on two blocks of rows. A small Hermitian matrix is made diagonal in local memory: the
// blocks' part of the diagonal for eigenvalues, and the products of their rows for singular values. Its
// rotations are then applied to the whole rows at once.
#pragma once

#include "kiln/group/reduce.hpp"
#include "kiln/linalg/kernels/team.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

/// Two of an even number of players, who each meet every other once in one round fewer than their number.
struct Match {
  static Match in_round(int round, int table, int players) {
    const int last = players - 1, ahead = round + table, behind = round - table;
    const int first = ahead < last ? ahead : ahead - last;
    const int second = table == 0 ? last : behind < 0 ? behind + last : behind;
    return {smaller(first, second), first < second ? second : first};
  }

  int low, high;
};

/// A plane rotation, kept as its difference from the identity so that small ones lose nothing to rounding.
template <class T>
struct Turn {
  /// What it adds to `x` and to `y`.
  T first_change(const T& x, const T& y) const { return linalg::minus_product(x * -versine, sine, y); }
  T second_change(const T& x, const T& y) const {
    return linalg::plus_product(y * -versine, linalg::conjugated(sine), x);
  }
  void apply(T& x, T& y) const {
    const T change = first_change(x, y);
    y += second_change(x, y);
    x += change;
  }
  Turn conjugate() const { return {linalg::conjugated(sine), versine, rows}; }

  T sine;
  Real<T> versine;
  Match rows;
};

template <class T, bool serial>
struct Jacobi : JacobiArguments {
  using R = Real<T>;
  using Crew = JobTeam<serial>;
  static constexpr R epsilon = std::numeric_limits<R>::epsilon();

  void operator()() const {
    const Crew team(teams);
    if (sweep > 0 && !any(team, !team.is_spare() && kiln::atomic_load(sweeps[team.matrix()]) >= sweep))
      return;
    const Pair pair{Match::in_round(round, static_cast<int>(team.part()), blocks), block_rows, rows};
    T* const small = team.template local<T>(0);
    T* const change = team.template local<T>(change_at);
    const bool turns_columns = action == Rotating::hermitian_columns;
    Matrix<T> whole = x.at<T>(team.matrix());
    if (turns_columns) std::swap(whole.row_stride, whole.column_stride);
    const Matrix<T> kept = rotations.at<T>(team.job());

    bool found_work = false;
    KILN_DETAIL_UNROLL(1)
    for (int pass = 0; pass < passes; ++pass) {
      team.each(order(), order(), false, [&](int i, int j) {
        change[i * leading() + j] = turns_columns && !team.is_spare() ? linalg::conjugated(kept(i, j)) : T{};
        small[i * leading() + j] =
            action == Rotating::hermitian_rows ? hermitian_part(team, whole, pair, i, j) : T{};
      });
      if (action == Rotating::rows_apart) add_products(team, whole, pair, small);
      team.barrier();
      if (!turns_columns) found_work = diagonalize(team, small, change);
      if (action == Rotating::hermitian_rows) {
        team.store(order(), order(), false, [&](int i, int j) {
          if (pair.has(i) && pair.has(j)) whole(pair.row(i), pair.row(j)) = small[i * leading() + j];
          if (rotations) kept(i, j) = change[i * leading() + j];
        });
      }
      team.barrier();
      rotate_rows(team, whole, pair, change);
      if (passes > 1 && !any(team, found_work)) break;
    }
    if (found_work) team.mark(sweeps, sweep + 1);
  }

 private:
  /// The rows of two blocks, of which the last may lie past the end of the matrix.
  struct Pair {
    int row(int i) const { return i < size ? blocks.low * size + i : (blocks.high - 1) * size + i; }
    bool has(int i) const { return row(i) < rows; }
    bool holds(int other) const {
      const auto within = [&](int block) { return other >= block * size && other < (block + 1) * size; };
      return other < rows && (within(blocks.low) || within(blocks.high));
    }

    Match blocks;
    int size, rows;
  };

  int order() const { return 2 * block_rows; }
  int leading() const { return order() + 1; }

  static bool any(const Crew& team, bool condition) {
    if constexpr (serial) {
      return condition;
    } else {
      return kiln::group_any(team.item(), condition);
    }
  }

  /// Rounding leaves a matrix slightly skew, and no rotation could remove that part.
  static T hermitian_part(const Crew& team, const Matrix<T>& whole, const Pair& pair, int i, int j) {
    if (team.is_spare() || !pair.has(i) || !pair.has(j)) return T{};
    return (whole(pair.row(i), pair.row(j)) + linalg::conjugated(whole(pair.row(j), pair.row(i)))) * R{0.5};
  }

  void load_strip(const Crew& team, const Matrix<T>& whole, const Pair& pair, int first, int count) const {
    team.each(order(), count, false, [&](int i, int j) {
      team.template local<T>(strip_at)[i * (strip | 1) + j] =
          pair.has(i) && !team.is_spare() ? whole(pair.row(i), first + j) : T{};
    });
    team.barrier();
  }

  /// Calls `finish(i, j, sum)` with each element of a product that has a row for each of the pair's.
  template <class Right, class Finish>
  void multiply(const Crew& team, const T* left, int left_leading, int terms, int count, const Right& right,
                const Finish& finish) const {
    constexpr int band = 4;
    team.each((order() + band - 1) / band, count, false, [&](int which, int j) {
      T sums[band] = {};
      KILN_DETAIL_UNROLL(1)
      for (int k = 0; k < terms; ++k) {
        const T factor = right(k, j);
        unroll<band>([&](int n) {
          sums[n] = linalg::plus_product(
              sums[n], left[smaller(which * band + n, order() - 1) * left_leading + k], factor);
        });
      }
      unroll<band>([&](int n) {
        if (which * band + n < order()) finish(which * band + n, j, sums[n]);
      });
    });
    team.barrier();
  }

  void add_products(const Crew& team, const Matrix<T>& whole, const Pair& pair, T* small) const {
    const T* const part = team.template local<T>(strip_at);
    KILN_DETAIL_UNROLL(1)
    for (int first = 0; first < rows; first += strip) {
      const int count = smaller(strip, rows - first);
      load_strip(team, whole, pair, first, count);
      multiply(
          team, part, strip | 1, count, order(),
          [&](int k, int j) { return linalg::conjugated(part[j * (strip | 1) + k]); },
          [&](int i, int j, const T& sum) { small[i * leading() + j] += sum; });
    }
  }

  void rotate_rows(const Crew& team, const Matrix<T>& whole, const Pair& pair, const T* change) const {
    const T* const part = team.template local<T>(strip_at);
    const bool skips_block = action != Rotating::rows_apart;
    KILN_DETAIL_UNROLL(1)
    for (int first = skips_block && blocks == 2 ? rows : 0; first < columns; first += strip) {
      const int count = smaller(strip, columns - first);
      load_strip(team, whole, pair, first, count);
      multiply(
          team, change, leading(), order(), count, [&](int k, int j) { return part[k * (strip | 1) + j]; },
          [&](int i, int j, const T& sum) {
            if (pair.has(i) && !team.is_spare() && !(skips_block && pair.holds(first + j)))
              whole(pair.row(i), first + j) = part[i * (strip | 1) + j] + sum;
          });
    }
  }

  /// Whether this item found work that calls for another look. That is any work at all, unless `small` is the
  /// whole matrix and has become diagonal.
  bool diagonalize(const Crew& team, T* small, T* change) const {
    Turn<T>* const turns = team.template local<Turn<T>>(turns_at);
    const bool is_whole = action == Rotating::hermitian_rows && blocks == 2;
    bool found_work = false;
    KILN_DETAIL_UNROLL(1)
    for (int inner = 0; inner < inner_sweeps; ++inner) {
      bool is_busy = false;
      KILN_DETAIL_UNROLL(1)
      for (int step = 0; step < order() - 1; ++step) {
        team.each(block_rows, [&](int table) {
          turns[table] = annihilate(small, Match::in_round(step, table, order()), is_busy);
        });
        team.barrier();
        turn_others(team, turns, small);
        if (!is_whole || columns > rows) accumulate(team, turns, change);
        team.barrier();
      }
      if (is_whole || inner == 0) found_work = is_busy;
      if (!any(team, is_busy)) break;
    }
    return found_work;
  }

  /// The rotation that clears one element, which it applies to its own two rows and columns. The matrix has
  /// been scaled to about 1. Elements that rounding alone could explain are cleared, but are no work.
  Turn<T> annihilate(T* small, Match match, bool& is_busy) const {
    const auto at = [&](int i, int j) -> T& { return small[i * leading() + j]; };
    const R first = linalg::real_part(at(match.low, match.low));
    const R second = linalg::real_part(at(match.high, match.high));
    const T element = at(match.low, match.high);
    const R size = linalg::magnitude(element);
    const R noise = epsilon * std::sqrt(std::fabs(first)) * std::sqrt(std::fabs(second));
    constexpr R tiny = epsilon * epsilon;
    const bool is_hermitian = action == Rotating::hermitian_rows;
    const bool matters =
        is_hermitian ? size > tiny : smaller(std::fabs(first), std::fabs(second)) > tiny * tiny;
    if (!matters || !(2 * size > noise)) return {T{}, 0, match};
    is_busy |= is_hermitian ? size > noise && size > epsilon / 8 : size > noise * static_cast<R>(tolerance);

    const R gap = second - first;
    const R tangent =
        std::copysign(2 * size / (std::fabs(gap) + linalg::length_of_pair(std::fabs(gap), 2 * size)), gap);
    const R secant = std::sqrt(1 + tangent * tangent);
    const R sine = tangent / secant;
    at(match.low, match.low) = T(first - tangent * size);
    at(match.high, match.high) = T(second + tangent * size);
    at(match.low, match.high) = at(match.high, match.low) = T{};
    return {element / size * sine, sine * tangent / (1 + secant), match};
  }

  /// Two rotations meet in four elements, and in their mirror images. Each rotation takes those that it
  /// shares with the next half of the others.
  void turn_others(const Crew& team, const Turn<T>* turns, T* small) const {
    const auto at = [&](int i, int j) -> T& { return small[i * leading() + j]; };
    team.each(block_rows / 2, block_rows, false, [&](int gap, int table) {
      const int ahead = table + gap + 1;
      if (2 * (gap + 1) == block_rows && ahead >= block_rows) return;
      const Turn<T> down = turns[table],
                    across = turns[ahead < block_rows ? ahead : ahead - block_rows].conjugate();
      if (down.sine == T{} && across.sine == T{}) return;
      const int is[] = {down.rows.low, down.rows.high}, js[] = {across.rows.low, across.rows.high};
      T values[4];
      unroll<4>([&](int n) { values[n] = at(is[n / 2], js[n % 2]); });
      unroll<2>([&](int n) { down.apply(values[n], values[2 + n]); });
      unroll<2>([&](int n) { across.apply(values[2 * n], values[2 * n + 1]); });
      unroll<4>([&](int n) {
        at(is[n / 2], js[n % 2]) = values[n];
        at(js[n % 2], is[n / 2]) = linalg::conjugated(values[n]);
      });
    });
  }

  void accumulate(const Crew& team, const Turn<T>* turns, T* change) const {
    const auto turn_column = [&](const Turn<T>& turn, Index j) {
      T& x = change[turn.rows.low * leading() + j];
      T& y = change[turn.rows.high * leading() + j];
      const T upper = x + R(j == turn.rows.low ? 1 : 0), lower = y + R(j == turn.rows.high ? 1 : 0);
      x += turn.first_change(upper, lower);
      y += turn.second_change(upper, lower);
    };
    if constexpr (serial) {
      team.each(block_rows, [&](int table) {
        const Turn<T> turn = turns[table];
        if (turn.sine != T{}) for_each_independent(order(), [&](Index j) { turn_column(turn, j); });
      });
    } else {
      team.each(block_rows, order(), false, [&](int table, int j) {
        const Turn<T> turn = turns[table];
        if (turn.sine != T{}) turn_column(turn, j);
      });
    }
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
