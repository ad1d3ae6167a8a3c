// The types that reductions accumulate in, and ways to accumulate that need no identity.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/group/partial.hpp"
#include "kiln/kernel/half.hpp"
#include "kiln/kernel/operators.hpp"
#include "kiln/kernel/plain_data.hpp"

namespace kiln::detail {

/// What sums and products accumulate in: 64 bits for integers, and at least float.
template <class T>
using Widened = std::conditional_t<
    std::integral<T> && sizeof(T) < 8,
    std::conditional_t<std::is_signed_v<T> || std::same_as<T, bool>, std::int64_t, std::uint64_t>,
    std::conditional_t<is_float16<T>, float, T>>;

template <class Init, class Element>
struct CommonAccumulator : std::common_type<Init, Element> {
  static_assert(!(std::integral<Init> && std::integral<Element>) || std::same_as<Init, bool> ||
                    std::same_as<Element, bool> || std::is_signed_v<Init> == std::is_signed_v<Element>,
                "kiln: the start value and the elements mix signed and unsigned. Give both one signedness");
  static_assert(
      requires { typename std::common_type_t<Init, Element>; },
      "kiln: the start value and the elements have no common type. Make them the same type");
};

/// What a reduction or a scan with a start value accumulates in.
template <class Init, class Element>
using Accumulator = typename CommonAccumulator<Init, std::remove_cvref_t<Element>>::type;

/// Combines a stream of values pairwise: it holds one for each set bit of their count.
template <class T>
class Cascade {
 public:
  template <class Op>
  void add(T value, const Op& op) {
    for (std::uint64_t carries = count_++; (carries & 1) != 0; carries >>= 1) {
      value = detail::combine(op, held_.values[--height_], value);
    }
    held_.values[height_++] = value;
  }

  /// Of one value or more.
  template <class Op>
  T total(const Op& op) const {
    T value = held_.values[height_ - 1];
    KILN_DETAIL_UNROLL(1)
    for (int level = height_ - 2; level >= 0; --level)
      value = detail::combine(op, held_.values[level], value);
    return value;
  }

 private:
  Slots<T, 48> held_;
  std::uint64_t count_ = 0;
  int height_ = 0;
};

}  // namespace kiln::detail
