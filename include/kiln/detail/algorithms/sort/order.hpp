// The natural order of numbers, as a comparison and as an unsigned key, and what a sort moves.
#pragma once

#include <concepts>
#include <limits>
#include <type_traits>

#include "kiln/group/partition_point.hpp"
#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/plain_data.hpp"

namespace kiln {

/// Orders by `<`, or by its reverse. Either way NaNs come last, and the two zeros are equal.
struct SortOrder {
  bool is_descending = false;

  template <class T>
  constexpr bool operator()(const T& a, const T& b) const {
    if constexpr (detail::Floating<T>) {
      return !detail::is_nan(a) && !(is_descending ? a <= b : a >= b);
    } else {
      return is_descending ? b < a : a < b;
    }
  }
};

inline constexpr SortOrder ascending{false};
inline constexpr SortOrder descending{true};

namespace detail {

template <class T>
concept RadixKey = (std::integral<T> || Floating<T>) && sizeof(T) <= 8;

/// An unsigned integer whose order is that of `value` under `order`.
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

struct NoPayload {};

/// `count` dense rows that are sorted apart.
struct Rows {
  Index count;
  Index length;
};

/// Where one pass of a sort reads and writes.
template <class K, class V>
struct SortPass {
  static constexpr bool has_payload = !std::is_same_v<V, NoPayload>;

  const K* keys_in;
  K* keys_out;
  /// If null, each key's value is its position in its row.
  const V* values_in = nullptr;
  V* values_out = nullptr;

  void move_value(Index to, Index row_start, Index position) const {
    if constexpr (std::is_same_v<V, Index>) {
      values_out[to] = values_in != nullptr ? values_in[row_start + position] : position;
    } else if constexpr (has_payload) {
      values_out[to] = values_in[row_start + position];
    }
  }
};

/// How many of the first `taken` elements of the stable merge of two sorted runs come from the left one.
template <class I, class K, class Less>
I split_merge(const K* left, I left_size, const K* right, I right_size, I taken, const Less& less) {
  return partition_point<I>(taken > right_size ? taken - right_size : 0,
                            taken < left_size ? taken : left_size,
                            [&](I i) { return !less(right[taken - 1 - i], left[i]); });
}

}  // namespace detail
}  // namespace kiln
