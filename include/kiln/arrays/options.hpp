// The options of array functions. They follow a function's arrays, in any order.
//
// Each concept here lists the options of some functions. It also admits a bare number, an array and the other
// options, but only so that the function can refuse them with an error that says what to write.
#pragma once

#include <concepts>
#include <cstdint>

#include "kiln/arrays/detail/options.hpp"

namespace kiln {

/// One axis of an array. A negative one counts from the end, so `Axis{-1}` is the last.
struct Axis {
  /// The axis with this number.
  constexpr explicit Axis(std::integral auto axis) : index(static_cast<Index>(axis)) {}
  Index index;
};

/// Several different axes, in any order: `Axes{0, 2}`.
template <int count>
struct Axes {
  /// The axes with these numbers.
  template <std::integral... I>
    requires(sizeof...(I) == count)
  constexpr explicit Axes(I... axes) : indices(axes...) {}
  Shape<count> indices;
};

template <std::integral... I>
Axes(I...) -> Axes<sizeof...(I)>;

/// The type of `keepdims`.
struct KeepDims {};
/// Makes a reduction keep its axes, with an extent of 1, so that its result broadcasts against its input.
inline constexpr KeepDims keepdims;

/// What `var`, `stddev` and `cov` take from the number of terms before they divide by it. `Correction{1}`
/// gives the variance of a sample.
struct Correction {
  int value;
};

/// Which end of a run of equal elements `searchsorted` finds.
enum class Side : std::uint8_t { left, right };

/// An existing array that is to receive a result. `into` makes it.
template <class T, int Rank>
struct Into {
  Array<T, Rank> array;
};

/// Makes a function write its result to `array`, and return without waiting.
template <class T, int Rank>
Into<T, Rank> into(const Array<T, Rank>& array) {
  return {array};
}

/// An `Axis`.
template <class O>
concept AxisOption = detail::AnyOption<O>;
/// An `Axis`, or `into(array)`.
template <class O>
concept LineOption = detail::AnyOption<O>;
/// A `LineOption`, or the value that a scan starts from.
template <class O>
concept ScanOption = LineOption<O> || PlainData<O>;
/// A `LineOption`, or an order: `ascending`, `descending`, or a strict weak order of your own.
template <class O>
concept SortOption = LineOption<O> || detail::FunctionLike<O>;
/// A `Side`, or the order by which the array is sorted.
template <class O>
concept SearchOption = detail::AnyOption<O> || detail::FunctionLike<O>;
/// An `Axis` or `Axes`, `keepdims`, or `into(array)`.
template <class O>
concept ReductionOption = detail::AnyOption<O>;
/// A `ReductionOption`, or a predicate of one element.
template <class O>
concept CountOption = ReductionOption<O> || detail::FunctionLike<O>;
/// A `ReductionOption`, or a `Correction`.
template <class O>
concept VarianceOption = detail::AnyOption<O>;

}  // namespace kiln
