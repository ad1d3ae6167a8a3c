// Reductions of arrays, over everything and along axes.
#include <cmath>
#include <complex>
#include <cstdint>
#include <tuple>

#include "array_models.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(ArrayReduce);
KILN_DEVICE_FORM_SUITE(ArrayReduceLayout);
KILN_DEVICE_SUITE(LargeArrayReduce);

using kiln::Axes;
using kiln::into;

/// Calls `add(result, value, position)` for each element in row-major order, on the result that it belongs
/// to.
template <class Result, class T, int Rank, class Add>
std::vector<Result> reduce_serially(const Model<T, Rank>& model, unsigned axes, Result init, Add add) {
  Shape<Rank> kept = model.array.shape();
  for (int axis = 0; axis < Rank; ++axis) kept[axis] = (axes >> axis & 1) != 0 ? 1 : kept[axis];
  std::vector<Result> results(kept.count(), init);
  for (Index i = 0; i < model.array.size(); ++i) {
    const auto position = kiln::unravel(i, model.array.shape());
    Index output = 0;
    for (int axis = 0; axis < Rank; ++axis) output = output * kept[axis] + position[axis] % kept[axis];
    add(results[output], model.values[i], position);
  }
  return results;
}

template <int Rank>
std::vector<std::int64_t> sums_of(const Model<int, Rank>& model, unsigned axes) {
  return reduce_serially(model, axes, std::int64_t{0}, [](auto& sum, int value, auto) { sum += value; });
}

