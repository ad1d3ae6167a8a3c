// The types that reductions accumulate in.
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

}  // namespace kiln::detail
