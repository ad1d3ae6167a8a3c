// Evaluates the polynomials of coefficients.hpp, with no loop and no table.
#pragma once

#include "math/arithmetic.hpp"

namespace kiln::math {
namespace {

/// Numbers for each type. Those of a polynomial start with its constant.
template <int floats, int doubles>
struct Terms {
  template <class T>
  static constexpr int count = is_float<T> ? floats : doubles;

  float for_float[floats > 0 ? floats : 1];
  double for_double[doubles > 0 ? doubles : 1];
};

template <const auto& terms, int n, class T>
constexpr T term = is_float<T> ? T(terms.for_float[n]) : T(terms.for_double[n]);

/// Horner's rule on every `step`-th term from the `n`-th on.
template <const auto& terms, int n, int step, class T>
T horner(T x) {
  static_assert(n < terms.template count<T>);
  if constexpr (n + step >= terms.template count<T>) {
    return term<terms, n, T>;
  } else {
    return mad(horner<terms, n + step, step>(x), x, term<terms, n, T>);
  }
}

/// The polynomial that is left when the terms below `first` are dropped and the rest is divided by `x^first`.
template <const auto& terms, int first = 0, class T>
T polynomial(T x) {
  if constexpr (has_estimates || terms.template count<T> - first < 9) {
    return horner<terms, first, 1>(x);
  } else {
    // A CPU would wait for each step of one long chain. The two largest terms still come last, for accuracy.
    const T square = x * x;
    const T rest = mad(horner<terms, first + 3, 2>(square), x, horner<terms, first + 2, 2>(square));
    return mad(mad(rest, x, term<terms, first + 1, T>), x, term<terms, first, T>);
  }
}

/// `x * p(x^2)` for a polynomial that starts with 1. It keeps the sign of a zero if the next term is
/// negative.
template <const auto& terms, class T>
T odd_series(T x) {
  const T square = x * x;
  return mad(mad(square, x, T(0)), polynomial<terms, 1>(square), x);
}

}  // namespace
}  // namespace kiln::math
