// Householder reflections of a block of rows: finding those that make it triangular, and applying them to a
// strip of other columns. In each step, one pass finds the products of a column with all the others and with
// itself.
#pragma once

#include "kiln/linalg/kernels/reflector.hpp"
#include "kiln/linalg/kernels/slab.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T, bool serial>
struct Reflection : ReflectionArguments {
  using Crew = JobTeam<serial>;

  void operator()() const {
    if constexpr (!serial) limit_registers<slab_registers<T>>();
    const Crew team(teams);
    Index which = team.part();
    const Index left = strips.take(which) * strip, top = which * block_rows;
    Job job{x.at<T>(team.matrix()),
            vectors.at<T>(team.matrix()),
            run,
            run_stride,
            static_cast<int>(smaller(Index{block_rows}, rows - top)),
            static_cast<int>(smaller(Index{strip}, columns - left)),
            team.template local<Reflector<T>>(reflections_at)};
    job.whole.data = &job.whole(which * runs * run_stride, left);
    job.stored.data = &job.stored(top, 0);
    if (action != Reflecting::factor) {
      team.each(width, [&](int k) {
        const T factor = k < job.height ? job.stored(k, k) : T{};
        job.found[k] = {linalg::conjugated(factor, action == Reflecting::apply), T(1), T{}};
      });
    }
    if constexpr (serial) {
      reflect_in_turn(team, job);
    } else {
      reflect_together(team, job);
    }
  }

 private:
  struct Job {
    T& element(int i, int j) const {
      auto which = static_cast<std::uint32_t>(i);
      const std::uint32_t rest = run.take(which);
      return whole(which * run_stride + rest, j);
    }
    /// Rows of zeros give a short block a row for every step.
    T vector(int i, int k) const { return i > k && i < height ? stored(i, k) : T(i == k ? 1 : 0); }

    void keep_factored(int i, int j, const T& value) const {
      stored(i, j) = i > j ? linalg::times(value, found[j].scale) : i == j ? found[j].factor : T{};
      if (i < static_cast<int>(run.value())) element(i, j) = i < j ? value : i == j ? found[j].diagonal : T{};
    }

    Matrix<T> whole, stored;
    SmallDivisor run;
    Index run_stride;
    int height, count;
    Reflector<T>* found;
  };

  int column_of_step(int step) const { return action == Reflecting::apply ? width - 1 - step : step; }

  void reflect_in_turn(const Crew& team, const Job& job) const {
    const bool factors = action == Reflecting::factor;
    const Block<T> block{team.template local<T>(strip_at), job.height, job.count, strip};
    const Block<T> own = factors ? block : Block<T>{team.template local<T>(0), job.height, width, 1, leading};
    T* const sums = team.template local<T>(sums_at);
    team.load(block, [&](int i, int j) { return job.element(i, j); });
    if (!factors) team.copy_in(own, job.stored);
    for (int step = 0; step < width; ++step) {
      const int k = column_of_step(step), begin = factors ? k : 0, count = job.count - begin;
      if (k >= job.height) continue;
      team.each(job.count, [&](int j) { sums[j] = T{}; });
      linalg::subtract_rows(
          sums + begin, count, job.height - k - 1,
          [&](int i) { return -linalg::conjugated(own(k + 1 + i, k)); },
          [&](int i) { return &block(k + 1 + i, begin); });
      if (factors) job.found[k] = Reflector<T>::of(block(k, k), linalg::real_part(sums[k]));
      for_each_independent(job.count, [&](Index j) {
        const T change = factors && j <= k ? T{} : job.found[k].change(block.data[k * strip + j], sums[j]);
        block.data[k * strip + j] -= change;
        sums[j] = linalg::times(change, job.found[k].scale);
      });
      // Whole rows vectorize best, and the columns that are done have a change of 0.
      for (int i = k + 1; i < job.height; ++i) linalg::subtract_row(&block(i, 0), own(i, k), sums, job.count);
    }
    team.each(job.height, job.count, [&](int i, int j) {
      factors ? job.keep_factored(i, j, block(i, j)) : static_cast<void>(job.element(i, j) = block(i, j));
    });
  }

  /// Each item keeps some neighbouring rows of one column in its registers. Local memory has a row for each
  /// vector.
  void reflect_together(const Crew& team, const Job& job) const {
    constexpr int depth = reflection_depth(sizeof(T));
    struct alignas(16) Piece {
      T values[depth];
    };
    const bool factors = action == Reflecting::factor;
    const int across = 1 << across_bits, down = team.size() >> across_bits;
    const int column = team.lane() & (across - 1), piece = team.lane() >> across_bits, top = piece * depth;
    const int held = column < job.count && !team.is_spare() ? job.height - top : 0;
    T* const sums = team.template local<T>(sums_at);
    T* const heads = team.template local<T>(heads_at);
    Piece own;
    unroll<depth>([&](int n) { own.values[n] = n < held ? job.element(top + n, column) : T{}; });
    if (!factors) {
      team.load(Block<T>{team.template local<T>(0), down * depth, width, 1, leading},
                [&](int i, int k) { return job.vector(i, k); });
    }

    linalg::repeat(width, 1, [&](int step) {
      const int k = column_of_step(step);
      Piece& shared =
          *reinterpret_cast<Piece*>(team.template local<T>(0) + (factors ? 0 : k * leading) + top);
      Piece vector;
      if (factors) {
        unroll<depth>([&](int n) { vector.values[n] = top + n > k ? own.values[n] : T{}; });
        if (column == k) shared = vector;
      }
      team.barrier();
      if (factors) {
        T head{};
        unroll<depth>([&](int n) { head = top + n == k ? own.values[n] : head; });
        if (piece == k / depth) heads[column] = head;
      }
      vector = shared;
      T halves[2] = {};
      unroll<depth>([&](int n) {
        halves[n % 2] =
            linalg::plus_product(halves[n % 2], linalg::conjugated(vector.values[n]), own.values[n]);
      });
      sums[team.lane()] = halves[0] + halves[1];
      team.barrier();
      const auto total = [&](int j) {
        T sum{};
        KILN_DETAIL_UNROLL(4)
        for (int y = 0; y < down; ++y) sum += sums[y * across + j];
        return sum;
      };

      T multiple = total(column);
      if (factors) {
        const Reflector<T> reflector = Reflector<T>::of(heads[k], linalg::real_part(total(k)));
        if (team.lane() == 0) job.found[k] = reflector;
        multiple =
            column > k ? linalg::times(reflector.change(heads[column], multiple), reflector.scale) : T{};
        const T gap = heads[k] - reflector.diagonal;
        unroll<depth>([&](int n) { vector.values[n] = top + n == k ? gap : vector.values[n]; });
      } else {
        multiple = linalg::times(linalg::conjugated(job.found[k].factor), multiple);
      }
      unroll<depth>(
          [&](int n) { own.values[n] = linalg::minus_product(own.values[n], vector.values[n], multiple); });
    });

    team.barrier();
    unroll<depth>([&](int n) {
      if (n < held && factors) job.keep_factored(top + n, column, own.values[n]);
      if (n < held && !factors) job.element(top + n, column) = own.values[n];
    });
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
