// Functions that stay functions, recursion, and printing through the C library.
#include <algorithm>
#include <array>
#include <cassert>
#include <cstdio>
#include <numeric>
#include <random>

#include "harness.hpp"

namespace {

using conformance::fails_with;
using conformance::holds;
using conformance::Index;
using conformance::tabulate;
using kiln::View;

KILN_DEVICE_SUITE(Functions);

struct Triple {
  Index a, b, c;
};

[[gnu::noinline]] std::uint32_t mix(std::uint32_t x, std::uint32_t y) {
  return (x ^ y >> 3) * 2654435761U + y;
}

[[gnu::noinline]] Triple around(View<const int> values, Index i) {
  kiln::require(values(i) >= 0, "a value is negative");
  return {values(i), values((i + 1) % values.size()), mix(values(i), 7)};
}

[[gnu::noinline]] void add_to(const View<Index>& sums, const View<const int>& values, Index i) {
  const Triple triple = around(values, i);
  sums(i) += triple.a + 2 * triple.b + triple.c;
}

TEST_P(Functions, MarkedNoinlineReadWriteAndFail) {
  const auto values = kiln::arange<int>(0, 200).slice(kiln::Slice{}.by(2));
  const auto sums = kiln::zeros<Index>(100);
  const auto run = [&] {
    kiln::launch(
        kiln::Range{100}.group(32),
        [](kiln::Item<1> item, auto sums, auto values) {
          add_to(sums, values, item.global(0));
          item.barrier();
          add_to(sums, values, item.global(0));
        },
        sums, values);
  };
  const auto doubled_values = values * 2;
  const auto doubled_sums = sums * 2;
  run();
  EXPECT_TRUE(holds(sums, tabulate(100, [](Index i) {
                      return 2 * (2 * i + 4 * ((i + 1) % 100) + mix(static_cast<std::uint32_t>(2 * i), 7));
                    })));
  // The kernel has written one array through a call, and only read the other.
  EXPECT_EQ(kiln::sum(doubled_values), 19'800);
  EXPECT_TRUE(fails_with({"kiln::live"}, [&] { return kiln::sum(doubled_sums); }));

  values.slice(kiln::Slice{5, 6}).fill(-1);
  EXPECT_TRUE(fails_with({"function_test.cpp", "a value is negative", "(5)"}, run));
}

template <int depth>
std::uint32_t many_paths(std::uint32_t x) {
  if constexpr (depth == 0) {
    return (x ^ x >> 7) * 2654435761U + 1;
  } else {
    return many_paths<depth - 1>(many_paths<depth - 1>(x) + depth);
  }
}

TEST_P(Functions, WithMorePathsThanCouldBeInlined) {
  const kiln::Array<std::uint32_t> out(8);
  kiln::parallel_for(
      8, [](Index i, auto out) { out(i) = many_paths<11>(static_cast<std::uint32_t>(i)); }, out);
  EXPECT_TRUE(holds(out, tabulate(8, [](Index i) { return many_paths<11>(static_cast<std::uint32_t>(i)); })));
}

// NOLINTBEGIN(misc-no-recursion)

int male(int n);
int female(int n) { return n == 0 ? 1 : n - male(female(n - 1)); }
int male(int n) { return n == 0 ? 0 : n - female(male(n - 1)); }

/// A tree in which node `i` has the children `3 * i + 1` to `3 * i + 3`. The callee writes to its caller's
/// array.
void weigh(View<const int> weights, Index node, Index& total) {
  std::array<Index, 3> below{};
  for (int k = 0; k < 3; ++k) {
    if (3 * node + 1 + k < weights.size()) weigh(weights, 3 * node + 1 + k, below[k]);
  }
  total = female(weights(node) % 5) + weights(node) + below[0] + 2 * below[1] + 3 * below[2];
}

TEST_P(Functions, Recurse) {
  const std::vector<int> weights = conformance::iota(150, 3);
  const auto of_node = [](Index i, View<const int> weights) {
    Index total = 0;
    weigh(weights, i, total);
    std::array<int, 20> some{};
    for (int k = 0; k < 20; ++k) some[k] = weights((i + k * 37) % 150) * 7 % 31;
    std::sort(some.begin(), some.end());
    return total * 10'000 + female(static_cast<int>(i % 12)) * 100 + some[i % 20];
  };
  const kiln::Array<Index> out(70);
  kiln::parallel_for(
      70, [=](Index i, auto weights, auto out) { out(i) = of_node(i, weights); }, kiln::to_device(weights),
      out);
  EXPECT_TRUE(holds(out, tabulate(70, [&](Index i) { return of_node(i, {weights.data(), 150}); })));
}

Index descend(Index levels) { return levels == 0 ? 0 : (descend(levels - 1) * 3 + levels) % 1001; }

TEST_P(Functions, FailWhenTheStackOverflows) {
  const kiln::Array<Index> out(1);
  const auto body = [](Index i, Index levels, auto out) { out(i) = descend(levels); };
  kiln::parallel_for(1, kiln::stack_bytes<32'768>(body), Index{1500}, out);
  EXPECT_EQ(out.get(0), descend(1500));
  EXPECT_TRUE(fails_with({"stack overflow"}, [&] {
    kiln::parallel_for(1, kiln::stack_bytes<32'768>(body), Index{1} << 40, out);
  }));
}

TEST_P(Functions, RecurseInALoopThatAGroupShares) {
  const kiln::Array<Index> out(1);
  kiln::launch(kiln::Grid{1}, [&](kiln::Item<1> item) {
    const Index total = kiln::parallel_reduce(item, 4, [](Index levels) { return descend(levels); });
    if (item.local(0) == 0) out(0) = total;
  });
  EXPECT_EQ(out.get(0), 0 + 1 + 5 + 18);
}

// NOLINTEND(misc-no-recursion)

TEST_P(Functions, PrintAsTheCLibraryDoes) {
  const std::array<char, 12> name = {"water\0hid"};
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  kiln::parallel_for(3, [=](Index i) {
    if (i != 2) return;
    const double x = 0.1 * static_cast<double>(i);
    std::printf("%ld|%5d|%-4u|%hhx|%c|%.17g|%8.2e|%*.*f|100%%\n", static_cast<long>(-i), 42, 7U, 0x1ff, 'k',
                x, 1e-7, 7, static_cast<int>(i), 2.5F);
    std::printf("%s {} %6s %.3s %.*s\n", i > 1 ? "yes" : "no", name.data(), name.data(), static_cast<int>(i),
                name.data());
    std::fprintf(stderr, "item %zu\n", static_cast<std::size_t>(i));
    std::puts(name.data());
    std::putchar('!');
    std::fputs("%d\n", stdout);
    std::fflush(stdout);
    kiln::print("{:>6.2f}|{:<+4}|{:#06x}|{:*^7}|{:.1e}|{}\n", x, i, 255U, "ab", 1250.0F, 0.5F);
  });
  kiln::synchronize();
  std::fflush(stdout);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "item 2\n");
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "-2|   42|7   |ff|k|0.20000000000000001|1.00e-07|   2.50|100%\n"
            "yes {}  water wat wa\nwater\n!%d\n  0.20|+2  |0x00ff|**ab***|1.2e+03|0.5\n");
}

}  // namespace
