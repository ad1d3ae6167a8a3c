// The behaviour behind the double's symbols.
#pragma once

#include <mutex>

#include "double.hpp"
#include "runtime/backends/cuda/api.hpp"
#include "runtime/backends/hip/api.hpp"

namespace driver_double {

inline constexpr kiln::runtime::streams::Result injected_error = 999, illegal_address = 700;

/// Held during every call.
std::mutex& mutex();

extern const kiln::runtime::streams::Api shared_api;
extern const kiln::runtime::cuda::OwnApi cuda_api;
extern const kiln::runtime::hip::OwnApi hip_api;

}  // namespace driver_double