TEST_P(ArrayReduceLayout, SumsOverAnyAxes) {
  Cases cases;
  for (int each = 0; each < scaled(60, 12); ++each) {
    const auto x =
        cases.model<int>(cases.shape<4>(scaled(each % 10 == 0 ? 1'500'000 : 50'000, 5'000)), INT32_MAX);
    const Shape<4> axes = cases.order<4>();
    SCOPED_TRACE(layout_of(x.array) + ", axes " + std::to_string(axes[0]) + " and " +
                 std::to_string(axes[1]));
    ASSERT_EQ(kiln::sum(x.array), sums_of(x, 15)[0]);
    ASSERT_TRUE(holds(kiln::sum(x.array, Axis{axes[0]}), sums_of(x, 1U << axes[0])));
    const auto expected = sums_of(x, 1U << axes[0] | 1U << axes[1]);
    const Array<std::int64_t, 2> sums = kiln::sum(x.array, Axes{axes[0], axes[1]});
    ASSERT_TRUE(holds(sums, expected));
    const auto target = cases.layout<std::int64_t>(sums.shape());
    kiln::sum(x.array, Axes{axes[0], axes[1]}, into(target));
    ASSERT_TRUE(holds(target, expected));
  }
  const auto deep = cases.model<int>(Shape(2, 3, 2, 3, 2, 3, 2, 3));
  EXPECT_TRUE(holds(kiln::sum(deep.array, Axes{0, 3, 4, 7}), sums_of(deep, 0b1001'1001)));
}

TEST_P(ArrayReduceLayout, SumsManyShortRunsAndFewLongOnes) {
  const Index many = scaled(300'001, 9'001);
  for (const Shape<2> shape : {Shape(many, 3), Shape(3, many), Shape(many / 16, 33), Shape(20, many / 4)}) {
    Model<int, 2> x{{}, tabulate(shape.count(), [](Index i) { return int(i % 1001); })};
    x.array = kiln::to_device(x.values, shape);
    for (const int axis : {0, 1}) {
      EXPECT_TRUE(holds(kiln::sum(x.array, Axis{axis}), sums_of(x, 1U << axis))) << shape[0] << " " << axis;
    }
  }
}

TEST_P(ArrayReduceLayout, ReducesEnoughShortRowsToFillTheDevice) {
  Cases cases;
  const Index elements = Index{kiln::current_device().limits().compute_units} * 4200;
  for (const Index length : {5, 8, 27, 200, 257}) {
    const Shape<3> shape(3, elements / length / 3 + 1, length);
    // The rows are cut from longer ones, which run backwards for every other length.
    const auto room = kiln::empty<int>({3, shape[1] + 1, length + 1}).slice(Slice{}, Slice{1}, Slice{1});
    Model<int, 3> x{length % 2 == 0 ? room : room.reversed(1).reversed(2),
                    tabulate(shape.count(), [&](Index) { return static_cast<int>(cases.below(50)); })};
    kiln::transfer(x.array, x.values);
    EXPECT_TRUE(holds(kiln::sum(x.array, Axis{2}), sums_of(x, 4))) << length;

    const auto least = kiln::argmin(
        kiln::to_device(tabulate(shape.count(), [&](Index i) { return float(x.values[i]); }), shape),
        Axis{2});
    EXPECT_TRUE(holds(least, tabulate(least.size(),
                                      [&](Index row) -> Index {
                                        const auto first = x.values.begin() + row * length;
                                        return std::min_element(first, first + length) - first;
                                      })))
        << length;
  }
}

TEST_P(ArrayReduceLayout, FindsTheFirstLeastElementOrNaN) {
  using Best = std::pair<float, Index>;
  Cases cases;
  for (int each = 0; each < scaled(40, 10); ++each) {
    const auto value_of = [&](Index n) {
      return n == 500 && each % 2 == 0 ? NAN : n == 0 ? -0.0F : float(std::abs(n) >> 3);
    };
    const auto x = cases.model<float>(cases.shape<3>(scaled(200'000, 5'000)), 500, value_of);
    const auto search = [&](unsigned axes, auto index_of) {
      return reduce_serially(x, axes, Best{INFINITY, -1}, [&](Best& best, float value, const Shape<3>& at) {
        if (!std::isnan(best.first) && (value < best.first || std::isnan(value)))
          best = {value, index_of(at)};
      });
    };
    const auto flat = [&](auto at) {
      return (at[0] * x.array.extent(1) + at[1]) * x.array.extent(2) + at[2];
    };
    ASSERT_EQ(kiln::argmin(x.array), search(7, flat)[0].second) << layout_of(x.array);
    const Index axis = cases.below(3);
    const std::vector<Best> expected = search(1U << axis, [&](auto at) { return at[axis]; });
    const auto [values, indices] = kiln::findmin(x.array, Axis{axis});
    ASSERT_TRUE(holds(indices, tabulate(indices.size(), [&](Index i) { return expected[i].second; })))
        << layout_of(x.array) << ", axis " << axis;
    ASSERT_TRUE(holds(values.reinterpret<int>(), tabulate(values.size(), [&](Index i) {
                        return std::bit_cast<int>(expected[i].first);
                      })));
  }
}

TEST_P(ArrayReduce, FindsAnIndexInRangeEvenIfElementsChangeWhenReadAgain) {
  const auto reads = kiln::zeros<int>(1);
  const auto falling = [reads = reads.view()](int) { return -kiln::atomic_add(reads(0), 1); };
  for (const Index n : {1, 3, 21, 300, 5001})
    EXPECT_LT(kiln::argmin(kiln::map(falling, kiln::zeros<int>(n))), n);
}

TEST_P(ArrayReduce, PropagatesNaN) {
  const auto alone = kiln::findmin(kiln::to_device({NAN}));
  EXPECT_TRUE(std::isnan(alone.value));
  EXPECT_EQ(alone.index, 0);
  const auto x =
      kiln::to_device(tabulate(1000, [](Index i) { return i == 300 || i == 900 ? NAN : float(i); }));
  EXPECT_EQ(kiln::findmin(x).index, 300);
  EXPECT_EQ(kiln::argmax(x), 300);
  EXPECT_EQ(kiln::argmax(kiln::to_device({-5.0F, -0.0F, 0.0F, -1.0F})), 1);
  const auto [least, greatest] = kiln::extrema(x);
  EXPECT_TRUE(std::isnan(least) && std::isnan(greatest));
  EXPECT_EQ(kiln::extrema(x.slice(Slice{5, 300})).max, 299);
}

TEST_P(ArrayReduce, UsesOnlyRealValuesAndTheStartOnce) {
  const Array<int> rising = kiln::to_device(iota(1000, 5));
  EXPECT_EQ(kiln::min(rising), 5);
  EXPECT_EQ(kiln::max(-rising), -5);
  EXPECT_EQ(kiln::prod(kiln::ones<int>(1000)), 1);
  EXPECT_EQ(kiln::prod(kiln::full(3, 100'000)), 1'000'000'000'000'000);
  const auto add_positive = [](double a, double b) { return a > 0 && b > 0 ? a + b : -1; };
  const Array<double, 2> halves = kiln::full({scaled(100'000, 10'000), 2}, 0.5);
  EXPECT_EQ(kiln::reduce(halves, 10, add_positive), halves.extent(0) + 10);
  EXPECT_TRUE(holds_only(kiln::reduce(halves, 10, add_positive, Axis{0}), (halves.extent(0) >> 1) + 10));
  EXPECT_TRUE(holds_only(kiln::reduce(halves, 10, add_positive, Axis{1}), 11));
}

TEST_P(ArrayReduce, GivesSeveralResultsInOnePass) {
  const auto found = kiln::reduce(kiln::to_device(iota(1000, 5)), std::tuple{0.5F, 0, 2000},
                                  std::tuple{kiln::plus, kiln::maximum, kiln::minimum});
  EXPECT_EQ(found, std::tuple(504'500.5F, 1004, 5));
}

TEST_P(ArrayReduce, CountsAndCompares) {
  const Array<float> x = kiln::to_device(iota<float>(3000));
  EXPECT_EQ(kiln::count(x), 2999);
  EXPECT_EQ(kiln::count(x, [](float value) { return value < 10; }), 10);
  EXPECT_TRUE(kiln::any(x > 2998));
  EXPECT_FALSE(kiln::any(x > 2999));
  const Array<float> y =
      kiln::to_device(tabulate(3000, [](Index i) { return i == 2999 ? 2999.01F : float(i); }));
  EXPECT_TRUE(kiln::all(x == x));
  EXPECT_TRUE(kiln::equal(x, x));
  EXPECT_FALSE(kiln::equal(x, y));
  EXPECT_FALSE(kiln::equal(x.slice(Slice{0, 1}), kiln::zeros<float>(2)));
  EXPECT_TRUE(kiln::allclose(x, y));
  EXPECT_FALSE(kiln::allclose(x, y, 1e-7));
  EXPECT_FALSE(kiln::allclose(x, kiln::full(1, INFINITY)));
}

TEST_P(ArrayReduce, WidensNarrowElements) {
  EXPECT_EQ(kiln::sum(kiln::full<kiln::half>(70'001, 1)), 70'001.0F);
  EXPECT_EQ(kiln::sum(kiln::full<std::uint8_t>(1000, 255)), 255'000U);
  EXPECT_EQ(kiln::sum(kiln::full<std::complex<float>>(1000, {1, -2})), std::complex<float>(1000, -2000));
}

TEST_P(ArrayReduce, KeepsFloatSumsAccurateAndRepeatable) {
  const Index count = scaled(1 << 25, 1 << 16);
  EXPECT_EQ(kiln::sum(kiln::ones<float>(count)), count);
  const Array<float, 2> tenths = kiln::full({count / 16, 16}, 0.1F);
  EXPECT_NEAR(kiln::sum(tenths) / (count * double{0.1F}), 1, 2e-6);
  EXPECT_NEAR(kiln::sum(tenths, Axis{0}).get(15) / ((count >> 4) * double{0.1F}), 1, 2e-6);
  EXPECT_TRUE(holds_only(kiln::sum(kiln::ones<float>({count, 2}), Axis{0}), count));
  const auto x =
      Cases().model<float>(Shape(count / 1024, 37), 1000, [](Index n) { return std::exp(n / 100.0F); });
  const float total = kiln::sum(x.array);
  const std::vector<float> totals = kiln::to_host(kiln::sum(x.array, Axis{0}));
  for (int again = 0; again < 10; ++again) {
    ASSERT_EQ(kiln::sum(x.array), total);
    ASSERT_TRUE(holds(kiln::sum(x.array, Axis{0}), totals));
  }
}

TEST_P(ArrayReduce, HasMeansAndVariances) {
  const auto x = kiln::to_device(std::vector<float>{1e6, 1e6 + 2, 1e6 + 4, 1, 1, 7}, {2, 3});
  EXPECT_TRUE(holds(kiln::mean(x, Axis{1}), {1e6 + 2, 3}));
  EXPECT_EQ(kiln::mean(x.slice(1)), 3);
  EXPECT_EQ(kiln::var(x.slice(1)), 8);
  EXPECT_TRUE(holds(kiln::var(x, kiln::Correction{1}, Axis{1}), {4, 12}));
  EXPECT_EQ(kiln::stddev(x.slice(0), kiln::Correction{1}), 2);
  EXPECT_TRUE(std::isnan(kiln::mean(kiln::empty<float>(0))));
  EXPECT_TRUE(std::isnan(kiln::var(x.slice(0, Slice{0, 1}), kiln::Correction{1})));
}

// A GPU has a body for each of these lengths. The rows are 0, 1, 2 and so on, each with its own shift and
// factor.
TEST_P(ArrayReduce, HasVariancesOfRowsOfAnyLength) {
  for (const Index length : {3, 7, 20, 75, 600}) {
    const Index rows = limits().compute_units * 8200 / length + 1;
    const auto factor = [](Index row) { return static_cast<float>(1 << row % 5); };
    const auto values = tabulate(rows * length, [&](Index i) {
      return float(i % length + i / length % 1000 * 1000) * factor(i / length);
    });
    const auto found = kiln::to_host(kiln::var(kiln::to_device(values, {rows, length}), Axis{1}));
    for (Index row = 0; row < rows; ++row)
      ASSERT_NEAR(found[row] / factor(row) / factor(row) * 12 / float(length * length - 1), 1, 1e-6)
          << length;
  }
}

// A GPU reads bytes in packs, if their rows allow it.
TEST_P(ArrayReduce, CountsBytesAtAnyAlignment) {
  for (const auto& [length, skipped] : {Shape{4112, 0}, {4112, 1}, {4111, 0}, {48, 0}}) {
    const auto values =
        tabulate(3 * length + skipped, [](Index i) { return static_cast<std::int8_t>(i * i % 11 - 3); });
    std::vector<Index> counts(3);
    for (Index i = 0; i < 3 * length; ++i) counts[i / length] += values[i + skipped] > 0 ? 1 : 0;
    const auto x = kiln::to_device(values).slice(Slice{skipped}).reshape({3, length});
    EXPECT_TRUE(holds(kiln::count(x > 0, Axis{1}), counts)) << length;
  }
}

TEST_P(ArrayReduce, HandlesEmptyInputs) {
  const Array<int, 2> none = kiln::empty<int>({3, 0});
  EXPECT_EQ(kiln::sum(none), 0);
  EXPECT_EQ(kiln::prod(none), 1);
  EXPECT_TRUE(holds(kiln::sum(none, Axis{1}), {0, 0, 0}));
  EXPECT_TRUE(kiln::sum(none, Axis{0}).empty());
  const auto out = kiln::ones<std::int64_t>(5);
  kiln::sum(none, Axis{1}, into(out.slice(Slice{}.by(2))));
  EXPECT_TRUE(holds(out, {0, 1, 0, 1, 0}));
  EXPECT_TRUE(fails_with({"min", "3 x 0", "empty"}, [&] { return kiln::min(none); }));
  EXPECT_TRUE(
      fails_with({"argmin", "empty"}, [] { return kiln::argmin(kiln::empty<float>({3, 0}), Axis{1}); }));
}

TEST_P(ArrayReduce, WritesIntoArraysThatItReads) {
  const Array<float, 2> x = kiln::ones<float>({300, 300});
  kiln::sum(x, Axis{1}, into(x.slice(0)));
  EXPECT_TRUE(holds_only(x.slice(0), 300));
  kiln::sum(x, into(x.slice(7, 7)));
  EXPECT_EQ(x.get(7, 7), 300 * 599);
  const Array<Index> index = kiln::empty<Index>(1);
  kiln::argmin(x, into(index));
  EXPECT_TRUE(holds(index, {300}));
}

TEST_P(ArrayReduce, RefusesBadAxesAndDestinations) {
  const Array<float, 2> x = kiln::ones<float>({2, 3});
  const Array<float> out = kiln::zeros<float>(3);
  EXPECT_TRUE(fails_with({"sum", "axis 2", "rank 2"}, [&] { return kiln::sum(x, Axis{2}); }));
  EXPECT_TRUE(fails_with({"sum", "axis 1", "twice"}, [&] { return kiln::sum(x, Axes{1, 1}); }));
  EXPECT_TRUE(fails_with({"sum", "shape 3", "has 2"}, [&] { kiln::sum(x, Axis{1}, into(out)); }));
  EXPECT_TRUE(fails_with({"sum", "shape 3"}, [&] { kiln::sum(x, into(out)); }));
  EXPECT_TRUE(holds_only(out, 0));
}

TEST_P(ArrayReduce, IsOneLaunchWithLittleMemory) {
  const Array<float, 2> x = kiln::ones<float>({scaled(1000, 100), 512});
  const Array<float> out = kiln::empty<float>(512);
  EXPECT_EQ(kiln::sum(x + 1), 2 * x.size());
  EXPECT_EQ(allocations_of([&] { return kiln::sum(x + 1); }), 0U);
  const std::size_t most = capabilities().device_fences ? 1 : 2;
  EXPECT_LE(operations_of([&] { kiln::sum(x + 1, into(out.slice(0))); }), most);
  EXPECT_LE(operations_of([&] { kiln::sum(x, Axis{0}, into(out)); }), most);

  const Array<float, 2> large = kiln::ones<float>({scaled(8000, 2000), scaled(2048, 128)});
  const kiln::Queue fresh;
  const std::size_t before = kiln::memory_statistics().used_bytes;
  for (const int axis : {0, 1}) kiln::sum(fresh, large, Axis{axis});
  EXPECT_LE(kiln::memory_statistics().used_bytes - before, large.size() * sizeof(float) / 50);
}

TEST_P(LargeArrayReduce, CountsPastFourBillion) {
  if (scaled(1, 0) == 0) GTEST_SKIP() << "the device imitates its items";
  const Index count = (Index{1} << 32) + 16;
  EXPECT_EQ(kiln::sum(kiln::ones<int>(1).broadcast_to(5'000'000'000)), 5'000'000'000);
  const auto bytes = kiln::ones<std::uint8_t>(count);
  bytes += bytes;
  bytes.slice(count - 3).fill(9);
  EXPECT_EQ(kiln::sum(bytes), 2 * static_cast<std::uint64_t>(count) + 7);
  EXPECT_EQ(kiln::argmax(bytes), count - 3);
}

}  // namespace
}  // namespace conformance
