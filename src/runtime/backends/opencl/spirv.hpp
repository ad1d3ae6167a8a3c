// Which devices run SPIR-V images.
#pragma once

#include <string>

#include "runtime/backend.hpp"
#include "runtime/backends/opencl/api.hpp"

namespace kiln::runtime::opencl {

/// Why the device does not run them, as the end of a sentence about it; empty if it does.
std::string spirv_obstacle(cl_device_id device);

/// The width of the subgroups that it runs SPIR-V images with, or 0 if this program is to run none on it.
int spirv_subgroup_width(cl_device_id device);

/// As `DeviceDriver::rank`, and above any OpenCL C image.
int rank_spirv(const Image& image, const Capabilities& device);

}  // namespace kiln::runtime::opencl
