// The cases of the self-test that are the array library's own kernels.
#pragma once

#include <algorithm>

#include "round.hpp"

namespace self_test {

inline void scans(Round& round) {
  const auto values = round.draw<int>(-100, 100);
  const kiln::Array<Index> totals = kiln::cumsum(kiln::to_device(values));
  Index sum = 0;
  expect_each("running total", totals, [&](Index i) { return sum += values[i]; });
}

inline void sorts(Round& round) {
  auto values = round.draw<float>(-1e6, 1e6);
  const kiln::Array<float> sorted = kiln::sort(kiln::to_device(values));
  std::ranges::sort(values);
  expect_each("sorted", sorted, [&](Index i) { return values[i]; });
}

/// Of small integers, so that the order of the additions cannot show.
inline void products(Round& round) {
  const auto n = static_cast<Index>(std::cbrt(static_cast<double>(round.size))) * 2 + 1;
  std::vector<float> values(n * n);
  std::ranges::copy_n(round.draw<int>(-8, 8).begin(), n * n, values.begin());
  const kiln::Array<float, 2> a = kiln::to_device(values).reshape({n, n});
  const kiln::Array<float, 2> square = kiln::matmul(a, a);
  expect_each("product", square, [&](Index at) {
    float sum = 0;
    for (Index k = 0; k < n; ++k) sum += values[at / n * n + k] * values[k * n + at % n];
    return sum;
  });
}

}  // namespace self_test
