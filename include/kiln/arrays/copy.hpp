// Computing an array or an expression into a new array.
#pragma once

#include "kiln/arrays/detail/assign.hpp"

namespace kiln::inline KILN_DETAIL_MODE {

/// A new row-major array with the elements of an array or an expression.
template <ArrayLike E>
[[nodiscard]] Array<typename E::value_type, E::rank> copy(const E& source) {
  return detail::evaluate<typename E::value_type>({"copy", nullptr}, source);
}
template <ArrayLike E>
[[nodiscard]] Array<typename E::value_type, E::rank> copy(const Queue& queue, const E& source) {
  return detail::evaluate<typename E::value_type>({"copy", &queue}, source);
}

/// With a queue, `map` is computed at once, into a new array.
template <class F, class... A>
  requires(ArrayLike<A> || ...)
[[nodiscard]] auto map(const Queue& queue, const F& f, const A&... arguments) {
  auto expression = kiln::map(f, arguments...);
  return detail::evaluate<typename decltype(expression)::value_type>({"map", &queue}, expression);
}

}  // namespace kiln::inline KILN_DETAIL_MODE
