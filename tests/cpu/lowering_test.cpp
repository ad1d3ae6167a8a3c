// The corners of the CPU lowering that random kernels seldom reach, run with each instruction set.
#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <kiln/kiln.hpp>
#include <numeric>
#include <vector>

namespace {

using kiln::Index;
using kiln::Item;
using kiln::View;
using testing::Each;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <class T = int>
std::vector<T> counting(Index count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

TEST(CpuLowering, BarrierKernelsRunAsLoopsOfTheChosenInstructionSet) {
  const auto data = kiln::to_device(counting(64));
  const auto range = kiln::Range{64}.group(32);
  const auto reverse = [](Item<1> item, View<int> data) {
    const kiln::Local<int, 32> tile(item);
    tile(item.local(0)) = data(item.global(0));
    item.barrier();
    data(item.global(0)) = tile(31 - item.local(0));
  };
  const auto kernel = kiln::compile(range, reverse, data);
  EXPECT_NE(kernel.info().architecture, "host");
  if (const char* forced = std::getenv("KILN_CPU_ISA")) EXPECT_EQ(kernel.info().architecture, forced);
  kernel(range, data);
  const std::vector<int> result = kiln::to_host(data);
  for (int i = 0; i < 64; ++i) EXPECT_EQ(result[i], i ^ 31);
}

TEST(CpuLowering, ABarrierThatOnlySomeItemsReachIsAnError) {
  const auto out = kiln::zeros<int>({256});
  const auto run = [&](Index present) {
    const auto kernel = [present](Item<1> item, View<int> out) {
      if (item.local(0) >= present) return;
      item.barrier();
      out(item.global(0)) = 1;
    };
    kiln::launch(kiln::Range{256}.group(32), kernel, out);
    kiln::synchronize();
  };
  EXPECT_THAT([&] { run(5); },
              ThrowsMessage<kiln::Error>(HasSubstr("only some items of a group reached a barrier")));
  run(0);
  EXPECT_THAT(kiln::to_host(out), Each(0));
  run(32);
  EXPECT_THAT(kiln::to_host(out), Each(1));
}

TEST(CpuLowering, AFailureAheadOfABarrierEndsOnlyItsOwnGroup) {
  const auto out = kiln::zeros<int>({96});
  const auto kernel = [](Item<1> item, View<int> out) {
    kiln::require(item.global(0) != 40, "forty");
    item.barrier();
    out(item.global(0)) = 1;
  };
  const auto run = [&] {
    kiln::launch(kiln::Range{96}.group(32), kernel, out);
    kiln::synchronize();
  };
  EXPECT_THAT(run, ThrowsMessage<kiln::Error>(HasSubstr("forty")));
  const std::vector<int> result = kiln::to_host(out);
  for (int i = 0; i < 96; ++i) EXPECT_EQ(result[i], i / 32 != 1) << i;
}

TEST(CpuLowering, AnItemThatHoldsALockRunsOnUntilItLetsGo) {
  const auto totals = kiln::zeros<int>({40});
  const auto kernel = [](Item<1> item, View<int> totals) {
    const kiln::Local<int> lock(item);
    if (item.local(0) == 0) lock() = 0;
    item.barrier();
    while (kiln::atomic_exchange(lock(), 1, kiln::Order::acquire) != 0) {
    }
    for (Index k = 0; k < totals.size(); ++k) totals(k) += item.local(0);
    kiln::atomic_store(lock(), 0, kiln::Order::release);
  };
  kiln::launch(kiln::Range{64}.group(64), kernel, totals);
  EXPECT_THAT(kiln::to_host(totals), Each(63 * 64 / 2));
}

TEST(CpuLowering, LargePrivateArraysOfTheLargestGroupCrossABarrier) {
  constexpr int length = 4000;
  const auto out = kiln::zeros<int>({2048});
  const auto kernel = [](Item<1> item, View<int> out, Index wanted) {
    alignas(256) int own[length];
    for (int k = 0; k < length; ++k) own[k] = k + item.global(0);
    item.barrier();
    out(item.global(0)) = own[wanted] - wanted;
  };
  kiln::launch(kiln::Range{2048}.group(1024), kernel, out, Index{length - 1});
  EXPECT_EQ(kiln::to_host(out), counting(2048));
}

TEST(CpuLowering, IterationsDoNotShareAPrivateArray) {
  const auto out = kiln::to_device(counting(1000));
  kiln::parallel_for(
      out.size(),
      [](Index i, View<int> out, int shift) {
        int own[4] = {};
        own[(out(i) + shift) & 3] = out(i);
        out(i) = own[out(i) & 3];
      },
      out, 4);
  EXPECT_EQ(kiln::to_host(out), counting(1000));
}

TEST(CpuLowering, LoopsWithInnerLoopsAreRightAtEveryLength) {
  const auto column_sums = [](Index column, View<const float, 2> in, View<float> out) {
    float sum = 0;
    for (Index row = 0; row < in.extent(0); ++row) sum += in(row, column);
    out(column) += sum + column + 1;
  };
  for (const Index columns : {1, 31, 32, 33, 64, 1001}) {
    for (const Index rows : {0, 1, 7}) {
      const auto out = kiln::zeros<float>({columns});
      kiln::parallel_for(columns, column_sums,
                         kiln::to_device(counting<float>(rows * columns)).reshape({rows, columns}), out);
      const std::vector<float> sums = kiln::to_host(out);
      for (Index i = 0; i < columns; ++i) {
        ASSERT_EQ(sums[i], rows * i + columns * rows * (rows - 1) / 2 + i + 1) << rows << " by " << columns;
      }
    }
  }
}

TEST(CpuLowering, AnIterationSeesItsOwnStridedStoresThroughAnotherView) {
  const auto data = kiln::zeros<int>({2000});
  kiln::parallel_for(
      1000,
      [](Index i, View<int> a, View<int> same) {
        a(2 * i) = i;
        a(2 * i + 1) = same(2 * i);
      },
      data, data);
  const std::vector<int> result = kiln::to_host(data);
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(result[i], i / 2) << i;
}

TEST(CpuLowering, ADivisionUnderAConditionIsDoneForAnyLaneThatNeedsIt) {
  const auto table = kiln::to_device(counting<std::uint32_t>(100));
  const auto out = kiln::zeros<std::uint32_t>({1024});
  kiln::parallel_for(
      out.size(),
      [](Index i, auto table, auto out, std::uint32_t a, std::uint32_t b) {
        std::uint32_t value = i;
        if (i % 16 != 0) value += table(a % b) + table(std::uint64_t(i) / 64 % b);
        out(i) = value;
      },
      table, out, 1077U, 100U);
  const std::vector<std::uint32_t> result = kiln::to_host(out);
  for (unsigned i = 0; i < 1024; ++i) ASSERT_EQ(result[i], i + (i % 16 != 0 ? 77 + i / 64 : 0)) << i;
}

TEST(CpuLowering, SixteenBitFloatsConvertWithoutHardwareForThem) {
  const auto values = kiln::to_device(counting<double>(100));
  kiln::parallel_for(
      values.size(),
      [](Index i, View<double> values) {
        values(i) = float(kiln::half(values(i) + 0.5)) + float(kiln::bfloat16(float(values(i))));
      },
      values);
  const std::vector<double> result = kiln::to_host(values);
  for (int i = 0; i < 100; ++i) ASSERT_EQ(result[i], 2 * i + 0.5);
}

/// Of 65 items, the last is alone in its vector at any width.
template <class Narrow, class Wide>
void expect_lone_lane_spares_its_neighbours() {
  constexpr Index items = 65;
  const auto out = kiln::zeros<Narrow>({items + 8});
  kiln::launch(
      kiln::Grid{1}.group<items>(),
      [](Item<1> item, View<const Wide> in, View<Narrow> out) {
        out(item.local(0)) = Narrow(in(item.local(0)) >> 1);
      },
      kiln::to_device(std::vector<Wide>(items, -1)), out);
  std::vector<Narrow> expected(items, -1);
  expected.resize(items + 8);
  EXPECT_EQ(kiln::to_host(out), expected) << sizeof(Wide) << " bytes to " << sizeof(Narrow);
}

TEST(CpuLowering, ANarrowedStoreOfOneLaneKeepsItsWidth) {
  expect_lone_lane_spares_its_neighbours<std::int32_t, std::int64_t>();
  expect_lone_lane_spares_its_neighbours<std::int16_t, std::int64_t>();
  expect_lone_lane_spares_its_neighbours<std::int8_t, std::int32_t>();
}

template <class T>
void expect_vector_math_within(double ulps) {
  constexpr Index count = 4099;
  std::vector<T> inputs(count);
  for (Index i = 0; i < count; ++i) inputs[i] = T(i + 1) / 197;
  const auto out = kiln::zeros<T>({Index{5}, count});
  const auto all = [](auto x, auto store) {
    using Real = decltype(x);
    store(0, std::exp(x)), store(1, std::log(x)), store(2, std::sin(x)), store(3, std::cos(x));
    store(4, std::pow(x, Real{2.375}));
  };
  kiln::parallel_for(
      count,
      [all](Index i, auto in, auto out) { all(in(i), [&](Index row, T value) { out(row, i) = value; }); },
      kiln::to_device(inputs), out);
  const std::vector<T> results = kiln::to_host(out);
  // A volatile read keeps a loop scalar.
  kiln::parallel_for(
      count,
      [all](Index i, auto in, auto out) {
        all(T{static_cast<volatile T&>(in(i))}, [&](Index row, T value) { out(row, i) = value; });
      },
      kiln::to_device(inputs), out);
  EXPECT_EQ(kiln::to_host(out), results);
  for (Index i = 0; i < count; ++i) {
    all(static_cast<long double>(inputs[i]), [&](Index row, long double exact) {
      const T size = std::abs(T(exact));
      const long double ulp = std::nextafter(size, T{INFINITY}) - size;
      ASSERT_LE(std::abs(results[row * count + i] - exact), ulps * ulp)
          << "function " << row << " of " << inputs[i];
    });
  }
}

TEST(CpuLowering, VectorMathIsWithinFourUlpsAndHasTheBitsOfScalarMath) {
  expect_vector_math_within<float>(4);
  expect_vector_math_within<double>(4);
}

TEST(CpuLowering, OnlyFastMathFlushesSubnormals) {
  const auto square = [](Index i, float* x) { x[i] *= x[i]; };
  const auto fast = kiln::to_device(std::vector(1000, 0x1p-70F));
  const auto exact = kiln::to_device(std::vector(1000, 0x1p-70F));
  kiln::parallel_for(fast.size(), kiln::fast_math(square), fast.data());
  kiln::parallel_for(exact.size(), square, exact.data());
  EXPECT_THAT(kiln::to_host(fast), Each(0.0F));
  EXPECT_THAT(kiln::to_host(exact), Each(0x1p-140F));
}

}  // namespace
