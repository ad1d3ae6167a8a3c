// Forward substitution on a strip of right-hand sides that fits in local memory.
#pragma once

#include "kiln/linalg/kernels/slab.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T, bool serial>
struct Substitution : SubstitutionArguments {
  using Crew = JobTeam<serial>;

  void operator()() const {
    if constexpr (!serial) limit_registers<slab_registers<T>>();
    const Crew team(teams);
    const Index first = team.part() * strip;
    const Block<T> block{team.template local<T>(0), rows,
                         static_cast<int>(smaller(Index{strip}, columns - first)), leading};
    const Matrix<const T> lower = a.at<const T>(team.matrix());
    Matrix<T> sides = x.at<T>(team.matrix());
    sides.data = &sides(0, first);
    team.copy_in(block, sides);
    if constexpr (serial) {
      substitute_in_turn(team, lower, block);
    } else {
      substitute_together(team, lower, block);
    }
    team.copy_out(block, sides);
  }

 private:
  Pivot<T> pivot_of(const Crew& team, const Matrix<const T>& lower, int row) const {
    const T pivot = unit_diagonal ? T(1) : linalg::conjugated(lower(row, row), conjugate);
    if (pivot == T{}) team.mark(failed);
    return Pivot<T>(pivot);
  }

  void substitute_in_turn(const Crew& team, const Matrix<const T>& lower, const Block<T>& block) const {
    for (int i = 0; i < rows; ++i) {
      T* const row = &block(i, 0);
      linalg::subtract_rows(
          row, block.columns, i, [&](int k) { return linalg::conjugated(lower(i, k), conjugate); },
          [&](int k) { return &block(k, 0); });
      if (unit_diagonal) continue;
      const Pivot<T> pivot = pivot_of(team, lower, i);
      for_each_independent(block.columns, [&](Index j) { row[j] = pivot.divide(row[j]); });
    }
  }

  /// Each item owns a row, and reads its part of the triangle a slab before it needs it.
  void substitute_together(const Crew& team, const Matrix<const T>& lower, const Block<T>& block) const {
    constexpr int width = Slab<T>::width;
    Slab<T>* const slabs = team.template local<Slab<T>>(slabs_at);
    Slab<T>* const corner = team.template local<Slab<T>>(corner_at);
    Pivot<T>* const pivots = team.template local<Pivot<T>>(pivots_at);
    const int own = team.lane() < rows ? team.lane() : -1;
    const auto fetch = [&](int first) {
      Slab<T> slab;
      unroll<width>([&](int p) { slab.values[p] = first + p < own ? lower(own, first + p) : T{}; });
      return slab;
    };
    Slab<T> next = fetch(0);
    if (own >= 0) pivots[own] = pivot_of(team, lower, own);
    linalg::repeat(rows, width, [&](int first) {
      const Slab<T> multipliers =
          Slab<T>::gather(width, [&](int p) { return linalg::conjugated(next.values[p], conjugate); });
      if (own >= first && own < first + width) corner[own - first] = multipliers;
      next = fetch(first + width);
      team.barrier();
      team.each(block.columns, [&](int j) {
        slabs[j] = Slab<T>::substitute(
            smaller(width, rows - first), [&](int p) -> T& { return block(first + p, j); },
            [&](int p, int s) { return corner[p].values[s]; },
            [&](int p, const T& rest) { return unit_diagonal ? rest : pivots[first + p].divide(rest); });
      });
      team.barrier();
      if (own >= first + width) multipliers.eliminate(&block(own, 0), slabs, 0, block.columns);
    });
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
