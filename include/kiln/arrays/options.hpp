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

}  // namespace kiln
