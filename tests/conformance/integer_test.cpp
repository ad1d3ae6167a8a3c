// Integer code that GPU languages cannot say directly: wide and odd widths, bit operations, overflow,
// vectors.
#include <bit>
#include <compare>
#include <cstring>

#include "differential.hpp"

namespace conformance {
namespace {

KILN_DEVICE_SUITE(Integer);

__extension__ using Wide = unsigned __int128;
__extension__ using SignedWide = __int128;

Word folded(Wide x) { return static_cast<Word>(x >> 64) * 31 + static_cast<Word>(x); }

TEST_P(Integer, Has128Bits) {
  const auto wide = [](int form, Word a, Word b, Word c) -> Word {
    const Wide x = Wide{a} << 64 | b;
    const Wide y = Wide{c} << 64 | a;
    const auto sx = static_cast<SignedWide>(x);
    // clang-format off
    switch (form) {
      case 0: return Wide{a} * b >> 64;
      case 1: return SignedWide{static_cast<Index>(a)} * static_cast<Index>(b) >> 64;
      case 2: return folded(x + y) ^ folded(x - y) << 1;
      case 3: return folded(x * y);
      case 4: return folded(x << c % 128) ^ folded(x >> c % 128) << 1;
      case 5: return folded(sx >> c % 128);
      case 6: return Word{x < y} | Word{sx < static_cast<SignedWide>(y)} << 1 | Word{x == y} << 2;
      case 7: return folded(x / (y >> c % 128 | 1));
      case 8: return folded(sx % (static_cast<SignedWide>(y >> 70) + 1));
      default: {
        Wide state = x;
        for (Word step = 0; step < c % 5; ++step) state = state * y + (state >> 77);
        return folded(state);
      }
    }
    // clang-format on
  };
  EXPECT_TRUE(agrees_with_host(patterned_operands(2000), 10, wide));
}

template <class Unsigned>
Word bit_operation(int form, Unsigned a, Unsigned b, int count) {
  using Signed = std::make_signed_t<Unsigned>;
  const auto x = static_cast<Signed>(a);
  const auto y = static_cast<Signed>(b);
  const auto divisor = static_cast<Signed>(y == 0 || y == -1 ? 7 : y);
  Signed s{};
  Unsigned u{};
  // clang-format off
  switch (form) {
    case 0: return std::popcount(a) | std::countl_zero(a) << 8 | std::countr_zero(a) << 16;
    case 1: return std::rotl(a, count) ^ Word{std::rotr(b, count)} << 1;
    case 2: return Word{__builtin_add_overflow(x, y, &s)} | Word{__builtin_sub_overflow(x, y, &s)} << 1 |
                   Word{__builtin_mul_overflow(x, y, &s)} << 2;
    case 3: return Word{__builtin_add_overflow(a, b, &u)} | Word{__builtin_sub_overflow(a, b, &u)} << 1 |
                   Word{__builtin_mul_overflow(a, b, &u)} << 2;
    case 4: return a > b ? static_cast<Unsigned>(a - b) : 0;
    case 5: return __builtin_add_overflow(a, b, &u) ? std::numeric_limits<Unsigned>::max() : u;
    case 6: return static_cast<Word>(x / divisor) * 31 + static_cast<Word>(x % divisor);
    case 7: return x >> count % (8 * sizeof x);
    case 8: return std::bit_cast<signed char>(x <=> y);
    default: return static_cast<Unsigned>(Word{a} * b) + static_cast<Word>(std::max(x, y));
  }
  // clang-format on
}

TEST_P(Integer, CountsRotatesAndOverflowsAtEveryWidth) {
  const auto each_width = [](int form, Word a, Word b, Word c) {
    const int count = static_cast<int>(c % 70);
    return bit_operation<std::uint8_t>(form, a, b, count) +
           bit_operation<std::uint16_t>(form, a, b, count) * 3 +
           bit_operation<std::uint32_t>(form, a, b, count) * 5 + bit_operation<Word>(form, a, b, count) * 7 +
           __builtin_bswap64(a) + __builtin_bswap32(b) + __builtin_bswap16(c);
  };
  EXPECT_TRUE(agrees_with_host(patterned_operands(2000), 10, each_width));
}

struct [[gnu::packed]] Fields {
  Index wide : 37;
  Index narrow : 3;
  unsigned char byte;
};

using Shorts [[gnu::vector_size(16)]] = std::uint16_t;
using Ints [[gnu::vector_size(16)]] = std::uint32_t;
using Words [[gnu::vector_size(16)]] = Word;

TEST_P(Integer, HasOddWidthsAndVectors) {
  const auto odd = [](int form, Word a, Word b, Word c) -> Word {
    if (form == 0) {
      std::array<Fields, 4> fields;
      const Operands bytes = {a, b, c};
      std::memcpy(fields.data(), bytes.data(), sizeof fields);
      fields[a % 4] = fields[b % 4];
      fields[c % 4].wide >>= 2;
      return fields[0].wide * fields[1].narrow + fields[2].wide / 3 + fields[3].byte;
    }
    const Shorts shorts = std::bit_cast<Shorts>(Words{a, b}) * static_cast<std::uint16_t>(c);
    const Ints ints = std::bit_cast<Ints>(shorts) >> 3;
    return ints[c % 4] + std::bit_cast<Words>(ints + ints)[1] + shorts[a % 8];
  };
  EXPECT_TRUE(agrees_with_host(patterned_operands(2000), 2, odd));
}

}  // namespace
}  // namespace conformance
