// Marking time steps, so that the gradient of a long run fits in memory.
#pragma once

#include "kiln/runtime/differentiation.hpp"

namespace kiln {
namespace detail {
[[gnu::visibility("default")]] void mark_time_step(int checkpoints);
}  // namespace detail

/// Marks the start of a time step. From then on `grad` and `vjp` keep only checkpoints, and compute the
/// values between them again when they need them. They keep at most `checkpoints` for each level of a tree
/// whose depth is the logarithm of the number of steps, to that base. Elsewhere this does nothing.
inline void time_step(int checkpoints = 32) {
  if (detail::is_differentiating()) detail::mark_time_step(checkpoints);
}

}  // namespace kiln
