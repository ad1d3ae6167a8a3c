// The memory behind `kiln::Allocator`.
#pragma once

#include "runtime/memory/use.hpp"

namespace kiln::runtime {

/// Whether an operation may reach such memory. The host may touch that as soon as the call returns, so the
/// call must wait.
bool reaches_containers(const Uses& uses);

}  // namespace kiln::runtime
