// The exactly rounded operations on `double` give the host's bits, in hardware or in software.
#include <bit>
#include <cmath>

#include "differential.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Double);
KILN_DEVICE_SUITE(LargeDouble);

constexpr Word sign = Word{1} << 63;
constexpr Word fraction = (Word{1} << 52) - 1;

double real(Word bits) { return std::bit_cast<double>(bits); }
Word bits(double value) { return std::bit_cast<Word>(value); }

/// Extreme exponents, and ones that make sums cancel and products and quotients underflow.
std::vector<Operands> hard_operands(Index count) {
  std::mt19937_64 random(2);
  const auto near = [&](Index exponent) {
    const Word choice = random();
    const Index nudge = static_cast<Index>(choice >> 8 & 127) - 64;
    const std::array<Index, 8> exponents = {0,
                                            2047,
                                            static_cast<Index>(choice >> 16 & 2047),
                                            1023 + nudge,
                                            exponent,
                                            exponent,
                                            exponent + nudge / 32,
                                            exponent + nudge};
    return (choice & sign) | (static_cast<Word>(exponents[choice % 8]) & 2047) << 52 |
           (patterned(random) & fraction);
  };
  return tabulate(count, [&](Index i) {
    const Word a = near(i % 2048);
    const Index exponent = a >> 52 & 2047;
    const std::array<Index, 3> partners = {exponent, 1023 - exponent, 1023 + exponent};
    const Word b = i % 61 == 0 ? (a ^ sign) + i % 3 : near(partners[i % 3]);
    const Word cancels = bits(-real(a) * real(b));
    return Operands{a, b, i % 5 == 0 ? cancels + i % 2 : near(cancels >> 52 & 2047)};
  });
}

/// Processors differ in the sign and payload that they give a NaN.
bool same_number(Word a, Word b) { return a == b || (std::isnan(real(a)) && std::isnan(real(b))); }

testing::AssertionResult arithmetic_agrees(Index count) {
  const auto arithmetic = [](int form, Word a, Word b, Word c) -> Word {
    const double x = real(a);
    const double y = real(b);
    // clang-format off
    switch (form) {
      case 0: return bits(x + y);
      case 1: return bits(x - y);
      case 2: return bits(x * y);
      case 3: return bits(x / y);
      case 4: return bits(std::sqrt(x));
      case 5: return bits(std::fma(x, y, real(c)));
      case 6: return Word{x < y} | Word{x <= y} << 1 | Word{x == y} << 2 | Word{std::isunordered(x, y)} << 3 |
                     Word{!(x > y)} << 4 | Word{std::islessgreater(x, y)} << 5;
      case 7: return std::isnan(x) ? 0 : std::bit_cast<std::uint32_t>(static_cast<float>(x));
      case 8: return bits(std::bit_cast<float>(static_cast<std::uint32_t>(a >> 32)));
      case 9: return bits(static_cast<double>(a << 12 | (b & 0xfff)));
      case 10: return bits(static_cast<double>(static_cast<Index>(a << 12) >> (b >> 52 & 63)));
      case 11: return std::abs(x) < 0x1p63 ? static_cast<Index>(x) ^ Index{1} << 62 : 0;
      default: return x > -1 && x < 0x1p64 ? static_cast<Word>(x) : 0;
    }
    // clang-format on
  };
  return agrees_with_host(hard_operands(count), 13, arithmetic, same_number);
}

TEST_P(Double, ArithmeticIsExactlyRounded) { EXPECT_TRUE(arithmetic_agrees(20'000)); }

TEST_P(LargeDouble, ArithmeticIsExactlyRounded) { EXPECT_TRUE(arithmetic_agrees(10'000'000)); }

TEST_P(Double, RoundsScalesAndClassifies) {
  const auto exact = [](int form, Word a, Word b, Word) -> Word {
    const double x = real(a);
    // clang-format off
    switch (form) {
      case 0: return bits(std::floor(x));
      case 1: return bits(std::ceil(x));
      case 2: return bits(std::trunc(x));
      case 3: return bits(std::round(x));
      case 4: return bits(std::rint(x));
      case 5: return bits(std::copysign(-x, real(b)));
      case 6: return bits(std::ldexp(x, static_cast<int>(b % 4400) - 2200));
      case 7: return std::isnan(x) || std::isnan(real(b)) ? 0 : bits(std::abs(std::fmin(x, real(b))));
      default: return std::fpclassify(x);
    }
    // clang-format on
  };
  EXPECT_TRUE(agrees_with_host(hard_operands(10'000), 9, exact, same_number));
}

TEST_P(Double, SoftwareKeepsThePayloadOfANaN) {
  if (capabilities().float64 != kiln::Support::emulated) GTEST_SKIP() << "double is native";
  const Word signaling = 0xfff0'0000'0012'3456;
  const auto one_nan = [](int form, Word a, Word b, Word) {
    const std::array results = {real(a) + real(b), real(b) - real(a), real(a) * real(b), real(b) / real(a)};
    return bits(results[form]);
  };
  EXPECT_TRUE(agrees_with_host({{signaling, bits(2), 0}, {bits(-0.0), signaling, 0}}, 4, one_nan));
}

}  // namespace
}  // namespace conformance
