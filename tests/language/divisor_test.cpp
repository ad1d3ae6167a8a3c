// Precomputed divisors agree with the processor's division.
#include "kiln/kernel/divisor.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "kiln/loops/loop_space.hpp"

namespace kiln::detail {
namespace {

/// Powers of two with their neighbours, and random numbers of every length.
std::vector<Index> positive_samples() {
  std::mt19937_64 engine(1);
  std::vector<Index> samples{INT64_MAX, INT64_MAX - 1};
  for (int bits = 1; bits < 63; ++bits) {
    const Index power = Index{1} << bits;
    samples.insert(samples.end(), {power - 1, power, power + 1});
    for (int k = 0; k < 8; ++k) samples.push_back(power + static_cast<Index>(engine() % power));
  }
  return samples;
}

TEST(Divisor, DividesAnyIndex) {
  const std::vector<Index> samples = positive_samples();
  for (const Index divisor : samples) {
    const Divisor by(divisor);
    for (const Index sample : samples) {
      const Index multiple = sample / divisor * divisor;
      for (const Index number : {sample, multiple, multiple > 0 ? multiple - 1 : 0}) {
        Index quotient = number;
        ASSERT_EQ(by.take(quotient), number % divisor) << number << " by " << divisor;
        ASSERT_EQ(quotient, number / divisor) << number << " by " << divisor;
        if (number > INT32_MAX || divisor > INT32_MAX) continue;
        auto narrow = static_cast<std::uint32_t>(number);
        ASSERT_EQ(by.take(narrow), number % divisor) << number << " by " << divisor;
        ASSERT_EQ(narrow, quotient) << number << " by " << divisor;
      }
    }
  }
}

TEST(SmallDivisor, DividesEveryIndexOfAGroup) {
  for (std::uint32_t divisor = 1; divisor <= max_group_items; ++divisor) {
    const SmallDivisor by(divisor);
    for (std::uint32_t number = 0; number < max_group_items; ++number) {
      std::uint32_t quotient = number;
      ASSERT_EQ(by.take(quotient), number % divisor) << number << " by " << divisor;
      ASSERT_EQ(quotient, number / divisor) << number << " by " << divisor;
    }
  }
}

TEST(Tiling, FindsItemsPastThirtyTwoBits) {
  constexpr Index across = Index{1} << 33;
  const Tiling<2, false> tiling{
      .axes = {{{.extent = 6, .group_size = 1}, {.begin = -1, .extent = 100 * across - 1}}},
      .divisors = {{{Divisor(across), SmallDivisor(100)}}},
      .plan = {.tiles = 2 * across, .depth = 4}};
  const auto last = tiling.share(2 * across - 1, 98);
  EXPECT_EQ(last.first, Shape(4, 100 * across - 3));
  EXPECT_EQ(last.count, 2);
  EXPECT_EQ(tiling.share(across - 1, 98).count, 4);
  EXPECT_EQ(tiling.share(across - 1, 99).count, 0);
}

}  // namespace
}  // namespace kiln::detail
