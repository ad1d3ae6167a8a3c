// Several steps of an elimination at once, in the GPU bodies. An item that owns a row of a block keeps its
// multipliers in registers, so it reads and writes each element once for all of those steps.
#pragma once

#include "kiln/linalg/kernels/team.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

/// One number for each of the steps. Only a block's last slab can have fewer steps, and no row is left to
/// apply it to. So it is computed like the others, from repeats of its last numbers, and only its stores
/// differ.
template <class T>
struct alignas(16) Slab {
  static constexpr int width = slab_width(sizeof(T));

  /// `element(p)` for each `p` below `count`, which is positive, and then the last of them again.
  template <class F>
  static Slab gather(int count, const F& element) {
    Slab slab;
    unroll<width>([&](int p) { slab.values[p] = element(smaller(p, count - 1)); });
    return slab;
  }

  template <class F>
  void scatter(int count, const F& element) const {
    unroll<width>([&](int p) {
      if (p < count) element(p) = values[p];
    });
  }

  /// Overwrites `element(p)` with the solution of a lower triangle of `count` rows, and returns that.
  /// `divide(p, x)` divides by the diagonal.
  template <class Element, class Coefficient, class Divide>
  static Slab substitute(int count, const Element& element, const Coefficient& coefficient,
                         const Divide& divide) {
    Slab x = gather(count, element);
    unroll<width>([&](auto p) {
      const int row = smaller(static_cast<int>(p), count - 1);
      T rest = x.values[p];
      unroll<p>([&](int s) { rest = linalg::minus_product(rest, coefficient(row, s), x.values[s]); });
      x.values[p] = divide(row, rest);
    });
    x.scatter(count, element);
    return x;
  }

  /// Subtracts these multiples of the pivots' rows from `row`. Those rows come as a slab for each column. It
  /// takes two columns in every `step`, since each is a chain of operations that wait for each other.
  void eliminate(T* row, const Slab* columns, int begin, int end, int step = 2) const {
    const auto reduced = [&](int j) {
      const Slab column = columns[j];
      T rest = row[j];
      unroll<width>([&](int p) { rest = linalg::minus_product(rest, values[p], column.values[p]); });
      return rest;
    };
    KILN_DETAIL_UNROLL(1)
    for (int j = begin; j < end; j += step) {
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
inline constexpr std::uint32_t slab_registers = sizeof(T) == 4 ? 80 : 128;

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
