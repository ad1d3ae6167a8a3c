// The natural order of numbers, as a comparison and as an unsigned key.
#pragma once

#include <concepts>
#include <limits>
#include <type_traits>

#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/plain_data.hpp"

namespace kiln {

/// Orders by `<`, or by its reverse. Either way NaNs come last, and the two zeros are equal.
struct SortOrder {
  bool is_descending = false;

  /// Whether `a` comes before `b`.
  template <class T>
  constexpr bool operator()(const T& a, const T& b) const {
    if constexpr (detail::Floating<T>) {
      return !detail::is_nan(a) && !(is_descending ? a <= b : a >= b);
    } else {
      return is_descending ? b < a : a < b;
    }
  }
};

/// From the least to the greatest.
inline constexpr SortOrder ascending{false};
/// From the greatest to the least.
inline constexpr SortOrder descending{true};

namespace detail {

template <class T>
concept RadixKey = (std::integral<T> || Floating<T>) && sizeof(T) <= 8;

/// `radix_bits` of the `T` that has these bits.
template <RadixKey T>
Word<sizeof(T)> radix_key(Word<sizeof(T)> bits, SortOrder order) {
  using Key = Word<sizeof(T)>;
  constexpr Key sign = Key{1} << (8 * sizeof(T) - 1);
  constexpr Key ones = std::numeric_limits<Key>::max();
  const Key flip = order.is_descending ? ones : 0;
  if constexpr (Floating<T>) {
    // The sign bit plus or minus the magnitude, written so that it compiles to an integer's absolute value.
    const auto absolute = static_cast<Key>(static_cast<std::make_signed_t<Key>>(bits) < 0 ? 0 - bits : bits);
    const Key key = absolute | (~bits & sign);
    return static_cast<Key>(bits & ~sign) > bits_of(std::numeric_limits<T>::infinity()) ? ones : key ^ flip;
  } else {
    return bits ^ flip ^ (std::is_signed_v<T> ? sign : 0);
  }
}

}  // namespace detail

/// An unsigned integer of the same size that rises as numbers do under `order`: the digits of a radix sort.
template <detail::RadixKey T>
auto radix_bits(T value, SortOrder order = ascending) {
  return detail::radix_key<T>(detail::bits_of(value), order);
}

}  // namespace kiln
