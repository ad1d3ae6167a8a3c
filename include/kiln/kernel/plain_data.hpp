// What "plain data" means, and how such values are held and copied as bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/abi/records.hpp"

namespace kiln {

/// A type that may be copied to a device as bytes: an element, an accumulator or a value in local memory.
template <class T>
concept PlainData = std::is_trivially_destructible_v<T> && !std::is_polymorphic_v<T>;

namespace detail {

/// A built-in number that is not a `T`, but that C++ would silently convert to one.
template <class Number, class T>
concept OtherNumber =
    std::is_arithmetic_v<Number> && !std::is_same_v<Number, T> && std::is_convertible_v<Number, T>;

/// Room for `count` values that no constructor has touched.
template <class T, std::size_t count>
union Slots {
  Slots() {}
  T values[count];
};

/// The largest power of two up to `most` of values of `T` that fit in `bytes`; at least 1.
template <class T>
constexpr Index fitting(std::size_t bytes, Index most) {
  Index count = most;
  while (count > 1 && count * sizeof(T) > bytes) count /= 2;
  return count;
}

/// Through a `const void*` the source would lose its alignment, and a GPU would load it byte by byte.
template <class T>
void to_bytes(void* bytes, const T& value) {
  __builtin_memcpy(bytes, __builtin_addressof(value),
                   sizeof(T));  // NOLINT(bugprone-undefined-memory-manipulation)
}

template <class T>
T from_bytes(const void* bytes) {
  Slots<T, 1> slot;
  __builtin_memcpy(static_cast<void*>(slot.values), bytes, sizeof(T));
  return slot.values[0];
}

/// A `T` of zero bytes. `T{}` leaves the matrices of some libraries uninitialised.
template <class T>
T zero() {
  const unsigned char bytes[sizeof(T)] = {};
  return from_bytes<T>(bytes);
}

template <std::size_t bytes>
using Word =
    std::conditional_t<bytes == 1, std::uint8_t,
                       std::conditional_t<bytes == 2, std::uint16_t,
                                          std::conditional_t<bytes == 4, std::uint32_t, std::uint64_t>>>;

/// The bits of a value of 1, 2, 4 or 8 bytes.
template <class T>
Word<sizeof(T)> bits_of(const T& value) {
  static_assert(sizeof(Word<sizeof(T)>) == sizeof(T));
  Word<sizeof(T)> bits = 0;
  to_bytes(&bits, value);
  return bits;
}

template <class T>
T from_bits(Word<sizeof(T)> bits) {
  return from_bytes<T>(&bits);
}

}  // namespace detail
}  // namespace kiln
