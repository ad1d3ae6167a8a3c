// New arrays whose elements follow from their indices.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/arrays/copy.hpp"
#include "kiln/arrays/creation.hpp"
#include "kiln/arrays/detail/require.hpp"
#include "kiln/detail/algorithms/progression.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// `begin`, `begin + step`, and so on, up to but excluding `end`. The elements have the common type of the
/// arguments, unless one is named: `arange<float>(0, 10)`.
template <class Named = void, detail::RealNumber Begin, detail::RealNumber End, detail::RealNumber Step = int>
auto arange(const Queue& queue, Begin begin, End end, Step step = 1) {
  using Given = std::common_type_t<Begin, End, Step>;
  using T = std::conditional_t<std::is_void_v<Named>, Given, Named>;
  if constexpr (std::integral<Given>) {
    const auto spacing = detail::integers_before(begin, end, step);
    const detail::IntegerProgression<T> element("arange", spacing);
    return detail::evaluate<T>({"arange", &queue}, kiln::map(element, detail::Ramp<1>(spacing.count)));
  } else {
    detail::Require<detail::Floating<T>, "kiln: integer elements take integer bounds and an integer step">
        floating;
    const auto spacing = detail::reals_before(static_cast<double>(begin), static_cast<double>(end),
                                              static_cast<double>(step), sizeof(Given) <= 4);
    const detail::RealProgression<T> element("arange", spacing);
    return detail::evaluate<T>({"arange", &queue}, kiln::map(element, detail::Ramp<1>(spacing.count)));
  }
}
template <class Named = void, detail::RealNumber Begin, detail::RealNumber End, detail::RealNumber Step = int>
auto arange(Begin begin, End end, Step step = 1) {
  return kiln::arange<Named>(current_device().default_queue(), begin, end, step);
}
/// The same from 0, in steps of 1.
template <class Named = void, detail::RealNumber End>
auto arange(const Queue& queue, End end) {
  return kiln::arange<Named>(queue, End{0}, end, End{1});
}
template <class Named = void, detail::RealNumber End>
auto arange(End end) {
  return kiln::arange<Named>(End{0}, end, End{1});
}

/// `count` evenly spaced values from `first` to `last`, both included. Integer bounds give doubles.
template <class Named = void, detail::RealNumber First, detail::RealNumber Last>
auto linspace(const Queue& queue, First first, Last last, Index count) {
  using T =
      std::conditional_t<std::is_void_v<Named>, detail::Inexact<std::common_type_t<First, Last>>, Named>;
  detail::Require<detail::Floating<T>, "kiln: linspace gives floating-point numbers"> floating;
  const auto spacing =
      detail::reals_between("linspace", static_cast<double>(first), static_cast<double>(last), count);
  const detail::RealProgression<T> element("linspace", spacing);
  return detail::evaluate<T>({"linspace", &queue}, kiln::map(element, detail::Ramp<1>(count)));
}
template <class Named = void, detail::RealNumber First, detail::RealNumber Last>
auto linspace(First first, Last last, Index count) {
  return kiln::linspace<Named>(current_device().default_queue(), first, last, count);
}

/// A matrix of zeros, with ones on the diagonal `(i, i + offset)`.
template <class T>
Array<T, 2> eye(const Queue& queue, Index rows, Index columns, Index offset = 0) {
  Array<T, 2> matrix = kiln::zeros<T>(queue, {rows, columns});
  matrix.diagonal(offset).fill(queue, T(1));
  return matrix;
}
template <class T>
Array<T, 2> eye(Index rows, Index columns, Index offset = 0) {
  return kiln::eye<T>(current_device().default_queue(), rows, columns, offset);
}
template <class T>
Array<T, 2> eye(const Queue& queue, Index size) {
  return kiln::eye<T>(queue, size, size);
}
template <class T>
Array<T, 2> eye(Index size) {
  return kiln::eye<T>(size, size);
}

/// A square matrix of zeros, with ones on its diagonal.
template <class T>
Array<T, 2> identity(const Queue& queue, Index size) {
  return kiln::eye<T>(queue, size, size);
}
template <class T>
Array<T, 2> identity(Index size) {
  return kiln::eye<T>(size, size);
}

}  // namespace kiln::inline KILN_DETAIL_MODE
