// Decides how far a launch may keep its atomics in private bins. See src/compiler/targets/cpu/bins.cpp.
#pragma once

#include <cstdint>

#include "runtime/backend.hpp"

namespace kiln::runtime::cpu {

/// `CpuLaunch::bin_bytes`.
std::uint64_t bin_bytes_for(const Launch& launch);

}  // namespace kiln::runtime::cpu
