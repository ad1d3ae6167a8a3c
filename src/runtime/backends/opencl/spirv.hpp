// Which devices run SPIR-V images.
#pragma once

#include <string>

#include "runtime/backends/opencl/api.hpp"

namespace kiln::runtime::opencl {

/// Why the device does not run them, as the end of a sentence about it; empty if it does.
std::string spirv_obstacle(cl_device_id device);

/// Whether its subgroups should be those of SPIR-V images, rather than those of OpenCL C ones.
bool prefers_spirv(cl_device_id device);

}  // namespace kiln::runtime::opencl
