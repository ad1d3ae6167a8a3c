// Several steps of an elimination at once, in the GPU bodies. An item that owns a row of a block keeps its
// multipliers in registers, so it reads and writes each element once for all of those steps.
#pragma once

#include "kiln/linalg/kernels/team.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

/// One number for each of the steps, with zeros for any that are missing.
template <class T>
struct alignas(16) Slab {
  static constexpr int width = slab_width(sizeof(T));

  /// `element(p)` for each `p` below `count`.
  template <class F>
  static Slab gather(int count, const F& element) {
    Slab slab;
    unroll<width>([&](int p) { slab.values[p] = p < count ? element(p) : T{}; });
    return slab;
  }

  /// Overwrites `element(p)` with the solution of a lower triangle of `count` rows, and returns that.
  template <class Element, class Coefficient>
  static Slab substitute(int count, bool unit_diagonal, const Element& element,
                         const Coefficient& coefficient) {
    Slab x = gather(count, element);
    unroll<width>([&](auto p) {
      if (p >= count) return;
      T rest = x.values[p];
      unroll<p>([&](int s) { rest = linalg::minus_product(rest, coefficient(p, s), x.values[s]); });
      element(p) = x.values[p] = unit_diagonal ? rest : linalg::over_pivot(rest, coefficient(p, p));
    });
    return x;
  }

  /// Subtracts these multiples of the pivots' rows from `row`. Those rows come as a slab for each column.
  void eliminate(T* row, const Slab* columns, int begin, int end) const {
    const auto reduced = [&](int j) {
      const Slab column = columns[j];
      T rest = row[j];
      unroll<width>([&](int p) { rest = linalg::minus_product(rest, values[p], column.values[p]); });
      return rest;
    };
    // Two columns at a time, since each is a chain of operations that wait for each other.
    KILN_DETAIL_UNROLL(1)
    for (int j = begin; j < end; j += 2) {
      const int next = smaller(j + 1, end - 1);
      const T first = reduced(j), second = reduced(next);
      row[j] = first;
      row[next] = second;
    }
  }

  T values[width];
};

/// Registers for an item of a kernel that uses slabs, which leave room for groups of 512.
template <class T>
inline constexpr std::uint32_t slab_registers = sizeof(T) == 4 ? 64 : 96;

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
