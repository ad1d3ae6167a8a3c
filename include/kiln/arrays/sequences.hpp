// New arrays whose elements follow from their indices.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/arrays/assign.hpp"
#include "kiln/arrays/creation.hpp"
#include "kiln/detail/algorithms/progression.hpp"

namespace kiln {
namespace detail {

/// `Default`, unless the caller has named a type.
template <class Named, class Default>
using NamedOr = std::conditional_t<std::is_void_v<Named>, Default, Named>;

inline namespace KILN_DETAIL_MODE {

template <class T, class Value>
Array<T> progression(const char* operation, const Queue& queue, const Spacing<Value>& spacing) {
  const auto make = [&](const auto& element) {
    return detail::evaluate<T>({operation, &queue}, kiln::map(element, Ramp<1>(spacing.count)));
  };
  if constexpr (std::same_as<Value, double>) {
    return make(RealProgression<T>(operation, spacing));
  } else {
    return make(IntegerProgression<T>(operation, spacing));
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// `begin`, `begin + step`, and so on, up to but excluding `end`. The elements have the common type of the
/// arguments, unless one is named: `arange<float>(0, 10)`.
template <class Named = void, detail::RealNumber Begin, detail::RealNumber End, detail::RealNumber Step = int>
auto arange(const Queue& queue, Begin begin, End end, Step step = 1) {
  using Given = std::common_type_t<Begin, End, Step>;
  using T = detail::NamedOr<Named, Given>;
  if constexpr (std::integral<Given>) {
    return detail::progression<T>("arange", queue, detail::integers_before(begin, end, step));
  } else {
    static_assert(detail::Floating<T>, "kiln: integer elements take integer bounds and an integer step");
    return detail::progression<T>("arange", queue,
                                  detail::reals_before(static_cast<double>(begin), static_cast<double>(end),
                                                       static_cast<double>(step), sizeof(Given) <= 4));
  }
}
template <class Named = void, detail::RealNumber Begin, detail::RealNumber End, detail::RealNumber Step = int>
auto arange(Begin begin, End end, Step step = 1) {
  return kiln::arange<Named>(current_device().default_queue(), begin, end, step);
}
/// From 0.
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
  using T = detail::NamedOr<Named, detail::Inexact<std::common_type_t<First, Last>>>;
  static_assert(detail::Floating<T>, "kiln: linspace gives floating-point numbers");
  return detail::progression<T>(
      "linspace", queue,
      detail::reals_between("linspace", static_cast<double>(first), static_cast<double>(last), count));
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
Array<T, 2> identity(const Queue& queue, Index size) {
  return kiln::eye<T>(queue, size, size);
}
template <class T>
Array<T, 2> identity(Index size) {
  return kiln::eye<T>(size, size);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
