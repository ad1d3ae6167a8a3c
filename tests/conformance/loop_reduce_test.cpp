// parallel_reduce and Reducer: start values, accumulator types, accuracy and repeatability.
#include <cmath>
#include <limits>
#include <random>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::Range;
using kiln::Slice;
using kiln::View;

KILN_DEVICE_FORM_SUITE(LoopReduce);

constexpr auto element = [](Index i, auto values) { return values(i); };
constexpr auto successor = [](Index i) { return i + 1; };

TEST_P(LoopReduce, SumsEveryLength) {
  for (const Index n : {1, 2, 31, 255, 256, 257, 513, 2049, 8192, 8193, 16'385, 100'003}) {
    EXPECT_EQ(kiln::parallel_reduce(Range{n}, successor), n * (n + 1) / 2);
  }
  const Index many = scaled(40'000'003, 300'007);
  EXPECT_EQ(kiln::parallel_reduce(Range{many}, successor), many * (many + 1) / 2);
}

TEST_P(LoopReduce, TakesAGroupSize) {
  for (const Index size : {1, 6, 96, 256}) {
    EXPECT_EQ(kiln::parallel_reduce(Range{20'000}.group(size), successor), 200'010'000) << size;
  }
  EXPECT_TRUE(fails_with({"parallel_reduce", "2048", "limit"},
                         [] { return kiln::parallel_reduce(Range{9}.group(2048), successor); }));
}

TEST_P(LoopReduce, AppliesTheStartValueOnce) {
  const auto from_ten = [](Index n) {
    return kiln::parallel_reduce(n, 10, kiln::plus, [](Index) { return 1; });
  };
  for (const Index n : {0, 1, 513, 100'000}) EXPECT_EQ(from_ten(n), n + 10);
  EXPECT_EQ(from_ten(-3), 10);
  EXPECT_EQ(kiln::parallel_reduce(Range{0}, successor), 0);
}

TEST_P(LoopReduce, CombinesOnlyRealValues) {
  const auto positive_product = [](int a, int b) {
    kiln::require(a == 1 && b == 1);
    return a * b;
  };
  const auto values = kiln::to_device(iota(1000, 5));
  EXPECT_EQ(kiln::parallel_reduce(1000, 9999, kiln::minimum, element, values), 5);
  EXPECT_EQ(
      kiln::parallel_reduce(1000, -9999, kiln::maximum, [](Index i, auto v) { return -v(i); }, values), -5);
  for (const kiln::Shape<2>& shape : {kiln::Shape{1, 1000}, {1000, 3}, {67, 259}}) {
    EXPECT_EQ(kiln::parallel_reduce(shape, 1, positive_product, [](Index, Index) { return 1; }), 1);
  }
}

TEST_P(LoopReduce, CoversRangesOfAnyRank) {
  const auto product = [](Index i, Index j) { return i * j; };
  EXPECT_EQ(kiln::parallel_reduce(Range{Slice{-3, 9}, 4}, Index{0}, kiln::maximum, product), 24);
  for (const auto& [rows, columns] : {kiln::Shape{17, 33}, {1500, 32}, {32, 1500}, {20'001, 3}}) {
    // The odd numbers below 2n add up to n squared.
    EXPECT_EQ(kiln::parallel_reduce(Range{Slice{1, 2 * rows, 2}, Slice{2 * columns - 1, 0, -2}}, product),
              rows * rows * columns * columns);
  }
  const auto digits = [](auto... indices) {
    Index number = 0;
    return ((number = 4 * number + indices), ...);
  };
  EXPECT_EQ(kiln::parallel_reduce({4, 4, 4, 4, 4, 4, 4}, digits), Index{16'384} * 16'383 / 2);
}

TEST_P(LoopReduce, ChoosesAWideEnoughAccumulator) {
  const auto bytes = kiln::parallel_reduce(1000, element, kiln::full<std::uint8_t>(1000, 200));
  const auto halves = kiln::parallel_reduce(5000, element, kiln::ones<kiln::half>(5000));
  const auto quarters = kiln::parallel_reduce(3, 0, kiln::plus, element, kiln::to_device({0.25, 0.5, 1.0}));
  static_assert(std::is_same_v<decltype(bytes), const std::uint64_t>);
  static_assert(std::is_same_v<decltype(halves), const float>);
  EXPECT_EQ(bytes, 200'000U);
  EXPECT_EQ(halves, 5000);
  EXPECT_EQ(quarters, 1.75);
  EXPECT_EQ(kiln::parallel_reduce(3, [](Index) { return 2'000'000'000; }), 6'000'000'000);
  EXPECT_EQ(kiln::parallel_reduce(1000, [](Index i) { return i % 4 == 0; }), 250);
}

TEST_P(LoopReduce, UsesTheDevicesPreferredFloat) {
  const double sum = kiln::with_preferred_float([](auto zero) -> double {
    return kiln::parallel_reduce(2,
                                 [](Index i) { return static_cast<decltype(zero)>(i == 0 ? 1 : 1 << 24); });
  });
  EXPECT_EQ(sum, capabilities().float64 == kiln::Support::native ? 16'777'217 : 16'777'216);
}

TEST_P(LoopReduce, PropagatesNan) {
  for (const Index place : {0, 300, 9999}) {
    std::vector<float> values = iota<float>(10'000);
    values[place] = std::numeric_limits<float>::quiet_NaN();
    EXPECT_TRUE(
        std::isnan(kiln::parallel_reduce(10'000, 0.0F, kiln::minimum, element, kiln::to_device(values))));
  }
}

TEST_P(LoopReduce, SumsFloatsAccuratelyAndRepeatably) {
  std::mt19937 engine(7);
  const auto values =
      tabulate(scaled(3'000'000, 100'000), [&](Index) { return static_cast<float>(engine()); });
  double exact = 0;
  for (const float value : values) exact += value;
  const auto array = kiln::to_device(values);
  const float sum = kiln::parallel_reduce(array.size(), element, array);
  EXPECT_NEAR(sum / exact, 1, 4 * std::numeric_limits<float>::epsilon());
  for (int run = 0; run < 10; ++run) EXPECT_EQ(kiln::parallel_reduce(array.size(), element, array), sum);
}

TEST_P(LoopReduce, HandlesALargeAccumulator) {
  using Counts = std::array<Index, 24>;
  const auto add = [](Counts a, const Counts& b) {
    for (std::size_t k = 0; k < a.size(); ++k) a[k] += b[k];
    return a;
  };
  const auto tally = [](auto... indices) {
    Counts counts{};
    counts[(indices + ...)] = 1;
    counts.back() = 1;
    return counts;
  };
  const Counts counts = kiln::parallel_reduce({4, 4, 4, 4, 4}, Counts{}, add, tally);
  EXPECT_EQ(counts.back(), 1024);
  EXPECT_EQ(counts[2], 15);
}

TEST_P(LoopReduce, RecoversFromAFailure) {
  const auto count_unless = [](Index bad) {
    const auto one = [bad](Index i) {
      kiln::require(i != bad, "a bad element");
      return 1;
    };
    return kiln::parallel_reduce(100'000, one);
  };
  EXPECT_TRUE(fails_with({"a bad element", kiln::detail::has_plugin ? "(77777)" : ""},
                         [&] { return count_unless(77'777); }));
  EXPECT_EQ(count_unless(-1), 100'000);
}

TEST_P(LoopReduce, LeavesAResultOnTheDevice) {
  const auto values = kiln::full(50'000, 2.0F);
  kiln::Reducer<float> sum;
  const auto normalize = [&] {
    kiln::parallel_for(
        values.size(), [](Index i, auto values, auto sum) { values(i) *= 200'000 / sum(0); }, values,
        sum(values.size(), element, values));
  };
  normalize();
  EXPECT_EQ(sum.value(), 100'000);
  const auto before = kiln::memory_statistics();
  normalize();
  EXPECT_EQ(kiln::memory_statistics().allocations, before.allocations);
  EXPECT_TRUE(holds(sum.result(), {200'000}));
  EXPECT_TRUE(holds_only(values, 4));
  sum.set_init(7);
  EXPECT_TRUE(holds(sum(Index{0}, element, values), {7}));
  EXPECT_TRUE(holds(sum(Index{3}, element, values), {19}));
}

TEST_P(LoopReduce, WritesIntoTheCallersArray) {
  const kiln::Queue queue;
  const auto results = kiln::zeros<Index>(queue, 3);
  kiln::Reducer top(Index{0}, kiln::maximum, results.slice(Slice{1, 2}));
  top(queue, 9000, successor);
  EXPECT_EQ(top.value(), 9000);
  EXPECT_TRUE(holds(results, {0, 9000, 0}));
  EXPECT_TRUE(
      fails_with({"Reducer", "3 elements"}, [&] { return kiln::Reducer(Index{0}, kiln::plus, results); }));
}

KILN_DEVICE_SUITE(LongLoopReduce);

TEST_P(LongLoopReduce, KeepsAFloatSumGrowing) {
  EXPECT_EQ(kiln::parallel_reduce(1 << 25, [](Index) { return 1.0F; }), 33'554'432);
}

}  // namespace
}  // namespace conformance
