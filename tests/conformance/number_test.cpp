// Sixteen-bit floats, conversions to integers, and random numbers in kernels.
#include <algorithm>
#include <cmath>
#include <limits>

#include "harness.hpp"

namespace conformance {
namespace {

using kiln::bfloat16;
using kiln::half;
using kiln::View;

KILN_DEVICE_SUITE(Number);

/// The value of a 16-bit pattern that is finite and not negative, from the definition of the format.
template <class T>
double value_of(int bits) {
  using Limits = std::numeric_limits<T>;
  constexpr int one = 1 << (Limits::digits - 1);
  const int exponent = bits / one;
  return std::ldexp(bits % one + (exponent > 0 ? one : 0),
                    std::max(exponent, 1) + Limits::min_exponent - 1 - Limits::digits);
}

/// Every finite value, and the floats at and beside each midpoint between two, convert as IEEE says.
template <class T>
void expect_conversions(bool subnormals) {
  const int first = subnormals ? 0 : std::numeric_limits<T>::min().bits();
  const int infinity = std::numeric_limits<T>::infinity().bits();
  std::vector<float> inputs;
  std::vector<int> rounded;
  for (int bits = first; bits < infinity; ++bits) {
    const auto middle = static_cast<float>((value_of<T>(bits) + value_of<T>(bits + 1)) / 2);
    inputs.insert(inputs.end(), {-static_cast<float>(value_of<T>(bits)), std::nextafter(middle, 0.0F), middle,
                                 std::nextafter(middle, INFINITY)});
    rounded.insert(rounded.end(), {bits | 0x8000, bits, bits + bits % 2, bits + 1});
  }
  const auto values = kiln::to_device(inputs);
  const auto patterns = kiln::empty<int>(values.size());
  const auto round_trip = [](Index i, View<float> values, View<int> patterns) {
    const T narrow = values(i);
    patterns(i) = narrow.bits();
    values(i) = narrow;
  };
  kiln::parallel_for(values.size(), round_trip, values, patterns);
  EXPECT_TRUE(holds(patterns, rounded));
  EXPECT_TRUE(holds(values, tabulate(values.size(), [&](Index i) {
                      const int bits = rounded[i] & 0x7fff;
                      const float magnitude =
                          bits == infinity ? INFINITY : static_cast<float>(value_of<T>(bits));
                      return bits == rounded[i] ? magnitude : -magnitude;
                    })));
}

TEST_P(Number, ConvertsEveryHalf) { expect_conversions<half>(capabilities().subnormals); }
TEST_P(Number, ConvertsEveryBfloat16) { expect_conversions<bfloat16>(capabilities().subnormals); }

TEST_P(Number, ComputesWithSixteenBitFloats) {
  const auto out = kiln::empty<float>(8);
  const auto compute = [](kiln::Item<1>, View<float> out, half big, bfloat16 third, double above_tie,
                          float nan) {
    static_assert(std::is_same_v<decltype(big + big), half> && std::is_same_v<decltype(big + 1), float>);
    out(0) = big + half(1);
    out(1) = big + 1;
    out(2) = big * big;
    out(3) = -big / half(8);
    out(4) = third * bfloat16(3);
    out(5) = half(above_tie);
    out(6) = half(nan) != half(nan) && bfloat16(nan) != bfloat16(nan);
    out(7) = kiln::maximum(big, half(3)) - half(third);
  };
  kiln::launch(1, compute, out, half(2048), bfloat16(1.0F / 3), 2049 + 1e-9, NAN);
  EXPECT_TRUE(holds(out, {2048, 2049, INFINITY, -256, 1, 2050, 1, 2048}));
}

static_assert(std::numeric_limits<half>::max() == 65504 && std::numeric_limits<half>::epsilon() == 0x1p-10F);
static_assert(std::numeric_limits<half>::denorm_min() == 0x1p-24F &&
              std::numeric_limits<half>::digits10 == 3);
static_assert(std::numeric_limits<bfloat16>::min() == std::numeric_limits<float>::min());
static_assert(std::numeric_limits<bfloat16>::lowest() == -0x1.fep127F);

static_assert(kiln::maximum(-1, 1U) == 1U && kiln::maximum(1U, -1) == 1U && kiln::maximum(7, 1U) == 7U);
static_assert(kiln::minimum(-1, 1U) < 0 && kiln::minimum(UINT64_MAX, -1) < 0 && kiln::minimum(7, 1U) == 1);
static_assert(kiln::maximum(INT64_MIN, UINT64_MAX) == UINT64_MAX && kiln::minimum(UINT64_MAX, 3) == 3);

template <class F>
void for_each_integer_type(F f) {
  f(std::int8_t{}), f(std::uint8_t{}), f(std::int16_t{}), f(std::uint16_t{});
  f(std::int32_t{}), f(std::uint32_t{}), f(std::int64_t{}), f(std::uint64_t{});
}

TEST_P(Number, RoundsToEveryIntegerType) {
  const auto convert = [](float x, auto write) {
    for_each_integer_type([&]<class I>(I) {
      write(static_cast<I>(std::ceil(x)));
      write(static_cast<I>(std::floor(x)));
      write(static_cast<I>(std::round(x)));
    });
  };
  const auto out = kiln::empty<Index>({32, 24});
  const auto kernel = [convert](kiln::Item<1> item, View<Index, 2> out) {
    Index column = 0;
    convert(static_cast<float>(item.global(0)) * 3 / 32,
            [&](auto value) { out(item.global(0), column++) = static_cast<Index>(value); });
  };
  kiln::launch(32, kernel, out);
  EXPECT_TRUE(holds(
      out, tabulate(32 * 24, [](Index k) { return (k / 24 * 3 + std::array{31, 0, 16}[k % 3]) / 32; })));
}

TEST_P(Number, SaturatesConversions) {
  const auto inputs = kiln::to_device<float>({NAN, INFINITY, -INFINITY, 0x1p64F, -0x1p63F, 100.9F, -0.9F});
  const auto out = kiln::empty<Index>({8, 7});
  const auto kernel = [](kiln::Item<1> item, View<float> inputs, View<Index, 2> out) {
    Index row = 0;
    for_each_integer_type([&]<class I>(I) {
      out(row++, item.global(0)) = static_cast<Index>(kiln::saturating_cast<I>(inputs(item.global(0))));
    });
  };
  kiln::launch(7, kernel, inputs, out);
  std::vector<Index> expected;
  for_each_integer_type([&]<class I>(I) {
    const auto most = static_cast<Index>(std::numeric_limits<I>::max());
    const auto least = static_cast<Index>(std::numeric_limits<I>::min());
    expected.insert(expected.end(), {0, most, least, most, least, 100, 0});
  });
  EXPECT_TRUE(holds(out, expected));
}

static_assert(kiln::saturating_cast<int>(0x1p31F) == INT32_MAX && kiln::saturating_cast<int>(-7.9) == -7);
static_assert(kiln::saturating_cast<int>(0x1.fffffep30F) == 2'147'483'520);

using Words = std::array<std::uint32_t, 4>;

TEST_P(Number, PhiloxGivesThePublishedVectors) {
  constexpr std::uint32_t ones = 0xffffffff;
  const auto blocks = kiln::to_device<Words>(
      {{0, 0, 0, 0}, {ones, ones, ones, ones}, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}});
  const auto keys =
      kiln::to_device<std::array<std::uint32_t, 2>>({{0, 0}, {ones, ones}, {0xa4093822, 0x299f31d0}});
  kiln::parallel_for(
      3, [](Index i, auto blocks, auto keys) { blocks(i) = kiln::philox4x32(blocks(i), keys(i)); }, blocks,
      keys);
  EXPECT_TRUE(holds(blocks, {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                             {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                             {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}));
}

struct Draws {
  std::uint64_t first, second;
  double wide;
  float narrow;

  auto operator<=>(const Draws&) const = default;
};

Draws draw(kiln::Random random) {
  return {random.bits(), random.bits(), random.uniform<double>(), random.uniform()};
}

TEST_P(Number, DrawsTheHostsNumbersAndNeverRepeats) {
  const Index n = scaled(500'000, 10'000);
  const auto out = kiln::empty<Draws>({2, n});
  const auto draw_for = [](Index round, Index i) {
    return draw({42, std::uint64_t(i), std::uint32_t(round)});
  };
  kiln::parallel_for(
      out.shape(), [=](Index round, Index i, auto out) { out(round, i) = draw_for(round, i); }, out);
  auto draws = tabulate(2 * n, [&](Index k) { return draw_for(k / n, k % n); });
  EXPECT_TRUE(holds(out, draws));
  std::ranges::sort(draws);
  EXPECT_EQ(std::ranges::adjacent_find(draws, {}, &Draws::first), draws.end());
  EXPECT_EQ(draw({0, 0}).first, 0xe169c58d'6627e8d5);
  EXPECT_NE(draw({Index{1} << 32, 0}), draw({0, 0}));
  EXPECT_NE(draw({0, Index{1} << 32}), draw({0, 0}));
}

TEST_P(Number, DrawsWithTheRightMoments) {
  constexpr Index n = 40'000;
  const auto out = kiln::empty<float>({2, n});
  const auto fill = [](Index i, View<float, 2> out) {
    kiln::Random random(1, i);
    out(0, i) = random.uniform();
    out(1, i) = random.normal();
  };
  kiln::parallel_for(n, fill, out);
  const auto moment = [&](int row, int power) {
    double sum = 0;
    for (const float x : kiln::to_host(out.slice(row))) sum += std::pow(x, power);
    return sum / n;
  };
  // Four standard errors each.
  EXPECT_NEAR(moment(0, 1), 0.5, 0.006);
  EXPECT_NEAR(moment(0, 2), 1.0 / 3, 0.006);
  EXPECT_NEAR(moment(1, 1), 0, 0.02);
  EXPECT_NEAR(moment(1, 2), 1, 0.03);
  EXPECT_NEAR(moment(1, 4), 3, 0.2);
}

TEST_P(Number, KeepsTheExtremeDrawsInRange) {
  const auto out = kiln::empty<float>({2, 2});
  const auto transform = [](Index i, View<std::uint32_t> words, View<float, 2> out) {
    out(i, 0) = kiln::detail::unit_interval(words(i));
    out(i, 1) = kiln::detail::normal_pair(out(i, 0), 0.0F)[0];
  };
  kiln::parallel_for(2, transform, kiln::to_device({0U, 0xffffffffU}), out);
  const auto values = kiln::to_host(out);
  EXPECT_EQ(values[0], 0);
  EXPECT_EQ(values[1], 0);
  EXPECT_EQ(values[2], 1 - 0x1p-24F);
  EXPECT_NEAR(values[3], std::sqrt(48 * std::log(2.0)), 1e-5);
}

TEST_P(Number, StrictMathRoundsAProductBeforeAddingToIt) {
  const auto out = kiln::empty<float>(2);
  const auto square_less = [](Index i, View<float> out, float x, float y) { out(i) = x * x - y; };
  kiln::parallel_for(1, kiln::strict_math(square_less), out, 1 + 0x1p-12F, 1 + 0x1p-11F);
  kiln::parallel_for(1, kiln::fast_math(square_less), out.slice(kiln::Slice{1}), 3.0F, 2.0F);
  EXPECT_TRUE(holds(out, {0, 7}));
}

}  // namespace
}  // namespace conformance
