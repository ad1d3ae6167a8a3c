// The known defects of OpenCL drivers. Each costs only the devices that have it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/backends/opencl/api.hpp"

namespace kiln::runtime::opencl {

/// Each has a row in quirks.cpp, which says who has it and what Kiln does about it.
enum class Quirk : std::uint8_t {
  loses_work_near_barriers,
  merges_branches_after_barrier,
  repeats_items_of_narrow_groups,
  false_subgroups,
  blocking_free_aborts,
  compiles_after_launch,
  compiler_ends_at_exit,
  stacks_private_memory,
  moves_reads_across_barriers,
  shares_private_addresses,
  subgroup_barrier_holds_group,
  concurrent_allocations_fail,
  reads_resident_list_late,
  understates_group_limit,
  stalls_on_clamp_chains,
};

/// The quirks of one device.
class Quirks {
 public:
  explicit Quirks(cl_device_id device);

  bool has(Quirk quirk) const { return (bits_ >> static_cast<int>(quirk) & 1) != 0; }
  /// The options that define their macros, for OpenCL C.
  const std::string& definitions() const { return definitions_; }
  /// The specialization constants that are to be 1, for SPIR-V.
  const std::vector<cl_uint>& constants() const { return constants_; }

 private:
  std::uint32_t bits_ = 0;
  std::string definitions_;
  std::vector<cl_uint> constants_;
};

/// Whether Intel made the driver. PoCL has the number of the processor's vendor, but not this name.
inline bool is_intels(cl_device_id device) {
  return device_info<std::string>(device, CL_DEVICE_VENDOR).starts_with("Intel");
}

}  // namespace kiln::runtime::opencl
