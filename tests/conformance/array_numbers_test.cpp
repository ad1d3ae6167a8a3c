// The values of array functions at the edges of their types. The expected ones are NumPy's, computed in a
// wider type where NumPy's own intermediates would overflow.
#include <array>
#include <cfloat>
#include <cmath>
#include <complex>
#include <cstdint>

#include "array_models.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(ArrayNumbers);

using kiln::half;
using kiln::to_device;
using Complex = std::complex<float>;

template <class A, class B>
using ProductType = typename decltype(std::declval<A>() * std::declval<B>())::value_type;

static_assert(std::is_same_v<ProductType<Array<int>, Array<half>>, float>);
static_assert(std::is_same_v<ProductType<Array<std::int16_t>, kiln::bfloat16>, float>);
static_assert(std::is_same_v<ProductType<Array<std::uint8_t>, Array<half>>, half>);
static_assert(std::is_same_v<ProductType<Array<half>, int>, half>);
static_assert(kiln::maximum(half(1), 70'001) == 70'001);

TEST_P(ArrayNumbers, KeepsValuesThatHalvesCannotHold) {
  const auto h = to_device<half>({1024});
  const auto i = to_device({70'001});
  EXPECT_EQ(all_of<float>(i + h, i * half(0.5), h / 131'072, h * 0x1p-30, (h / 65'536) * 131'072.0,
                          h - 66'000, kiln::minimum(h, 1e9), kiln::where(h > 0, i, h))[0],
            (std::array<float, 8>{71'025, 35'000.5, 0x1p-7, 0x1p-20, 2048, -64'960, 1024, 70'001}));
}

TEST_P(ArrayNumbers, RefusesScalarsThatWouldBecomeInfinite) {
  const auto h = to_device<half>({1});
  const auto x = to_device({1e-10F});
  EXPECT_TRUE(fails_with({"where", "1e+09", "65504"}, [&] { return kiln::where(h > 0, h, 1e9); }));
  EXPECT_TRUE(fails_with({"maximum", "70000", "65504"}, [&] { return kiln::maximum(h, 70'000); }));
  EXPECT_TRUE(fails_with({"operator*", "1e+40"}, [&] { return x * 1e40; }));
  EXPECT_TRUE(fails_with({"operator+", "1e+40"}, [&] { return x + std::complex<double>(0, 1e40); }));
  EXPECT_TRUE(
      fails_with({"clamp", "256", "255"}, [] { return kiln::clamp(kiln::ones<std::uint8_t>(1), 256, 300); }));
}

TEST_P(ArrayNumbers, ComparesIntegersWithFloatsByValue) {
  const auto i = to_device<std::int64_t>({(1 << 24) + 1, INT64_MAX, INT64_MIN, 3});
  const auto x = to_device({0x1p24F, 0x1p63F, -0x1p63F, NAN});
  const std::vector<std::array<int, 6>> expected = {
      {0, 1, 0, 0, 1, 1}, {0, 1, 1, 1, 0, 0}, {1, 0, 0, 1, 0, 1}, {0, 1, 0, 0, 0, 0}};
  EXPECT_EQ(all_of<int>(i == x, i != x, (i < x), i <= x, (i > x), x <= i), expected);
}

TEST_P(ArrayNumbers, StoresOnlyScalarsThatFit) {
  const auto bytes = kiln::full<std::uint8_t>(2, -1);
  EXPECT_TRUE(holds_only(bytes, 255));
  EXPECT_TRUE(fails_with({"fill", "300"}, [&] { bytes.fill(300); }));
  EXPECT_TRUE(fails_with({"assign", "-2"}, [&] { bytes.assign(-2); }));
  EXPECT_TRUE(fails_with({"full", "-1e+09"}, [] { return kiln::full<kiln::half>({2}, -1e9); }));
  EXPECT_TRUE(holds_only(kiln::full<int>(2, 3e9), std::numeric_limits<int>::max()));
  bytes.fill(std::numeric_limits<double>::quiet_NaN());
  EXPECT_TRUE(holds_only(bytes, 0));
}

TEST_P(ArrayNumbers, ComparesWithScalarsOutsideTheRange) {
  const auto x = to_device({INFINITY, FLT_MAX, 0.0F, -INFINITY});
  const auto h = to_device<half>({INFINITY, 65'504, 0, -INFINITY});
  const auto bytes = to_device<std::uint8_t>({255, 7, 0, 1});
  const std::vector<std::array<int, 9>> expected = {{1, 0, 0, 0, 1, 1, 0, 0, 255},
                                                    {0, 0, 1, 0, 0, 1, 0, 0, 7},
                                                    {0, 0, 1, 0, 0, 0, 0, 0, 0},
                                                    {0, 0, 1, 1, 0, 0, 0, 1, 1}};
  EXPECT_EQ(all_of<int>((x > 1e300), x == 1e300, 1e300 >= x, (x < -1e300), (70'000 < h), h >= 1e-10,
                        h == 1e-10, h <= -1e-10, kiln::clamp(bytes, -1, 300)),
            expected);
}

TEST_P(ArrayNumbers, SearchesByValue) {
  EXPECT_TRUE(holds(kiln::searchsorted(to_device({-5, -1, 2, 7}), to_device({0U, 4'000'000'000U})), {2, 4}));
  const auto close = to_device({1 << 24, (1 << 24) + 1, (1 << 24) + 2});
  const auto wanted = to_device({0x1p24F, NAN});
  EXPECT_TRUE(holds(kiln::searchsorted(close, wanted, kiln::Side::right), {1, 3}));
  EXPECT_TRUE(
      holds(kiln::searchsorted(close.reversed(0), wanted, kiln::Side::left, kiln::descending), {2, 3}));
}

TEST_P(ArrayNumbers, TakesWholePowersAndRemaindersExactly) {
  const auto z = to_device<Complex>({{1, 1}});
  EXPECT_EQ(all_of<Complex>(kiln::pow(z, 2), kiln::pow(z, -2), kiln::pow(z, 0), kiln::pow(z, 13))[0],
            (std::array<Complex, 4>{{{0, 2}, {0, -0.5}, 1, {-64, -64}}}));
  EXPECT_EQ(kiln::to_host(kiln::fmod(to_device({(std::int64_t{1} << 60) + 3}), 10))[0], 9);
}

// Every pair of bytes, often enough that a GPU moves them in packs, which an offset of one element prevents.
TEST_P(ArrayNumbers, DividesNarrowIntegersExactly) {
  const Index count = std::max(65'536, limits().compute_units * 4096) + 48;
  const auto a = tabulate(count + 1, [](Index i) { return static_cast<std::int8_t>(i); });
  const auto b = tabulate(count + 1, [](Index i) { return static_cast<std::int8_t>(i >> 8); });
  for (const Index first : {0, 1}) {
    const auto expected = tabulate(count, [&](Index i) {
      return static_cast<std::int8_t>(b[first + i] == 0 ? 0 : a[first + i] / b[first + i]);
    });
    const Slice part{first, first + count};
    EXPECT_TRUE(holds(kiln::copy(to_device(a).slice(part) / to_device(b).slice(part)), expected)) << first;
  }
  const auto words = tabulate(count, [](Index i) { return static_cast<std::uint16_t>(i); });
  for (const std::uint16_t divisor : {1, 7, 32'769, 65'535}) {
    const auto expected =
        tabulate(count, [&](Index i) { return static_cast<std::uint16_t>(words[i] % divisor); });
    EXPECT_TRUE(holds(kiln::copy(to_device(words) % divisor), expected)) << divisor;
  }
}

TEST_P(ArrayNumbers, StopsRangesBeforeTheirEnd) {
  EXPECT_EQ(kiln::arange(0.0F, 1.0F, 0.01F).size(), 100);
  EXPECT_EQ(kiln::arange(1.0F, 0.0F, -0.01F).size(), 100);
  EXPECT_EQ(kiln::arange(0.0F, 0.07F, 0.01F).size(), 7);
  // NumPy gives one more, which is not before the end.
  EXPECT_EQ(kiln::arange(1.0, 1.3, 0.1).size(), 3);
  EXPECT_TRUE(holds(kiln::arange(-0x1.8p127F, 0x1.8p127F, 0x1p127F), {-0x1.8p127F, -0x1p126F, 0x1p126F}));
  EXPECT_TRUE(holds(kiln::arange(-0x1.8p1023, 0x1.8p1023, 0x1p1023), {-0x1.8p1023, -0x1p1022, 0x1p1022}));
  EXPECT_TRUE(holds(kiln::arange<float>(-16'777'217, 4, 16'777'218), {-0x1p24F, 1}));
  EXPECT_TRUE(holds(kiln::arange<std::uint8_t>(254, 256), {254, 255}));
  EXPECT_TRUE(fails_with({"arange", "256", "255"}, [] { return kiln::arange<std::uint8_t>(257); }));
  EXPECT_TRUE(fails_with({"arange", "-2"}, [] { return kiln::arange<std::uint8_t>(-2, 3U); }));
}

TEST_P(ArrayNumbers, SpacesFloatsAsIfInDouble) {
  Cases cases;
  for (int each = 0; each < 30; ++each) {
    const double scale = std::ldexp(1.0 / 3, static_cast<int>(cases.below(200)) - 90);
    const double first = scale * static_cast<double>(cases.below(2000) - 1000);
    const double last = scale * static_cast<double>(cases.below(2000) - 1000);
    const Index intervals = 1 + cases.below(500);
    ASSERT_TRUE(holds(kiln::linspace<float>(first, last, intervals + 1),
                      tabulate(intervals + 1,
                               [&](Index i) {
                                 return static_cast<float>((first * static_cast<double>(intervals - i) +
                                                            last * static_cast<double>(i)) /
                                                           static_cast<double>(intervals));
                               })))
        << first << " to " << last << " in " << intervals;
  }
  EXPECT_EQ(kiln::linspace(-1.0F, 1.0F, 7).get(3), 0);
  EXPECT_EQ(kiln::linspace(1e-30F, 1.0F, 3).get(0), 1e-30F);
  EXPECT_TRUE(holds(kiln::linspace(-FLT_MAX, FLT_MAX, 3), {-FLT_MAX, 0, FLT_MAX}));
  EXPECT_TRUE(holds(kiln::linspace(-DBL_MAX, DBL_MAX, 3), {-DBL_MAX, 0, DBL_MAX}));
  EXPECT_EQ(kiln::linspace(0.0, 1.0, 11).get(7), 0x1.6666666666667p-1);
  EXPECT_TRUE(fails_with({"linspace", "1e+40"}, [] { return kiln::linspace<float>(0, 1e40, 3); }));
  EXPECT_TRUE(fails_with({"linspace", "not finite"}, [] { return kiln::linspace(0.0F, INFINITY, 3); }));
}

TEST_P(ArrayNumbers, BinsByTheEdges) {
  const Index count = scaled(100'000, 10'000);
  EXPECT_TRUE(
      holds_only(kiln::histogram(kiln::arange<float>(count), count, 0, static_cast<double>(count)), 1));
  const std::vector<double> tenths = {0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1};
  EXPECT_TRUE(holds(kiln::histogram(to_device(std::vector<float>(tenths.begin(), tenths.end())), 10, 0, 1),
                    {1, 1, 1, 1, 1, 1, 1, 1, 1, 2}));
  EXPECT_TRUE(holds(kiln::histogram(to_device(tenths), 10, 0, 1), {1, 1, 2, 0, 1, 2, 1, 0, 1, 2}));
  EXPECT_TRUE(holds_only(kiln::histogram(kiln::arange<float>(-49, 49), 14, -49, 49), 7));
  const auto far = to_device({-1e37F, 1.0F, 2.1e37F});
  EXPECT_TRUE(holds(kiln::histogram(far, 10, -1e38, 1e38), {0, 0, 0, 0, 1, 1, 1, 0, 0, 0}));
  EXPECT_TRUE(holds(kiln::histogram(far, 2, -FLT_MAX, FLT_MAX), {1, 2}));
}

TEST_P(ArrayNumbers, DrawsUpToTheHighestInteger) {
  const std::vector<std::uint8_t> drawn = kiln::to_host(kiln::randint<std::uint8_t>(254, 256, 100));
  EXPECT_EQ(*std::ranges::min_element(drawn), 254);
  EXPECT_EQ(*std::ranges::max_element(drawn), 255);
  EXPECT_TRUE(fails_with({"randint", "299", "255"}, [] { return kiln::randint<std::uint8_t>(0, 300, 1); }));
  EXPECT_TRUE(fails_with({"randint", "-1", "255"}, [] { return kiln::randint<std::uint8_t>(-1, 9, 1); }));
}

TEST_P(ArrayNumbers, HasMomentsOfAnySize) {
  for (const float scale : {1.0F, 0x1p70F, 0x1p126F, 0x1p-80F}) {
    const auto x = to_device({3 * scale, 3 * scale, 3 * scale, -3 * scale});
    EXPECT_EQ(kiln::mean(x), 1.5F * scale);
    EXPECT_FLOAT_EQ(kiln::stddev(x), std::sqrt(6.75F) * scale);
    EXPECT_TRUE(holds(kiln::normalize(x), {0.5, 0.5, 0.5, -0.5})) << scale;
  }
  EXPECT_EQ(kiln::var(to_device({0x1p63F, -0x1p63F, 0x1p63F, -0x1p63F})), 0x1p126F);
  // The mean lies halfway between two floats.
  EXPECT_EQ(kiln::var(to_device({0x1p24F, 0x1p24F + 2})), 1);
  EXPECT_EQ(kiln::stddev(kiln::full(1001, 0.1F)), 0);
  EXPECT_FLOAT_EQ(kiln::stddev(to_device<Complex>({{0, 3e30F}, {0, -3e30F}})), 3e30F);
  EXPECT_EQ(kiln::mean(to_device({1.0F, INFINITY})), INFINITY);
  EXPECT_TRUE(std::isnan(kiln::stddev(to_device({1.0F, INFINITY}))));
}

// The mean is millions of times the spread, or the first term is, or the terms grow by 2^100 along the way.
TEST_P(ArrayNumbers, FindsVariancesInOnePassWithoutCancelling) {
  const Index count = scaled(200'003, 5003);
  for (const int kind : {0, 1, 2}) {
    const auto values = tabulate(count, [&](Index i) {
      const auto small = static_cast<float>(i * i % 7);
      if (kind == 2) return std::ldexp(small, static_cast<int>(100 * i / count));
      return small + (kind == 0 || i == 0 ? 1e7F : 0);
    });
    double mean = 0, squares = 0;
    for (const float value : values) mean += value;
    mean /= static_cast<double>(count);
    for (const float value : values) squares += (value - mean) * (value - mean);
    EXPECT_NEAR(kiln::stddev(to_device(values)) / std::sqrt(squares / static_cast<double>(count)), 1, 1e-6)
        << kind;
  }
}

TEST_P(ArrayNumbers, KeepsCorrelationsWithinOne) {
  for (const float scale : {1.0F, 1e30F, 1e-30F}) {
    const auto line = [&](Index i) {
      const Index row = i / 7;
      return scale * (0.37F * float(row) - 5.1F) * (0.3F + float(i % 7 * (i % 7)));
    };
    const auto found = kiln::to_host(kiln::corrcoef(to_device(tabulate(30 * 7, line), {30, 7})));
    for (const float value : found) {
      ASSERT_LE(std::abs(value), 1) << scale;
      ASSERT_NEAR(std::abs(value), 1, 1e-6) << scale;
    }
  }
  const auto large = to_device({0x1p63F, -0x1p63F, 0x1p63F, -0x1p63F}).unsqueezed(0);
  EXPECT_TRUE(holds(kiln::cov(large, kiln::Correction{0}), {0x1p126F}));
}

TEST_P(ArrayNumbers, LeavesOutTermsWhoseCoefficientIsZero) {
  const Array<float, 2> nans = kiln::full({70, 70}, NAN);
  const Array<float> x = kiln::full(70, NAN);
  const Array<float> y = kiln::ones<float>(70);
  kiln::axpy(0, x, y);
  kiln::gemv(0, nans, x, 2, y);
  kiln::rotate(y, x, 1, 0);
  EXPECT_TRUE(holds_only(y, 2));
  kiln::axpby(3, y, 0, x);
  EXPECT_TRUE(holds_only(x, 6));
  const Array<float, 2> c = kiln::ones<float>({70, 70});
  kiln::gemm(0, nans, nans, 5, c);
  EXPECT_TRUE(holds_only(c, 5));
}

TEST_P(ArrayNumbers, MultipliesBeforeItNarrows) {
  const Array<half> y = kiln::zeros<half>(1);
  kiln::axpy(131'072, to_device<half>({0x1p-10}), y);
  EXPECT_EQ(y.get(0), 128);
  kiln::gemm(1, kiln::full({1, 1}, 0x1p20F), kiln::full({1, 1}, 0x1p-15F), 1, y.unsqueezed(0));
  EXPECT_EQ(y.get(0), 160);
}

}  // namespace
}  // namespace conformance
