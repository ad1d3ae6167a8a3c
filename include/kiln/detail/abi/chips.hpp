// The AMD chips that this file's kernels are compiled for. Machine code runs on one chip only, so the runtime
// needs the list before it chooses a device. `kiln-c++` and the CMake package define KILN_HIP_CHIPS.
#pragma once

namespace kiln::detail {

inline constexpr const char* default_hip_chips = "gfx90a,gfx942,gfx1100";

#ifdef KILN_HIP_CHIPS
constexpr const char* build_hip_chips = KILN_HIP_CHIPS;
#else
constexpr const char* build_hip_chips = default_hip_chips;
#endif

}  // namespace kiln::detail
