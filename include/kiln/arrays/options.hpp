// The trailing arguments that say along which axes an operation works, and where its result goes.
#pragma once

#include <concepts>

#include "kiln/arrays/array.hpp"

namespace kiln {

/// One axis of an array, from 0 to its rank less one.
struct Axis {
  constexpr explicit Axis(std::integral auto axis) : index(static_cast<Index>(axis)) {}
  Index index;
};

/// Several different axes, in any order: `Axes{0, 2}`.
template <int count>
struct Axes {
  template <std::integral... I>
    requires(sizeof...(I) == count)
  constexpr explicit Axes(I... axes) : indices(axes...) {}
  Shape<count> indices;
};

template <std::integral... I>
Axes(I...) -> Axes<sizeof...(I)>;

/// An existing array that is to receive a result. `into` makes it.
template <class T, int Rank>
struct Into {
  Array<T, Rank> array;
};

/// As the last argument of an operation, makes it write its result to `array`, and return without waiting.
template <class T, int Rank>
Into<T, Rank> into(const Array<T, Rank>& array) {
  return {array};
}

namespace detail {

template <class O>
inline constexpr bool is_into = false;
template <class T, int Rank>
inline constexpr bool is_into<Into<T, Rank>> = true;

template <class O>
concept LineOption = std::same_as<O, Axis> || is_into<O>;

template <class... O>
inline constexpr bool has_axis = (std::same_as<O, Axis> || ...);

template <class... O>
Index axis_among(Index fallback, const O&... options) {
  static_assert((0 + ... + std::same_as<O, Axis>) <= 1, "kiln: give one Axis");
  [[maybe_unused]] const auto note = [&]<class Option>(const Option& option) {
    if constexpr (std::same_as<Option, Axis>) fallback = option.index;
  };
  (note(options), ...);
  return fallback;
}

/// The array of the `which`th `into` among the options, or else a new one.
template <class T, int which = 0, int Rank>
Array<T, Rank> result_among(const Submission& submission, const Shape<Rank>& shape) {
  return Array<T, Rank>(shape, submission.queue().device());
}
template <class T, int which = 0, int Rank, class First, class... Rest>
auto result_among(const Submission& submission, const Shape<Rank>& shape, const First& first,
                  const Rest&... rest) {
  if constexpr (is_into<First> && which == 0) {
    static_assert(decltype(first.array)::rank == Rank, "kiln: the array in into(..) has the wrong rank");
    return first.array;
  } else {
    return detail::result_among<T, which - is_into<First>>(submission, shape, rest...);
  }
}

}  // namespace detail
}  // namespace kiln
