#include "runtime/backends/opencl/spirv.hpp"

#include <algorithm>
#include <array>

#include "kiln/detail/spirv_abi.hpp"
#include "runtime/backend.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::opencl {
namespace {

bool has_subgroup_width(cl_device_id device) {
  const auto widths = device_info<std::array<std::size_t, 16>>(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL);
  // PoCL takes any width, and lists none.
  return widths.front() == 0 || std::ranges::count(widths, detail::spirv_abi::subgroup_width) != 0;
}

}  // namespace

std::string spirv_obstacle(cl_device_id device) {
  if (flag_setting("KILN_OPENCL_NO_SPIRV")) return "KILN_OPENCL_NO_SPIRV is set";
  if (device_info<std::string>(device, CL_DEVICE_IL_VERSION).find("SPIR-V") == std::string::npos) {
    return "its driver does not take SPIR-V";
  }
  for (const char* extension : {"cl_khr_subgroup_ballot", "cl_khr_subgroup_shuffle", "cl_ext_float_atomics",
                                "cl_intel_required_subgroup_size"}) {
    if (!has_extension(device, extension)) return concat("its driver lacks ", extension);
  }
  return has_subgroup_width(device) ? ""
                                    : concat("it has no subgroups of ", detail::spirv_abi::subgroup_width);
}

bool prefers_spirv(cl_device_id device) {
  const std::uint32_t built = built_targets() & (bit(Target::opencl) | bit(Target::spirv));
  return built != bit(Target::opencl) && spirv_obstacle(device).empty();
}

}  // namespace kiln::runtime::opencl
