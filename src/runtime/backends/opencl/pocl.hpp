// What is needed to get right answers from PoCL on a CPU.
#pragma once

#include "runtime/backends/opencl/api.hpp"

namespace kiln::runtime::opencl {

bool is_pocl_processor(cl_device_id device);

/// PoCL has subgroups in name only: a shuffle waits for the whole group, and in a loop it overwrites values
/// that other lanes have yet to read.
bool lacks_real_subgroups(cl_device_id device);

/// PoCL 7's usual way to compile barriers can run an item twice in a group that is one item wide. This
/// chooses its other way, unless the user has chosen.
void avoid_repeated_items(cl_device_id device);

}  // namespace kiln::runtime::opencl
