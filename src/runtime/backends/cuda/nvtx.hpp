// Shows kernel labels in NVIDIA's profilers, as NVTX ranges.
#pragma once

#include "runtime/backends/streams/api.hpp"

namespace kiln::runtime::cuda {

/// Sets the vendor's range functions if a profiler has named its library in the environment.
void attach_profiler(streams::Vendor& vendor);

}  // namespace kiln::runtime::cuda
