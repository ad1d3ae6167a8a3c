// Random arrays: their exact values, their distributions, and their end points.
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <set>

#include "array_models.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(ArrayRandom);
KILN_DEVICE_SUITE(LargeArrayRandom);

/// The words that make element `i` of the first array after `seed(7)`, and which of their draws it is.
std::pair<std::array<std::uint32_t, 4>, Index> words_of(Index i, Index draws) {
  const auto counter = static_cast<std::uint32_t>(i / (64 * draws) * 64 + i % 64);
  return {kiln::philox4x32({0, counter, 0, 0}, {0xf3bcc908 ^ 7, 0x6a09e667}), i / 64 % draws};
}

template <class T>
void expect_moments(const std::vector<T>& draws, double mean, double variance) {
  const auto count = static_cast<double>(draws.size());
  double sum = 0;
  double squares = 0;
  for (const T draw : draws) {
    sum += static_cast<double>(draw) - mean;
    squares += std::pow(static_cast<double>(draw) - mean, 2);
  }
  EXPECT_NEAR(sum / count, 0, 5 * std::sqrt(variance / count));
  EXPECT_NEAR(squares / count, variance, 8 * variance / std::sqrt(count));
}

TEST_P(ArrayRandom, IsTheSameOnEveryDeviceAndLayout) {
  Cases cases;
  for (int each = 0; each < 12; ++each) {
    const Array<float, 2> x = cases.layout<float>(cases.shape<2>(scaled(300'000, 5'000)));
    kiln::seed(7);
    kiln::rand(kiln::into(x));
    ASSERT_TRUE(holds(x, tabulate(x.size(),
                                  [](Index i) {
                                    const auto [words, k] = words_of(i, 4);
                                    return std::ldexp(static_cast<float>(words[k] >> 8), -24);
                                  })))
        << layout_of(x);
  }
  kiln::seed(7);
  EXPECT_TRUE(holds(kiln::rand<std::uint64_t>({3, 211}), tabulate(633, [](Index i) {
                      const auto [words, k] = words_of(i, 2);
                      return words[2 * k] | std::uint64_t{words[2 * k + 1]} << 32;
                    })));
}

TEST_P(ArrayRandom, FillsJustItsSliceAtAnyAlignment) {
  for (const Index skipped : {1, 13, 31, 32}) {
    for (const Index count : {2047, 2048, 4096 + 40}) {
      const auto x = kiln::zeros<std::uint64_t>(skipped + count + 70);
      kiln::seed(7);
      kiln::rand(kiln::into(x.slice(kiln::Slice{skipped, skipped + count})));
      const auto expected = [&](Index i) -> std::uint64_t {
        if (i < skipped || i >= skipped + count) return 0;
        const auto [words, k] = words_of(i - skipped, 2);
        return words[2 * k] | std::uint64_t{words[2 * k + 1]} << 32;
      };
      EXPECT_TRUE(holds(x, tabulate(x.size(), expected))) << count << " after " << skipped;
    }
  }
}

TEST_P(ArrayRandom, DrawsNormalsWithinTheStatedError) {
  kiln::seed(7);
  const std::vector<float> found = kiln::to_host(kiln::randn<float>(scaled(200'000, 20'000)));
  for (Index i = 0; i < std::ssize(found); ++i) {
    const auto [words, k] = words_of(i, 4);
    const std::uint32_t turn = words[k / 2 * 2 + 1];
    const float uniform = std::ldexp(static_cast<float>(words[k / 2 * 2]), -32) + 0x1p-33F;
    const double angle = std::ldexp(static_cast<std::int32_t>(turn), -33) * std::numbers::pi;
    const double direction = ((turn >> 1 ^ k) & 1) != 0 ? std::sin(angle) : std::cos(angle);
    ASSERT_NEAR(found[i],
                std::sqrt(-2 * std::log(double{uniform})) * ((turn & 1) != 0 ? -direction : direction), 2e-6);
  }
  expect_moments(found, 0, 1);
  const auto below_one = std::ranges::count_if(found, [](float draw) { return draw < 1; });
  EXPECT_NEAR(static_cast<double>(below_one) / static_cast<double>(found.size()), 0.8413, 0.01);
}

