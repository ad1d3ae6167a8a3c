// Triangular solves of any size, which the factorizations use too.
#pragma once

#include "linalg/operation.hpp"

namespace kiln::detail::linalg {

/// Where to cut `size` in two, so that the first part is a whole number of `unit`s.
inline Index split_point(Index size, Index unit) { return divide_up(divide_up(size, unit), 2) * unit; }

/// Overwrites `x` with the solution. A zero on the diagonal gives zeros, and sets the mark in `singular`, if
/// there is one.
void substitute(const Operation& operation, const Batch& triangle, const Batch& x, TriangleForm form,
                const Batch& singular = {});

}  // namespace kiln::detail::linalg
