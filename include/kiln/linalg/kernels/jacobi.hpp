// Jacobi's method on two blocks of rows. A small Hermitian matrix is made diagonal in local memory: the
// blocks' part of the diagonal for eigenvalues, and the products of their rows for singular values. Its
// rotations are then applied to the whole rows at once.
#pragma once

#include "kiln/kernel/local.hpp"
#include "kiln/kernel/math.hpp"
#include "kiln/linalg/kernels/team.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

struct Match {
  /// Two of an even number of players, who each meet every other once in one round fewer than their number.
  static Match among(int players, int round, int table) {
    const int last = players - 1, ahead = round + table, behind = round - table;
    const int first = ahead < last ? ahead : ahead - last;
    const int second = table == 0 ? last : behind < 0 ? behind + last : behind;
    return {smaller(first, second), first < second ? second : first};
  }
  /// One of the first `tables` players and one of the next, who all meet in as many rounds.
  static Match between(int tables, int round, int table) {
    return {table, round + table < tables ? tables + round + table : round + table};
  }

  int low, high;
};

/// A plane rotation, kept as its difference from the identity so that small ones lose nothing to rounding.
template <class T>
struct alignas(16) Turn {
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

/// Lets all the teams of a group agree on whether to go on. Unlike `group_any`, it has no barrier under a
/// condition.
template <bool serial>
class Votes {
 public:
  Votes(const JobTeam<serial>& team, int& slot) : team_(team), slot_(slot) {
    if (team.item().local(0) == 0) slot = 0;
  }

  bool any(bool condition) {
    if constexpr (serial) return condition;
    team_.barrier();
    ++ballot_;
    if (condition) kiln::atomic_store(slot_, ballot_, Order::relaxed, Scope::group);
    team_.barrier();
    return slot_ == ballot_;
  }

 private:
  const JobTeam<serial>& team_;
  int& slot_;
  int ballot_ = 0;
};

template <class T, bool serial>
struct Jacobi : JacobiArguments {
  using R = Real<T>;
  using Crew = JobTeam<serial>;
  using Code = Encoding<R>;
  static constexpr R epsilon = std::numeric_limits<R>::epsilon();

  void operator()() const {
    if constexpr (!serial) limit_registers<sizeof(T) == 4 ? 80 : sizeof(T) == 8 ? 96 : 128>();
    const Crew team(teams);
    const Local<int> slot(team.item());
    Votes<serial> votes(team, *slot.data());
    if (!votes.any(sweep == 0 || kiln::atomic_load(sweeps[team.matrix()]) >= sweep)) return;
    const auto part = static_cast<int>(team.part());
    const Pair pair{x.at<T>(team.matrix()), Match::among(blocks, round, part / shares), block_rows, rows,
                    part % shares};
    const Index number = team.matrix() * (blocks / 2) + part / shares;
    const Block<T> small{team.template local<T>(0), order(), order(), order() + 1};
    const Block<T> change{team.template local<T>(change_at), order(), order(), order() + 1};

    bool found_work = false, goes_on = false;
    int pass = 0;
    KILN_DETAIL_UNROLL(1)
    do {
      team.each(order(), order(), [&](int i, int j) {
        const bool reads = !team.is_spare() && !multiplies;
        change(i, j) =
            reads && !diagonalizes ? linalg::conjugated(rotations.at<T>(number)(i, j), conjugate) : T{};
        small(i, j) = !reads || !diagonalizes ? T{}
                      : is_hermitian          ? pair.hermitian_part(i, j)
                                              : total(number, i, j);
      });
      add_products(team, pair, small);
      found_work = diagonalize(team, votes, small, change);
      team.store(diagonalizes || multiplies ? order() : 0, order(), [&](int i, int j) {
        if (!diagonalizes) products.at<T>(team.job())(i, j) = small(i, j);
        if (diagonalizes && rotations) rotations.at<T>(number)(i, j) = change(i, j);
        if (is_hermitian && pair.has(i) && pair.has(j)) pair.whole(pair.row(i), pair.row(j)) = small(i, j);
      });
      goes_on = votes.any(found_work);
      rotate_rows(team, pair, change, rotates && (goes_on || passes == 1));
    } while (goes_on && ++pass < passes);
    if (found_work) team.mark(sweeps, sweep + 1);
  }

 private:
  /// The rows of two blocks, which may reach past the end of the matrix.
  struct Pair {
    int row(int i) const { return i < size ? blocks.low * size + i : (blocks.high - 1) * size + i; }
    bool has(int i) const { return row(i) < rows; }
    bool holds(int other) const {
      const auto within = [&](int block) { return other >= block * size && other < (block + 1) * size; };
      return other < rows && (within(blocks.low) || within(blocks.high));
    }
    /// Rounding leaves a matrix slightly skew, and no rotation could remove that part.
    T hermitian_part(int i, int j) const {
      return has(i) && has(j) ? (whole(row(i), row(j)) + linalg::conjugated(whole(row(j), row(i)))) * R{0.5}
                              : T{};
    }