TEST_P(ArrayRandom, MovesOnUntilItIsSeededAgain) {
  const Index count = scaled(1'000'000, 10'000);
  kiln::seed(1);
  const auto first = kiln::to_host(kiln::rand<std::uint64_t>(count));
  const auto second = kiln::to_host(kiln::rand<std::uint64_t>(count));
  std::vector<std::uint64_t> all = first;
  all.insert(all.end(), second.begin(), second.end());
  std::ranges::sort(all);
  EXPECT_EQ(std::ranges::adjacent_find(all), all.end());
  kiln::seed(1);
  EXPECT_TRUE(holds(kiln::rand<std::uint64_t>(count), first));
  EXPECT_TRUE(holds(kiln::rand<std::uint64_t>(count), second));
  kiln::seed(2);
  EXPECT_NE(kiln::rand<std::uint64_t>(1).get(0), first[0]);
}

TEST_P(ArrayRandom, HasEachKindOfNumber) {
  constexpr Index count = 20'000;
  kiln::seed(3);
  expect_moments(kiln::to_host(kiln::rand<double>(count)), 0.5, 1.0 / 12);
  expect_moments(kiln::to_host(kiln::randn<double>(count)), 0, 1);
  expect_moments(kiln::to_host(kiln::rand<bool>(count)), 0.5, 0.25);
  expect_moments(kiln::to_host(kiln::rand<std::complex<float>>(count).reinterpret<float>()), 0.5, 1.0 / 12);
  const auto coarse = kiln::to_host(kiln::rand<kiln::bfloat16>(count));
  EXPECT_EQ(std::set<float>(coarse.begin(), coarse.end()).size(), 256U);
  EXPECT_LT(std::ranges::max(coarse, {}, [](float draw) { return draw; }), 1);
  EXPECT_TRUE(kiln::rand<float>({3, 0}).empty());
}

TEST_P(ArrayRandom, DrawsIntegersBetweenBounds) {
  kiln::seed(4);
  const auto small = kiln::to_host(kiln::randint<int>(-10, 11, {100, 200}));
  EXPECT_EQ(std::ranges::min(small), -10);
  EXPECT_EQ(std::ranges::max(small), 10);
  expect_moments(small, 0, (21 * 21 - 1) / 12.0);
  // Scaling only 64 bits to this range would give a multiple of 3 half of the time.
  const auto wide = kiln::to_host(kiln::randint<std::uint64_t>(0, std::uint64_t{3} << 62, 20'000));
  expect_moments(tabulate(20'000, [&](Index i) { return wide[i] % 3; }), 1, 2.0 / 3);
  expect_moments(wide, 0x3p61, 0x9p124 / 12);
  EXPECT_TRUE(fails_with({"randint", "greater than low"}, [] { return kiln::randint<int>(3, 3, 1); }));
}

TEST_P(ArrayRandom, StaysWithinItsEndPoints) {
  for (const std::uint32_t word : {0U, UINT32_MAX}) {
    const std::array words{word, word, word, word};
    EXPECT_LT(kiln::detail::Uniform<float>{}(words)[0], 1);
    EXPECT_LT(kiln::detail::Uniform<kiln::half>{}(words)[0], 1);
    EXPECT_LT(std::abs(kiln::detail::Normal<float>{}(words)[0]), 7);
  }
}

TEST_P(ArrayRandom, IsOneLaunch) {
  const Array<float> x = kiln::empty<float>(5000);
  EXPECT_EQ(operations_of([&] { kiln::rand(kiln::into(x)); }), 1U);
  EXPECT_EQ(allocations_of([&] { kiln::randn(kiln::into(x)); }), 0U);
}

TEST_P(LargeArrayRandom, StaysWithinItsEndPoints) {
  if (scaled(1, 0) == 0) GTEST_SKIP() << "the device imitates its items";
  const Array<float> x = kiln::rand<float>(Index{1} << 30);
  EXPECT_EQ(kiln::extrema(x).max, 1 - 0x1p-24F);
  kiln::randn(kiln::into(x));
  const auto [least, greatest] = kiln::extrema(x);
  EXPECT_TRUE(least > -7 && least < -5 && greatest > 5 && greatest < 7) << least << " to " << greatest;
}

}  // namespace
}  // namespace conformance
