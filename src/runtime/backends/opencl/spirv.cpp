#include "runtime/backends/opencl/spirv.hpp"

#include <algorithm>
#include <array>

#include "kiln/detail/abi/spirv.hpp"
#include "runtime/backends/opencl/quirks.hpp"
#include "runtime/support.hpp"

namespace kiln::runtime::opencl {
namespace {

namespace spirv_abi = detail::spirv_abi;

constexpr int best_rank = 100;

/// cl_ext_float_atomics promises no operation by its name alone. Debian's headers are older than it is.
bool adds_atomically(cl_device_id device) {
  constexpr cl_device_info of_float = 0x4231, of_double = 0x4232;
  constexpr cl_bitfield global_and_local_add = 1U << 1 | 1U << 17;
  const auto adds = [&](cl_device_info question) {
    return (device_info<cl_bitfield>(device, question) & global_and_local_add) == global_and_local_add;
  };
  return adds(of_float) && (adds(of_double) || !has_extension(device, "cl_khr_fp64"));
}

}  // namespace

std::string spirv_obstacle(cl_device_id device) {
  if (flag_setting("KILN_OPENCL_NO_SPIRV")) return "KILN_OPENCL_NO_SPIRV is set";
  if (device_info<std::string>(device, CL_DEVICE_IL_VERSION).find("SPIR-V") == std::string::npos) {
    return "its driver does not take SPIR-V";
  }
  for (const char* extension :
       {"cl_khr_subgroup_ballot", "cl_khr_subgroup_shuffle", "cl_ext_float_atomics"}) {
    if (!has_extension(device, extension)) return concat("its driver lacks ", extension);
  }
  if (!adds_atomically(device)) return "it cannot add floating-point numbers atomically";
  const auto widths = device_info<std::array<std::size_t, 16>>(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL);
  if (Quirks(device).has(Quirk::false_subgroups) ||
      std::ranges::count(widths, spirv_abi::subgroup_width) != 0)
    return "";
  return concat("it has no subgroups of ", spirv_abi::subgroup_width);
}

int spirv_subgroup_width(cl_device_id device) {
  const std::uint32_t built = built_targets() & (bit(Target::opencl) | bit(Target::spirv));
  if (built == bit(Target::opencl) || !spirv_obstacle(device).empty()) return 0;
  return Quirks(device).has(Quirk::false_subgroups) ? 1 : spirv_abi::subgroup_width;
}

int rank_spirv(const Image& image, const Capabilities& device) {
  int rank = best_rank;
  for (const auto& [name, width, native_double] : spirv_abi::architectures) {
    const bool suits = (width == 0 || width == device.subgroup_width) &&
                       (!native_double || device.float64 == Support::native);
    if (name == image.architecture && suits) return rank;
    --rank;
  }
  return 0;
}

}  // namespace kiln::runtime::opencl