    Matrix<T> whole;
    Match blocks;
    int size, rows, share;
  };

  int order() const { return 2 * block_rows; }

  T total(Index pair, int i, int j) const {
    T sum{};
    for (int share = 0; share < earlier_shares; ++share)
      sum += products.at<T>(pair * earlier_shares + share)(i, j);
    return sum;
  }

  /// Calls `finish(i, j, sum)` with each element of the product of `left(i, k)`, which has a row for each of
  /// the pair's, and `right`. On the CPU it reads up to `lanes` elements past the end of a row of that.
  template <class Left, class Finish>
  void multiply(const Crew& team, const Left& left, const Block<T>& right, const Finish& finish) const {
    constexpr int band = 4, lanes = serial ? static_cast<int>(64 / sizeof(T)) : 1;
    team.barrier();
    team.each((order() + band - 1) / band, (right.columns + lanes - 1) / lanes, [&](int down, int across) {
      T sums[band][lanes] = {};
      KILN_DETAIL_UNROLL((serial ? 1 : 4))
      for (int k = 0; k < right.rows; ++k) {
        const T* const factors = &right(k, across * lanes);
        unroll<band>([&](int n) {
          const T factor = left(smaller(down * band + n, order() - 1), k);
          for_each_independent(
              lanes, [&](Index j) { sums[n][j] = linalg::plus_product(sums[n][j], factor, factors[j]); });
        });
      }
      unroll<band>([&](int n) {
        const int count = down * band + n < order() ? smaller(lanes, right.columns - across * lanes) : 0;
        KILN_DETAIL_UNROLL(1)
        for (int j = 0; j < count; ++j) finish(down * band + n, across * lanes + j, sums[n][serial ? j : 0]);
      });
    });
    team.barrier();
  }

  /// Calls `f(first, count)` with each of the job's strips of some columns, of which some may be empty.
  template <class F>
  void each_strip(const Pair& pair, int begin, int end, const F& f) const {
    linalg::repeat(end - begin, shares * strip, [&](int done) {
      const int first = begin + done + pair.share * strip;
      f(first, first < end ? smaller(strip, end - first) : 0);
    });
  }

  void add_products(const Crew& team, const Pair& pair, const Block<T>& small) const {
    T* const room = team.template local<T>(strip_at);
    each_strip(pair, 0, multiplies ? rows : 0, [&](int first, int count) {
      const Block<T> adjoint{room, count, count > 0 ? order() : 0, order() + 1};
      team.load(Block<T>{room, order(), count, 1, adjoint.row_stride}, [&](int i, int j) {
        return pair.has(i) ? linalg::conjugated(pair.whole(pair.row(i), first + j)) : T{};
      });
      multiply(
          team, [&](int i, int k) { return linalg::conjugated(adjoint(k, i)); }, adjoint,
          [&](int i, int j, const T& sum) { small(i, j) += sum; });
    });
  }

  /// A Hermitian matrix's own block has been stored already, and more exactly.
  void rotate_rows(const Crew& team, const Pair& pair, const Block<T>& change, bool is_wanted) const {
    const auto is_left = [&](int i, int column) {
      return pair.has(i) && !(is_hermitian && pair.holds(column));
    };
    each_strip(pair, is_hermitian && blocks == 2 ? rows : 0, is_wanted ? columns : 0,
               [&](int first, int count) {
                 const Block<T> part{team.template local<T>(strip_at), order(), count, strip};
                 team.load(part, [&](int i, int j) {
                   return is_left(i, first + j) ? pair.whole(pair.row(i), first + j) : T{};
                 });
                 multiply(team, change, part, [&](int i, int j, const T& sum) {
                   if (is_left(i, first + j) && !team.is_spare())
                     pair.whole(pair.row(i), first + j) = part(i, j) + sum;
                 });
               });
  }

  /// Whether this item found work that calls for another look. For a pair of many that is any in one sweep,
  /// in which rows of one block meet each other only in the first round. A whole matrix is swept until none
  /// is left.
  bool diagonalize(const Crew& team, Votes<serial>& votes, const Block<T>& small,
                   const Block<T>& change) const {
    Turn<T>* const turns = team.template local<Turn<T>>(turns_at);
    const bool is_whole = blocks == 2, keeps_change = !is_whole || !is_hermitian || columns > rows;
    bool found_work = false, goes_on = false;
    int inner = 0;
    KILN_DETAIL_UNROLL(1)
    do {
      bool has_work = false;
      team.each(is_whole ? order() : 0, order(),
                [&](int i, int j) { has_work |= i < j && examine(small, {i, j}).is_work; });
      // The products of rows are only as good as rounding allows, so they are found anew after any rotation.
      if (is_hermitian || inner == 0) found_work = has_work;
      goes_on = votes.any(is_whole ? has_work : diagonalizes);
      const int tables = goes_on ? block_rows : 0;
      linalg::repeat(round == 0 ? 2 * tables - 1 : tables, 1, [&](int step) {
        team.each(tables, [&](int table) {
          const Match match =
              round == 0 ? Match::among(order(), step, table) : Match::between(tables, step, table);
          const Plane plane = examine(small, match);
          found_work |= plane.is_work && !is_whole;
          turns[table] = plane.is_cleared ? clear(small, match, plane) : Turn<T>{T{}, 0, match};
        });
        team.barrier();
        if (goes_on) turn_others(team, turns, small);
        if (goes_on && keeps_change) accumulate(team, turns, change);
        team.barrier();
      });
    } while (goes_on && ++inner < inner_sweeps);
    return found_work;
  }

