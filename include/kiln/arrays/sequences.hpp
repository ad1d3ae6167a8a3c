// New arrays whose elements follow from their indices.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kiln/arrays/arithmetic.hpp"
#include "kiln/arrays/creation.hpp"

namespace kiln {
namespace detail {

#pragma GCC visibility push(default)

/// How many steps begin before `end`. Throws if the step is 0, or the count is not a number or too large.
Index count_steps(double begin, double end, double step);
/// The same for integers, `distance` apart; 0 if the step leads away.
Index count_steps(std::uint64_t distance, bool descending, Index step);

#pragma GCC visibility pop

template <class T>
struct Progression {
  using Wide = std::conditional_t<is_float16<T>, float, T>;
  Wide begin, step;

  T operator()(Index i) const {
    return static_cast<T>(Add{}(begin, static_cast<Wide>(Multiply{}(static_cast<Wide>(i), step))));
  }
};

/// Each half counts from its own end, so that both ends are exact.
template <class T>
struct Interpolation {
  using Wide = std::common_type_t<T, float>;
  Wide first, last, step;
  Index intervals;

  T operator()(Index i) const {
    return static_cast<T>(2 * i <= intervals ? first + static_cast<Wide>(i) * step
                                             : last - static_cast<Wide>(intervals - i) * step);
  }
};

/// `Default`, unless the caller has named a type.
template <class Named, class Default>
using NamedOr = std::conditional_t<std::is_void_v<Named>, Default, Named>;

template <class T>
concept RealNumber = Integer<T> || Floating<T>;

}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// `begin`, `begin + step`, and so on, up to but excluding `end`. The elements have the common type of the
/// arguments, unless one is named: `arange<float>(0, 10)`.
template <class Named = void, detail::RealNumber Begin, detail::RealNumber End, detail::RealNumber Step = int>
auto arange(const Queue& queue, Begin begin, End end, Step step = 1) {
  using T = detail::NamedOr<Named, std::common_type_t<Begin, End, Step>>;
  using Wide = typename detail::Progression<T>::Wide;
  Index count = 0;
  if constexpr (std::integral<std::common_type_t<Begin, End, Step>>) {
    const bool descending = detail::Less<false>{}(end, begin);
    const std::uint64_t rise = static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(begin);
    count = detail::count_steps(descending ? -rise : rise, descending, static_cast<Index>(step));
  } else {
    static_assert(detail::Floating<T>, "kiln: integer elements take integer bounds and an integer step");
    count =
        detail::count_steps(static_cast<double>(begin), static_cast<double>(end), static_cast<double>(step));
  }
  const detail::Progression<T> term{static_cast<Wide>(begin), static_cast<Wide>(step)};
  return detail::evaluate<T>({"arange", &queue}, kiln::map(term, detail::Ramp<1>(count)));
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
  using Wide = typename detail::Interpolation<T>::Wide;
  static_assert(detail::Floating<T>, "kiln: linspace gives floating-point numbers");
  detail::count_bytes("linspace", Shape(count), sizeof(T));
  const auto intervals = static_cast<double>(count > 1 ? count - 1 : 1);
  const double step = static_cast<double>(last) / intervals - static_cast<double>(first) / intervals;
  const detail::Interpolation<T> term{static_cast<Wide>(first), static_cast<Wide>(last),
                                      static_cast<Wide>(step), count - 1};
  return detail::evaluate<T>({"linspace", &queue}, kiln::map(term, detail::Ramp<1>(count)));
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
