// Loops inside a kernel, grids whose groups Kiln sizes, scans, and reductions into an array.
#include <algorithm>
#include <cstdint>
#include <numeric>

#include "harness.hpp"

namespace {

using conformance::fails_with;
using conformance::holds;
using conformance::Index;
using conformance::tabulate;
using kiln::Item;
using kiln::Slice;

KILN_DEVICE_FORM_SUITE(SharedLoops);

int value_at(Index i) { return static_cast<int>(i * 7919 % 101) - 30; }

/// x -> a * x + b. Composing these is associative, but depends on the order.
struct Affine {
  std::uint32_t a, b;
  bool operator==(const Affine&) const = default;
};

constexpr auto then = [](Affine first, Affine second) {
  return Affine{first.a * second.a, first.b * second.a + second.b};
};

Affine affine_at(Index i) { return {static_cast<std::uint32_t>(2 * i + 3), static_cast<std::uint32_t>(i)}; }

TEST_P(SharedLoops, ReduceScanAndMapEachRow) {
  for (const Index columns : {0, 1, 70, 300}) {
    const auto out = kiln::zeros<Index>({2, 3, columns + 1});
    kiln::launch(
        kiln::Grid{2, 3},
        [=](Item<2> item, auto out) {
          const auto row = out.slice(item.group(0), item.group(1));
          const Index first = item.group_linear() * columns;
          const int most = kiln::parallel_reduce(item, Slice{first, first + columns}, -99, kiln::maximum,
                                                 [](Index i) { return value_at(i); });
          const Index total = kiln::parallel_scan(
              item, columns, [&](Index k) { return value_at(first + k); },
              [&](Index k, Index before) { row(columns - 1 - k) = before; });
          kiln::parallel_for(item, columns + 1, [&](Index k) { row(k) += total * 1000 + most; });
        },
        out);
    EXPECT_TRUE(holds(out, tabulate(out.size(),
                                    [&](Index at) {
                                      const Index first = at / (columns + 1) * columns,
                                                  k = at % (columns + 1);
                                      Index before = 0, total = 0, most = -99;
                                      for (Index j = 0; j < columns; ++j) {
                                        total += value_at(first + j);
                                        before += j < columns - 1 - k ? value_at(first + j) : 0;
                                        most = std::max<Index>(most, value_at(first + j));
                                      }
                                      return before + total * 1000 + most;
                                    })))
        << columns;
  }
  EXPECT_TRUE(fails_with({"Item<2>"}, [] { kiln::launch(kiln::Grid{2, 3}, [](auto) {}); }));
}

TEST_P(SharedLoops, Nest) {
  constexpr Index rows = 37, columns = 67;
  const auto visits = kiln::zeros<int>({2, rows, columns});
  const kiln::Array<Index> totals(4);
  kiln::launch(
      kiln::Range{100}.group(72),
      [](Item<1> item, auto visits, auto totals) {
        const Index group = item.group(0);
        const auto row_total = [&](Index i) {
          return kiln::parallel_reduce(item.subgroup(), columns, [&](Index j) {
            visits(group, i, j) += 1;
            return value_at(i * columns + j);
          });
        };
        // Lanes share the inner loop of the first. In the second, an item has a whole row to itself.
        const Index by_subgroups = kiln::parallel_reduce(kiln::subgroups(item), rows, row_total);
        const Index by_items = kiln::parallel_reduce(item, rows, row_total);
        kiln::parallel_for(item, {rows, columns}, [&](Index i, Index j) { visits(group, i, j) *= 5; });
        if (item.local(0) != item.group_size() - 1) return;
        totals(2 * group) = by_subgroups;
        totals(2 * group + 1) = by_items;
      },
      visits, totals);
  const std::vector<int> values = tabulate(rows * columns, value_at);
  EXPECT_TRUE(conformance::holds_only(totals, std::accumulate(values.begin(), values.end(), Index{0})));
  EXPECT_TRUE(conformance::holds_only(visits, 10));
}

TEST_P(SharedLoops, ScanInPlace) {
  for (const Index count : {Index{0}, Index{1}, Index{3841}, scaled(300'007, 12'000)}) {
    std::vector<Affine> expected = tabulate(count, affine_at);
    const kiln::Array<Affine> maps = kiln::to_device(expected);
    Affine running{3, 4};
    const Affine total = kiln::parallel_scan(
        Slice{count - 1, -1, -1}, running, then, [](Index i, auto maps) { return maps(i); },
        [](Index i, Affine before, auto maps) { maps(i) = before; }, maps);
    for (Index i = count - 1; i >= 0; --i) running = then(running, std::exchange(expected[i], running));
    EXPECT_EQ(total, running);
    EXPECT_TRUE(holds(maps, expected)) << count;
  }
}

TEST_P(SharedLoops, ReduceIntoAnArray) {
  const Index rows = scaled(1000, 9);
  // On a GPU: a copy for each item, shared copies in local memory, and shared copies in global memory.
  for (const Index bins : {Index{5}, Index{300}, scaled(30'000, 4200)}) {
    const auto totals = kiln::ones<int>({2, bins});
    kiln::parallel_reduce_into({rows, 300}, totals, [=](Index i, Index j, auto totals) {
      totals(j % 2, (i * 300 + j) / 2 % bins) += value_at(i + j);
    });
    std::vector<int> expected(2 * bins);
    for (Index k = 0; k < rows * 300; ++k)
      expected[k % 2 * bins + k / 2 % bins] += value_at(k / 300 + k % 300);
    EXPECT_TRUE(holds(totals, expected)) << bins;
  }
}

}  // namespace