  /// Two rows and columns of a matrix that has been scaled to about 1.
  struct Plane {
    R first, second;
    /// Half the gap between those, and the element off the diagonal, in units in which no square that matters
    /// leaves the range.
    R gap;
    T element;
    int exponent;
    /// An element that rounding alone could explain may be cleared, but is no work.
    bool is_cleared, is_work;
  };

  Plane examine(const Block<T>& small, Match match) const {
    const R first = linalg::real_part(small(match.low, match.low));
    const R second = linalg::real_part(small(match.high, match.high));
    const T element = small(match.low, match.high);
    const int exponent = Code::exponent(kiln::maximum(Code::field(element), Code::field(second - first)));
    const R scale = Code::two_to(-exponent), square = linalg::squared_magnitude(element * scale);
    const R noise = std::fabs(first * (epsilon * scale)) * std::fabs(second * (epsilon * scale));
    const R size =
        is_hermitian ? linalg::squared_magnitude(element) : smaller(std::fabs(first), std::fabs(second));
    const bool is_cleared = size > epsilon * epsilon * epsilon * epsilon && 4 * square > noise;
    const bool is_large = is_hermitian ? square > noise && size > epsilon * epsilon / 64
                                       : square > noise * static_cast<R>(tolerance * tolerance);
    return {first,    second,     (second - first) * scale / 2, element * scale,
            exponent, is_cleared, is_cleared && is_large};
  }

  /// The rotation that clears the element, which it applies to its own two rows and columns.
  static Turn<T> clear(const Block<T>& small, Match match, const Plane& plane) {
    const R gap = plane.gap, square = linalg::squared_magnitude(plane.element);
    // By the formulas for half of an angle.
    const R inverse_length = kiln::rsqrt(gap * gap + square);
    const R squared_cosine = (1 + std::fabs(gap) * inverse_length) / 2, secant = kiln::rsqrt(squared_cosine);
    const R ratio = std::copysign(inverse_length * secant / 2, gap);
    const R shift = square * ratio * secant * Code::two_to(plane.exponent);
    small(match.low, match.low) = T(plane.first - shift);
    small(match.high, match.high) = T(plane.second + shift);
    small(match.low, match.high) = small(match.high, match.low) = T{};
    const T sine = plane.element * ratio;
    return {sine, linalg::squared_magnitude(sine) / (1 + squared_cosine * secant), match};
  }

  /// Two rotations meet in four elements, and in their mirror images. Each rotation takes those that it
  /// shares with the next half of the others.
  void turn_others(const Crew& team, const Turn<T>* turns, const Block<T>& small) const {
    team.each(block_rows / 2, block_rows, [&](int gap, int table) {
      const int ahead = table + gap + 1;
      if (2 * (gap + 1) == block_rows && ahead >= block_rows) return;
      const Turn<T> down = turns[table],
                    across = turns[ahead < block_rows ? ahead : ahead - block_rows].conjugate();
      if (down.sine == T{} && across.sine == T{}) return;
      const int is[] = {down.rows.low, down.rows.high}, js[] = {across.rows.low, across.rows.high};
      T values[4];
      unroll<4>([&](int n) { values[n] = small(is[n / 2], js[n % 2]); });
      unroll<2>([&](int n) { down.apply(values[n], values[2 + n]); });
      unroll<2>([&](int n) { across.apply(values[2 * n], values[2 * n + 1]); });
      unroll<4>([&](int n) {
        small(is[n / 2], js[n % 2]) = values[n];
        small(js[n % 2], is[n / 2]) = linalg::conjugated(values[n]);
      });
    });
  }

  void accumulate(const Crew& team, const Turn<T>* turns, const Block<T>& change) const {
    const auto turn_column = [&](const Turn<T>& turn, int j) {
      const T x = change(turn.rows.low, j), y = change(turn.rows.high, j);
      const T upper = x + R(j == turn.rows.low ? 1 : 0), lower = y + R(j == turn.rows.high ? 1 : 0);
      change(turn.rows.low, j) = x + turn.first_change(upper, lower);
      change(turn.rows.high, j) = y + turn.second_change(upper, lower);
    };
    if constexpr (serial) {
      team.each(block_rows, [&](int table) {
        const Turn<T> turn = turns[table];
        if (turn.sine != T{})
          for_each_independent(order(), [&](Index j) { turn_column(turn, static_cast<int>(j)); });
      });
    } else {
      team.each(block_rows, order(), [&](int table, int j) { turn_column(Turn<T>(turns[table]), j); });
    }
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
