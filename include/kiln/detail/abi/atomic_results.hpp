// The feature by which a gradient's checkpoints know a kernel that may not do the same twice.
#pragma once

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

/// It uses a value that an atomic operation returns, such as a place in a list, which depends on timing.
inline constexpr Feature uses_atomic_results{128};

}  // namespace kiln::detail
