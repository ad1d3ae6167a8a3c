// Showing arrays and expressions on a stream.
#pragma once

#include <iosfwd>

#include "kiln/arrays/detail/transfer.hpp"
#include "kiln/arrays/options.hpp"

namespace kiln {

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
  detail::show_array(stream, detail::transfer_of<E>("operator<<", nullptr),
                     detail::materialize("operator<<", detail::queue_for("operator<<", source), source),
                     &detail::show_element<std::basic_ostream<char, Traits>, typename E::value_type>);
  return stream;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
