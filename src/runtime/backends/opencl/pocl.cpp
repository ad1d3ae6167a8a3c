#include "runtime/backends/opencl/pocl.hpp"

#include <cstdlib>

#include "runtime/support.hpp"

namespace kiln::runtime::opencl {

bool is_pocl_processor(cl_device_id device) {
  return device_info<std::string>(device, CL_DEVICE_VERSION).find("PoCL") != std::string::npos &&
         (device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
}

bool lacks_real_subgroups(cl_device_id device) { return is_pocl_processor(device); }

void avoid_repeated_items(cl_device_id device) {
  const auto version = device_info<std::string>(device, CL_DRIVER_VERSION);
  if (is_pocl_processor(device) && parse_number(version.substr(0, version.find('.'))) >= 7U) {
    // It has no build option for this.
    setenv("POCL_WORK_GROUP_METHOD", "cbs", 0);
  }
}

}  // namespace kiln::runtime::opencl
