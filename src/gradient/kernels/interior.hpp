// Runs an adjoint by its fast passes, in the box of a loop's range where the compiler's conditions hold, and
// by the general kernel round that box.
#pragma once

#include "gradient/kernels/derived_launch.hpp"

namespace kiln::gradient {

/// Returns false, having queued nothing, if this launch has no such box, or its families overlap in ways that
/// the passes do not allow.
bool run_by_interior(const DerivedLaunch& general, std::span<const Binding> bindings);

}  // namespace kiln::gradient
