// What the formulas of problems/math.hpp find in the namespace `m`, in Kiln.
#pragma once

#include <kiln/kiln.hpp>

#include "problems/math.hpp"

namespace bench::m {

using kiln::cospi, kiln::erfinv, kiln::rsqrt, kiln::sinpi;
using kiln::i0, kiln::i1, kiln::j0, kiln::j1, kiln::jn, kiln::y0, kiln::y1, kiln::yn;

auto sin_plus_cos(auto x) {
  const auto [sine, cosine] = kiln::sincos(x);
  return sine + cosine;
}

auto pair(auto x, auto y) { return std::complex(x, y); }
auto parts(auto z) { return z.real() + z.imag(); }

}  // namespace bench::m

/// Defines the rows of one formula in `float` and `double`, with the file's own `add_row`.
#define BENCH_MATH_ROWS(name, low, high, formula)                                                   \
  add_row<float>(name, low, high, BENCH_MATH_KERNEL(float, formula), BENCH_MATH_EXPECTED(formula)), \
      add_row<double>(name, low, high, BENCH_MATH_KERNEL(double, formula), BENCH_MATH_EXPECTED(formula)),
#define BENCH_MATH_KERNEL(T, formula) \
  [](T x, [[maybe_unused]] T y, [[maybe_unused]] T two) { return formula; }
