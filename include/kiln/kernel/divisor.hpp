// Division by a number that is fixed for a whole launch, as a multiplication and a shift.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// The upper half of a product, from 32-bit pieces, since not every device has 128-bit integers.
constexpr std::uint64_t multiply_high(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t low = 0xffff'ffff;
  const std::uint64_t first = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
  const std::uint64_t second = (a & low) * (b >> 32) + (first & low);
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

/// A positive divisor of any `Index` that is not negative.
class Divisor {
 public:
  constexpr Divisor() : Divisor(1) {}
  constexpr explicit Divisor(Index divisor)
      : divisor_(divisor), shift_(divisor > 1 ? 64 - __builtin_clzll(divisor - 1) : 0) {
    multiplier_ = static_cast<std::uint64_t>((__uint128_t{1} << (63 + shift_)) / divisor) + 1;
    short_multiplier_ = static_cast<std::uint32_t>((multiplier_ - 1) >> 32) + 1;
  }

  /// Divides `number` in place, and returns the remainder.
  constexpr Index take(Index& number) const {
    const Index whole = number;
    number = static_cast<Index>(multiply_high(2 * static_cast<std::uint64_t>(whole), multiplier_) >> shift_);
    return whole - number * divisor_;
  }

  /// The same with one multiplication, if the number and the divisor are both below 2^31.
  constexpr std::uint32_t take(std::uint32_t& number) const {
    const std::uint32_t whole = number;
    number = static_cast<std::uint32_t>(std::uint64_t{2 * whole} * short_multiplier_ >> 32) >> shift_;
    return whole - number * static_cast<std::uint32_t>(divisor_);
  }

 private:
  Index divisor_;
  std::uint64_t multiplier_ = 0;
  std::uint32_t short_multiplier_ = 0;
  int shift_;
};

/// The same, for a divisor and numbers up to the size of a group.
class SmallDivisor {
 public:
  constexpr SmallDivisor() : SmallDivisor(1) {}
  constexpr explicit SmallDivisor(Index divisor)
      : divisor_(static_cast<std::uint32_t>(divisor)), multiplier_((1U << shift) / divisor_ + 1) {}

  constexpr std::uint32_t value() const { return divisor_; }

  constexpr std::uint32_t take(std::uint32_t& number) const {
    const std::uint32_t whole = number;
    number = whole * multiplier_ >> shift;
    return whole - number * divisor_;
  }

 private:
  static constexpr int shift = 21;
  static_assert(max_group_items * max_group_items < 1 << shift);

  std::uint32_t divisor_;
  std::uint32_t multiplier_;
};

}  // namespace kiln::detail
