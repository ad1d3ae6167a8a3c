// The kernels that read results off a factorization: permutations, determinants, lengths and sorted values.
#pragma once

#include "kiln/group/order.hpp"
#include "kiln/kernel/print.hpp"
#include "kiln/linalg/kernels/team.hpp"

namespace kiln::detail::linalg::inline KILN_DETAIL_MODE {

/// Finds which row ends up in each place, by undoing `length` exchanges from the last to the first.
template <class Pivot>
struct TracePivots : RowArguments {
  void operator()() const {
    Index matrix = current_item().global(0);
    if (matrix >= items) return;
    const auto place = static_cast<int>(per_matrix.take(matrix));
    const Matrix<const Pivot> pivots = from.at<const Pivot>(matrix);
    int row = place;
    for (int k = length - 1; k >= 0; --k) {
      const int other = pivots(k, 0) - 1;
      row = row == k ? other : row == other ? k : row;
    }
    const bool exists = row >= 0 && row < rows;
    to.at<int>(matrix)(place, 0) = exists ? row : place;
    kiln::require(exists, "a pivot names no row of the matrix; pivots count from 1", {nullptr, 0});
  }
};

/// The product of the pivots is kept as a number near 1 and a power of two, so it never leaves the range.
template <class T>
struct Determinant : DeterminantArguments {
  using R = Real<T>;
  using Code = Encoding<R>;

  void operator()() const {
    const Index matrix = current_item().global(0);
    if (matrix >= count) return;
    Index power = 0;
    const auto near_one = [&](const T& x) {
      const int exponent = Code::exponent(Code::field(x));
      power += exponent;
      return x * Code::two_to(-exponent);
    };
    T product(1);
    // Several reads are under way at once, since a large matrix has just this item.
    constexpr int depth = 8;
    for (int first = 0; first < rows; first += depth) {
      T terms[depth];
      unroll<depth>([&](int n) {
        const int k = smaller(first + n, rows - 1);
        const T pivot = factors.at<const T>(matrix)(k, k);
        terms[n] = pivots[matrix * rows + k] == k + 1 ? pivot : -pivot;
      });
      unroll<depth>([&](int n) {
        if (first + n < rows) product = near_one(linalg::times(product, near_one(terms[n])));
      });
    }
    T& value = static_cast<T*>(values)[matrix];
    if (logarithms == nullptr) {
      // Three factors reach from far below the smallest number to far above the largest.
      unroll<3>([&](int /*k*/) {
        const auto part =
            static_cast<int>(kiln::maximum(Index{1 - Code::bias}, smaller(power, Index{Code::bias})));
        product *= Code::two_to(part);
        power -= part;
      });
      value = product == T{} ? T{} : product;
    } else {
      const R size = linalg::magnitude(product);
      const bool is_real = linalg::imaginary_part(product) == 0 && size > 0;
      value = size == 0 ? T{} : is_real ? T(std::copysign(R{1}, linalg::real_part(product))) : product / size;
      constexpr auto log_of_two = static_cast<R>(0.693147180559945309417);
      static_cast<R*>(logarithms)[matrix] = std::log(size) + static_cast<R>(power) * log_of_two;
    }
  }
};

/// The length of each row, however small.
template <class T>
struct RowLengths : RowArguments {
  using R = Real<T>;
  using Code = Encoding<R>;

  void operator()() const {
    Index matrix = current_item().global(0);
    if (matrix >= items) return;
    const Index row = per_matrix.take(matrix);
    const Matrix<const T> elements = from.at<const T>(matrix);
    int field = 0;
    for_each_rolled(length, [&](Index j) { field = kiln::maximum(field, Code::field(elements(row, j))); });
    const R scale = Code::two_to(-Code::exponent(field));
    R sum = 0;
    for_each_rolled(length, [&](Index j) { sum += linalg::squared_magnitude(elements(row, j) * scale); });
    to.at<R>(matrix)(row, 0) = std::sqrt(sum) * Code::two_to(Code::exponent(field));
  }
};

/// Sorts each matrix's values by counting those that come before each, and undoes its scaling.
template <class R>
struct OrderValues : OrderArguments {
  void operator()() const {
    Index matrix = current_item().global(0);
    if (matrix >= rows.items) return;
    const Index own = rows.per_matrix.take(matrix);
    const Matrix<const R> values = rows.from.at<const R>(matrix);
    const auto key = [&](Index k) { return kiln::radix_bits(falling ? -values(k, 0) : values(k, 0)); };
    const auto own_key = key(own);
    Index place = 0;
    for_each_rolled(rows.length,
                    [&](Index k) { place += key(k) < own_key || (key(k) == own_key && k < own) ? 1 : 0; });
    rows.to.at<R>(matrix)(place, 0) =
        values(own, 0) * Encoding<R>::two_to(Encoding<R>::exponent(exponents[matrix]));
    order[matrix * rows.length + place] = static_cast<int>(own);
  }
};

}  // namespace kiln::detail::linalg::inline KILN_DETAIL_MODE
