// The Cholesky factor of a block that fits in local memory. Columns are divided by the roots of their pivots
// only as they are stored, which keeps the roots off the path that each step waits for.
#pragma once

#include "kiln/linalg/kernels/slab.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T, bool serial>
struct Cholesky : CholeskyArguments {
  using R = Real<T>;

  /// Nothing that is stored depends on the upper triangle.
  void operator()() const {
    if constexpr (!serial) limit_registers<slab_registers<T>>();
    const JobTeam<serial> team(teams);
    const Block<T> block{team.template local<T>(0), rows, rows, leading};
    team.copy_in(block, a.at<const T>(team.matrix()));
    if constexpr (serial) {
      eliminate_in_turn(block);
    } else {
      eliminate_together(team, block);
    }

    R* const inverse_roots = team.template local<R>(roots_at);
    team.each(rows, [&](int k) {
      const R pivot = linalg::real_part(block(k, k));
      if (!(pivot > 0 && pivot <= std::numeric_limits<R>::max())) team.mark(failed);
      const R root = std::sqrt(pivot);
      block(k, k) = T(root);
      inverse_roots[k] = 1 / root;
    });
    team.barrier();
    const Matrix<T> out = factor.at<T>(team.matrix());
    team.store(rows, rows, [&](int i, int j) {
      out(i, j) = j > i ? T{} : block(i, j) * (j < i ? inverse_roots[j] : R{1});
    });
  }

 private:
  /// It works on the adjoint, in the upper triangle, where each column is a row.
  void eliminate_in_turn(const Block<T>& block) const {
    for (int k = 0; k < rows; ++k) {
      for (int i = k; i < rows; ++i) block(k, i) = linalg::conjugated(block(i, k));
      linalg::subtract_rows(
          &block(k, k), rows - k, k,
          [&](int s) { return linalg::conjugated(block(s, k)) / linalg::real_part(block(s, s)); },
          [&](int s) { return &block(s, k); });
      for (int i = k + 1; i < rows; ++i) block(i, k) = linalg::conjugated(block(k, i));
    }
  }

  void eliminate_together(const JobTeam<serial>& team, const Block<T>& block) const {
    constexpr int width = Slab<T>::width;
    Slab<T>* const slabs = team.template local<Slab<T>>(slabs_at);
    const int owners = team.size() / sharing, share = team.lane() / owners;
    const int own = team.lane() % owners < rows ? team.lane() % owners : -1;
    linalg::repeat(rows, width, [&](int first) {
      const int count = smaller(width, rows - first);
      const auto element = [&](int p) -> T& { return block(own, first + p); };
      Slab<T> row{}, multipliers{};
      team.barrier();
      if (own >= first) {
        row = Slab<T>::gather(count, element);
        multipliers = take_steps(row, count, [&](int p, int s) { return block(first + p, first + s); });
        if (share == 0)
          slabs[own] = Slab<T>::gather(width, [&](int p) { return linalg::conjugated(row.values[p]); });
      }
      team.barrier();
      if (own >= first && share == 0) row.scatter(count, element);
      if (own >= first + width)
        multipliers.eliminate(&block(own, 0), slabs, first + width + 2 * share, own + 1, 2 * sharing);
    });
    team.barrier();
  }

  /// Applies a slab's steps to an item's part of it, and returns its multipliers. Every item factors the
  /// slab's corner for itself, which takes far less time than a barrier for each step.
  template <class Corner>
  static Slab<T> take_steps(Slab<T>& row, int count, const Corner& corner) {
    constexpr int width = Slab<T>::width;
    T lower[width][width];
    unroll<width>([&](auto p) {
      unroll<p + 1>([&](int s) {
        lower[p][s] = corner(smaller(static_cast<int>(p), count - 1), smaller(s, count - 1));
      });
    });
    Slab<T> multipliers;
    unroll<width>([&](auto s) {
      const Pivot<R> pivot(linalg::real_part(lower[s][s]));
      const auto subtract = [&](T* values, const T& multiplier, int last) {
        unroll<width - 1 - s>([&](int k) {
          const Index t = s + 1 + k;
          if (t <= last)
            values[t] = linalg::minus_product(values[t], multiplier, linalg::conjugated(lower[t][s]));
        });
      };
      multipliers.values[s] = pivot.divide(row.values[s]);
      subtract(row.values, multipliers.values[s], width - 1);
      unroll<width - 1 - s>([&](int k) {
        const auto p = static_cast<int>(s + 1 + k);
        subtract(lower[p], pivot.divide(lower[p][s]), p);
      });
    });
    return multipliers;
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
