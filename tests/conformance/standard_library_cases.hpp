// The standard library's types and algorithms, unmodified, in kernels.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <variant>

#include "harness.hpp"

namespace conformance {
// Each file that includes this gets kernels of its own, at its own level of optimization.
namespace {

using kiln::Item;
using kiln::View;

/// Whether `f(row)` leaves `expected` in a row that starts as `start`, in each of several items.
template <class F>
testing::AssertionResult turns(const std::vector<int>& start, const std::vector<int>& expected, F f) {
  constexpr Index items = 35;
  const auto repeated = [](const std::vector<int>& row) {
    return tabulate(items * std::ssize(row), [&](Index k) { return row[k % std::ssize(row)]; });
  };
  const auto rows = kiln::to_device(repeated(start), {items, start.size()});
  const auto kernel = [f](Item<1> item, View<int, 2> rows) {
    f(std::span(&rows(item.global(0), 0), static_cast<std::size_t>(rows.extent(1))));
  };
  kiln::launch(items, kernel, rows);
  return holds(rows, repeated(expected));
}

void expect_arrays_and_spans() {
  EXPECT_TRUE(turns({1, 2, 3, 4, 5, 6}, {11, 2, 3, 7, 7, 1}, [](std::span<int> row) {
    static constexpr std::array primes{2, 3, 5, 7, 11};
    std::array<int, 3> own{};
    own.fill(primes[row[2]]);
    own[row[1]] = own < std::array{7, 7, 8};
    std::ranges::copy(own, row.last(3).begin());
    row.subspan(0, 1).front() = primes.back();
  }));
}

std::optional<int> exact_half(int n) { return n % 2 == 0 ? std::optional(n / 2) : std::nullopt; }

void expect_optionals_tuples_and_variants() {
  EXPECT_TRUE(turns({8, 7, 1, 2, 3}, {4, -1, 2, 1, 31}, [](std::span<int> row) {
    row[0] = exact_half(row[0]).value();
    row[1] = exact_half(row[1]).value_or(-1);
    std::tie(row[2], row[3]) = std::tuple(row[3], row[2]);
    std::variant<int, float> either = row[4];
    if (row[0] == 4) either = static_cast<float>(row[4]);
    const auto [scale, ordered] = std::pair(10, std::tuple(row[3], 'z') < std::tuple(row[2], 'a'));
    row[4] = std::apply(std::plus{}, std::tuple(scale * static_cast<int>(std::get<float>(either)), ordered));
  }));
}

void expect_searching_algorithms() {
  EXPECT_TRUE(turns({1, 3, 3, 8, 9, 12, 0}, {1, 4, 36, 12, 6, 2, 2}, [](std::span<int> row) {
    const auto data = row.first(6);
    const auto place = [&](auto found) { return static_cast<int>(found - data.begin()); };
    const std::array results{place(std::lower_bound(data.begin(), data.end(), 3)),
                             place(std::find(data.begin(), data.end(), 9)),
                             std::accumulate(data.begin(), data.end(), 0),
                             *std::max_element(data.begin(), data.end()),
                             std::clamp(std::gcd(data[3], data[5]), 6, 9),
                             static_cast<int>(std::ranges::count_if(data, [](int x) { return x % 2 == 0; })),
                             std::popcount(static_cast<unsigned>(data[4]))};
    std::copy(results.begin(), results.end(), row.begin());
  }));
}

void expect_rearranging_algorithms() {
  EXPECT_TRUE(turns({5, 1, 4, 1, 9, 2, 6}, {6, 5, 4, 2, 1, 9, 10}, [](std::span<int> row) {
    std::make_heap(row.begin(), row.end());
    std::sort_heap(row.begin(), row.end());
    const auto end = std::unique(row.begin(), row.end());
    std::reverse(row.begin(), end);
    std::rotate(row.begin(), row.begin() + 1, end);
    std::iota(end, row.end(), 10);
  }));
}

void expect_complex_numbers() {
  using Complex = std::complex<float>;
  const auto out = kiln::to_device<Complex>({{1, 2}, {3, 4}, {}, {}});
  const auto kernel = [](Item<1>, View<Complex> z) {
    z(2) = z(0) * z(1);
    z(3) = z(2) / Complex(0, 2 * z(0).real());
    z(0) = std::conj(z(0)) + std::norm(z(1));
  };
  kiln::launch(1, kernel, out);
  EXPECT_TRUE(holds(out, {{26, -2}, {3, 4}, {-5, 10}, {5, 2.5}}));
  EXPECT_EQ(kiln::parallel_reduce(4, [](Index i, View<Complex> z) { return z(i); }, out), Complex(29, 14.5));
}

}  // namespace
}  // namespace conformance
