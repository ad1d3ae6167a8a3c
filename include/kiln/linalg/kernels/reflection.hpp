// Householder reflections of a block that fits in local memory: finding those that make it triangular, and
// applying them to a strip of other columns. They are LAPACK's, signs included.
#pragma once

#include "kiln/linalg/kernels/team.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

/// `I - factor * v * adjoint(v)`, where `v` is 1 and then `scale` times the tail of a column. Its adjoint
/// turns that column into `diagonal` and zeros.
template <class T>
struct Reflector {
  using R = Real<T>;

  /// The columns have been scaled to about 1, so a tail whose squares underflow does not matter.
  static Reflector of(const T& head, R tail_squares) {
    constexpr R negligible = std::numeric_limits<R>::min() / std::numeric_limits<R>::epsilon();
    const R real = linalg::real_part(head), imaginary = linalg::imaginary_part(head);
    if (tail_squares + imaginary * imaginary < negligible) return {T{}, T{}, T(real)};
    const R diagonal = -std::copysign(std::sqrt(tail_squares + linalg::squared_magnitude(head)), real);
    const T gap = head - diagonal;
    return {-gap / diagonal, linalg::over_pivot(T(1), gap), T(diagonal)};
  }

  T factor, scale, diagonal;
};

template <class T, bool serial>
struct Reflection : ReflectionArguments {
  using Crew = JobTeam<serial>;

  /// The vectors are the first `width` columns of the block, and the strip follows.
  void operator()() const {
    const Crew team(teams);
    T* const block = team.template local<T>(0);
    Reflector<T>* const found = team.template local<Reflector<T>>(reflections_at);
    Index which = team.part();
    const Index left = strips.take(which) * strip, top = which * block_rows;
    const auto height = static_cast<int>(smaller(Index{block_rows}, rows - top));
    const bool factors = action == Reflecting::factor;
    const int skipped = factors ? 0 : width;
    const auto count = static_cast<int>(smaller(Index{strip}, columns - left));
    const Matrix<T> stored = vectors.at<T>(team.matrix()), whole = x.at<T>(team.matrix());
    const SmallDivisor run(width);
    const Index first_run = which * (block_rows / width);
    const auto element = [&](int i, int j) -> T& {
      auto runs = static_cast<std::uint32_t>(i);
      const std::uint32_t rest = run.take(runs);
      return whole((first_run + runs) * run_stride + rest, left + j);
    };

    // Rows of zeros give a short block a row for every step.
    const int padded = height < width ? width : height;
    team.load(block, leading, padded, skipped + count, false, [&](int i, int j) {
      return i >= height ? T{} : *(j < skipped ? &stored(top + i, j) : &element(i, j - skipped));
    });
    team.barrier();
    KILN_DETAIL_UNROLL(1)
    for (int step = 0; step < width; ++step) {
      const int k = action == Reflecting::apply ? width - 1 - step : step;
      reflect(team, block, found, k, padded, factors ? k : width, skipped + count);
    }

    team.store(height, count, false, [&](int i, int j) {
      const T value = block[i * leading + skipped + j];
      if (!factors) {
        element(i, j) = value;
        return;
      }
      stored(top + i, j) = i > j ? linalg::times(value, found[j].scale) : i == j ? found[j].factor : T{};
      if (i < width) element(i, j) = i < j ? value : i == j ? found[j].diagonal : T{};
    });
  }

 private:
  /// Step `k`, on the columns from `begin` up to `end`. One pass finds the products of column `k` with all
  /// of them, and so also its own length.
  void reflect(const Crew& team, T* block, Reflector<T>* found, int k, int height, int begin, int end) const {
    T* const sums = team.template local<T>(sums_at);
    T* const heads = team.template local<T>(heads_at);
    const int across = serial ? 1 : 1 << across_bits, down = serial ? 1 : team.size() >> across_bits;
    const int column = team.lane() & (across - 1), row = team.lane() >> across_bits;
    const auto at = [&](int i, int j) -> T& { return block[i * leading + j]; };
    const auto total = [&](int j) {
      T sum = sums[j];
      for (int y = 1; y < down; ++y) sum += sums[y * leading + j];
      return sum;
    };

    KILN_DETAIL_UNROLL(1)
    for (int j = begin + column; j < end; j += across) {
      T sum{};
      if constexpr (!serial) {
        for (int i = k + 1 + row; i < height; i += down)
          sum = linalg::plus_product(sum, linalg::conjugated(at(i, k)), at(i, j));
      }
      sums[row * leading + j] = sum;
      if (row == 0) heads[j] = at(k, j);
    }
    if constexpr (serial) {
      for (int i = k + 1; i < height; ++i)
        linalg::subtract_row(sums + begin, -linalg::conjugated(at(i, k)), &at(i, begin), end - begin);
    }
    team.barrier();

    Reflector<T> reflector{at(k, k), T(1), T{}};
    if (action == Reflecting::factor) {
      reflector = Reflector<T>::of(heads[k], linalg::real_part(total(k)));
      if (team.lane() == 0) found[k] = reflector;
      ++begin;
    }
    const T factor = linalg::conjugated(reflector.factor, action != Reflecting::apply);
    KILN_DETAIL_UNROLL(1)
    for (int j = begin + column; j < end; j += across) {
      const T change = linalg::times(
          factor, linalg::plus_product(heads[j], linalg::conjugated(reflector.scale), total(j)));
      if (row == 0) at(k, j) = heads[j] - change;
      const T multiple = linalg::times(change, reflector.scale);
      if constexpr (serial) {
        sums[j] = multiple;
      } else {
        for (int i = k + 1 + row; i < height; i += down)
          at(i, j) = linalg::minus_product(at(i, j), at(i, k), multiple);
      }
    }
    if constexpr (serial) {
      for (int i = k + 1; i < height; ++i)
        linalg::subtract_row(&at(i, begin), at(i, k), sums + begin, end - begin);
    }
    team.barrier();
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
