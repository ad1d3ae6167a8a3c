// Random factors for a row, Kiln's product of them, and its check.
#pragma once

#include <algorithm>
#include <complex>
#include <kiln/kiln.hpp>

#include "harness/data.hpp"
#include "products/row.hpp"

namespace products {

template <class T>
std::complex<double> exactly(const T& value) {
  if constexpr (requires { value.imag(); }) {
    return value;
  } else {
    return static_cast<double>(value);
  }
}

/// `count` random elements. They repeat after a prime number, so that rows take little time to set up.
template <class T>
kiln::Array<T> random_elements(Index count, Index first) {
  constexpr Index period = 2'000'003;
  static const kiln::Array<T> pool = kiln::to_device(bench::tabulate<T>(2 * period, [](Index i) {
    const float value = 2 * bench::random_float(1, i % period) - 1;
    if constexpr (std::is_same_v<T, std::complex<float>>) {
      return T(value, 2 * bench::random_float(2, i % period) - 1);
    } else {
      return std::is_integral_v<T> ? 127 * value : value;
    }
  }));
  const kiln::Array<T> elements(count);
  for (Index done = 0; done < count; done += period) {
    const Index length = std::min(period, count - done);
    kiln::transfer(elements.slice(kiln::Slice{done, done + length}),
                   pool.slice(kiln::Slice{first, first + length}));
  }
  return elements;
}

/// An element may be off by `tolerance` times the root of the number of terms, which is thrice its typical
/// size.
template <class T, class Out, class Sum, class... Options>
Prepared prepare(const Row& row, CublasTypes types, double tolerance, Options... options) {
  const auto stack = [&](Index height, Index width, bool is_transposed, Index first) {
    const kiln::Array<T> elements = random_elements<T>(row.count * height * width, first);
    return is_transposed ? elements.reshape({row.count, width, height}).permuted({0, 2, 1})
                         : elements.reshape({row.count, height, width});
  };
  const kiln::Array<T, 3> a = stack(row.rows, row.terms, row.layout[0] != 'N', 0);
  const kiln::Array<T, 3> b = row.layout == "G"
                                  ? a.permuted({0, 2, 1})
                                  : stack(row.terms, row.columns, row.layout[1] == 'T', 777'777);
  const kiln::Array<Out, 3> c({row.count, row.rows, row.columns});
  const auto check = [=](double slack) {
    for (Index sample = 0; sample < 4; ++sample) {
      const auto pick = [&](Index extent) {
        return sample == 0 ? extent - 1 : bench::random_bits(extent, sample) % extent;
      };
      const Index n = pick(row.count), i = pick(row.rows), j = pick(row.columns + 1) % row.columns;
      const std::vector<T> left = kiln::to_host(a.slice(n, i)),
                           right = kiln::to_host(b.slice(n, kiln::Slice{}, j));
      std::complex<double> sum;
      for (Index k = 0; k < row.terms; ++k) sum += exactly(left[k]) * exactly(right[k]);
      const double bound =
          slack * tolerance * std::max(std::sqrt(static_cast<double>(row.terms)), 3 * std::abs(sum));
      bench::expect(std::abs(exactly(c.get(n, i, j)) - sum) <= bound,
                    slack > 1 ? "an element of cuBLAS's product" : "an element of Kiln's product");
      const kiln::Array<Out, 3> element =
          c.slice(kiln::Slice{n, n + 1}, kiln::Slice{i, i + 1}, kiln::Slice{j, j + 1});
      if (sample == 0) kiln::transfer(element, std::vector<Out>{static_cast<Out>(30'000)});
    }
  };
  static const Sum one = 1;
  std::function<void()> multiply = [=] { kiln::matmul(a, b, kiln::into(c), options...); };
  if (row.count == 1 && row.columns == 1) {
    multiply = [a = a.slice(0), x = b.slice(0, kiln::Slice{}, 0), y = c.slice(0, kiln::Slice{}, 0)] {
      kiln::matmul(a, x, kiln::into(y));
    };
  }
  return {multiply, check, cublas_product(row, types, &one, a.data(), b.data(), c.data())};
}

}  // namespace products
