// Forward substitution on a strip of right-hand sides that fits in local memory.
#pragma once

#include "kiln/linalg/kernels/slab.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

template <class T, bool serial>
struct Substitution : SubstitutionArguments {
  void operator()() const {
    if constexpr (!serial) limit_registers<slab_registers<T>>();
    const JobTeam<serial> team(teams);
    T* const block = team.template local<T>(0);
    const Index first = team.part() * strip;
    const auto count = static_cast<int>(smaller(Index{strip}, columns - first));
    const Matrix<const T> lower = a.at<const T>(team.matrix());
    const Matrix<T> sides = x.at<T>(team.matrix());
    team.load(block, leading, rows, count, x.is_column_major(),
              [&](int i, int j) { return sides(i, first + j); });
    if constexpr (serial) {
      substitute_in_turn(team, lower, block, count);
    } else {
      substitute_together(team, lower, block, count);
    }
    team.store(rows, count, x.is_column_major(),
               [&](int i, int j) { sides(i, first + j) = block[i * leading + j]; });
  }

 private:
  void substitute_in_turn(const JobTeam<serial>& team, const Matrix<const T>& lower, T* block,
                          int count) const {
    for (int i = 0; i < rows; ++i) {
      T* const row = block + i * leading;
      for (int k = 0; k < i; ++k)
        linalg::subtract_row(row, linalg::conjugated(lower(i, k), conjugate), block + k * leading, count);
      if (unit_diagonal) continue;
      const T pivot = linalg::conjugated(lower(i, i), conjugate);
      if (pivot == T{}) team.mark(failed);
      for_each_independent(count, [&](Index j) { row[j] = linalg::over_pivot(row[j], pivot); });
    }
  }

  /// Each item owns a row, and reads its part of the triangle a slab before it needs it.
  void substitute_together(const JobTeam<serial>& team, const Matrix<const T>& lower, T* block,
                           int count) const {
    constexpr int width = Slab<T>::width;
    Slab<T>* const slabs = team.template local<Slab<T>>(slabs_at);
    Slab<T>* const corner = team.template local<Slab<T>>(corner_at);
    const int own = team.lane() < rows ? team.lane() : -1;
    const auto fetch = [&](int first) {
      return Slab<T>::gather(team.is_spare() ? 0 : own + 1 - first,
                             [&](int p) { return lower(own, first + p); });
    };
    Slab<T> next = fetch(0);
    KILN_DETAIL_UNROLL(1)
    for (int first = 0; first < rows; first += width) {
      const Slab<T> multipliers =
          Slab<T>::gather(width, [&](int p) { return linalg::conjugated(next.values[p], conjugate); });
      next = fetch(first + width);
      const bool is_in_corner = own >= first && own < first + width;
      if (is_in_corner) corner[own - first] = multipliers;
      team.barrier();
      if (is_in_corner && !unit_diagonal && corner[own - first].values[own - first] == T{}) team.mark(failed);
      team.each(count, [&](int j) {
        slabs[j] = Slab<T>::substitute(
            smaller(width, rows - first), unit_diagonal,
            [&](int p) -> T& { return block[(first + p) * leading + j]; },
            [&](int p, int s) { return corner[p].values[s]; });
      });
      team.barrier();
      if (own >= first + width) multipliers.eliminate(block + own * leading, slabs, 0, count);
    }
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
