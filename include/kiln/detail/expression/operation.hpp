// Declares the two public forms of an operation: with a leading queue, and without.
#pragma once

#include "kiln/arrays/expression.hpp"

/// `detail::body` takes a `Submission`, an array or an expression, and any further arguments.
#define KILN_DETAIL_OPERATION(name, body)                                     \
  template <ArrayLike E, class... Rest>                                       \
  auto name(const E& source, const Rest&... rest) {                           \
    return detail::body(detail::Submission(#name, nullptr), source, rest...); \
  }                                                                           \
  template <ArrayLike E, class... Rest>                                       \
  auto name(const Queue& queue, const E& source, const Rest&... rest) {       \
    return detail::body(detail::Submission(#name, &queue), source, rest...);  \
  }
