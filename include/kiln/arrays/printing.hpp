// Showing arrays and expressions on a stream.
#pragma once

#include <iosfwd>
#include <span>
#include <type_traits>

#include "kiln/arrays/rearrange.hpp"
#include "kiln/arrays/transfer.hpp"

namespace kiln {
namespace detail {

/// Writes one element to a stream.
using ShowFunction = void (*)(std::ostream& stream, const void* element);

/// Fetches the elements that it shows, which for a large array are those near the ends of each axis.
[[gnu::visibility("default")]] void show_array(std::ostream& stream, const Transfer& transfer,
                                               const Operand& array, ShowFunction show);

template <class Stream, class T>
void show_element(Stream& stream, const void* element) {
  const T value = from_bytes<T>(element);
  if constexpr (std::is_same_v<T, bool>) {
    stream << (value ? "true" : "false");
  } else if constexpr (std::is_integral_v<T>) {
    stream << +value;
  } else {
    stream << value;
  }
}

}  // namespace detail

/// Writes a shape or a position as "{2, 3}".
template <class Traits, int Rank>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                             const Shape<Rank>& shape) {
  stream << '{';
  for (int axis = 0; axis < Rank; ++axis) stream << (axis > 0 ? ", " : "") << shape[axis];
  return stream << '}';
}

inline namespace KILN_DETAIL_MODE {

/// Waits, and writes the elements in nested brackets. Past 1,000, only three at each end of an axis appear.
template <class Traits, ArrayLike E>
  requires requires(std::basic_ostream<char, Traits>& stream, const typename E::value_type& value) {
    stream << value;
  }
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const E& source) {
  detail::Submission submission("operator<<", nullptr);
  detail::show_array(stream, detail::transfer_of<E>("operator<<", nullptr),
                     detail::materialize(submission, source),
                     &detail::show_element<std::basic_ostream<char, Traits>, typename E::value_type>);
  return stream;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
