// Shows kernel labels in NVIDIA's profilers, as NVTX ranges.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/backends/streams/api.hpp"

namespace kiln::runtime::cuda {

/// The length of each NVTX module's table, by module number. A table's first entry is unused.
inline constexpr std::array<unsigned, 7> table_sizes = {0, 16, 9, 15, 7, 16, 7};
inline constexpr int core_module = 1, push_range_slot = 9, pop_range_slot = 11;
inline constexpr std::uint32_t callbacks_export = 1, version_export = 3;

/// Sets the vendor's range functions if a profiler has named its library in the environment.
void attach_profiler(streams::Vendor& vendor);

}  // namespace kiln::runtime::cuda
