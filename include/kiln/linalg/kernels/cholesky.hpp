// The Cholesky factor of a block that fits in local memory. Columns are divided by the roots of their pivots
// only as they are stored, which keeps the roots off the path that each step waits for.
#pragma once

#include "kiln/linalg/kernels/slab.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T, bool serial>
struct Cholesky : CholeskyArguments {
  using R = Real<T>;

  void operator()() const {
    if constexpr (!serial) limit_registers<slab_registers<T>>();
    const JobTeam<serial> team(teams);
    T* const block = team.template local<T>(0);
    const Matrix<const T> in = a.at<const T>(team.matrix());
    team.load(block, leading, rows, rows, a.is_column_major(),
              [&](int i, int j) { return j <= i ? in(i, j) : T{}; });
    if constexpr (serial) {
      eliminate_in_turn(block);
    } else {
      eliminate_together(team, block);
    }

    R* const inverse_roots = team.template local<R>(roots_at);
    team.each(rows, [&](int k) {
      const R pivot = linalg::real_part(block[k * leading + k]);
      if (!(pivot > 0 && pivot <= std::numeric_limits<R>::max())) team.mark(failed);
      const R root = std::sqrt(pivot);
      block[k * leading + k] = T(root);
      inverse_roots[k] = 1 / root;
    });
    team.barrier();
    const Matrix<T> out = factor.at<T>(team.matrix());
    team.store(rows, rows, false, [&](int i, int j) {
      out(i, j) = j > i ? T{} : block[i * leading + j] * (j < i ? inverse_roots[j] : R{1});
    });
  }

 private:
  /// The conjugate of each column goes into the upper triangle, where it is a row.
  void eliminate_in_turn(T* block) const {
    for (int k = 0; k < rows; ++k) {
      T* const above = block + k * leading;
      const R pivot = linalg::real_part(above[k]);
      for (int i = k + 1; i < rows; ++i) {
        T* const row = block + i * leading;
        above[i] = linalg::conjugated(row[k]);
        linalg::subtract_row(row + k + 1, row[k] / pivot, above + k + 1, i - k);
      }
    }
  }

  /// Each item owns a row, and keeps its multipliers in its column of the upper triangle.
  void eliminate_together(const JobTeam<serial>& team, T* block) const {
    constexpr int width = Slab<T>::width;
    Slab<T>* const slabs = team.template local<Slab<T>>(slabs_at);
    const int own = team.lane() < rows ? team.lane() : 0;
    T* const row = block + own * leading;
    KILN_DETAIL_UNROLL(1)
    for (int first = 0; first < rows; first += width) {
      const int end = smaller(first + width, rows);
      KILN_DETAIL_UNROLL(1)
      for (int k = first; k < end; ++k) {
        team.barrier();
        if (own <= k) continue;
        const int count = smaller(end - 1, own) - k;
        const Slab<T> column =
            Slab<T>::gather(count + 1, [&](int p) { return block[(k + p) * leading + k]; });
        const Slab<T> old = Slab<T>::gather(count + 1, [&](int p) { return row[k + p]; });
        const T multiplier = block[k * leading + own] = old.values[0] / linalg::real_part(column.values[0]);
        unroll<width>([&](int p) {
          if (p > 0 && p <= count)
            row[k + p] =
                linalg::minus_product(old.values[p], multiplier, linalg::conjugated(column.values[p]));
        });
      }
      if (own >= end)
        slabs[own] = Slab<T>::gather(width, [&](int p) { return linalg::conjugated(row[first + p]); });
      team.barrier();
      if (own >= end) {
        Slab<T>::gather(width, [&](int p) {
          return block[(first + p) * leading + own];
        }).eliminate(row, slabs, end, own + 1);
      }
    }
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
