// The floating-point type that a device computes with in hardware.
#pragma once

#include "kiln/runtime/device.hpp"

namespace kiln {

/// Whether `double` is native on the device. Elsewhere it works, but in software.
inline bool prefers_double(Device device = current_device()) {
  return device.capabilities().float64 == Support::native;
}

/// Returns `f(0.0)` if the device prefers `double`, and `f(0.0F)` if not. Both calls return the same type.
template <class F>
decltype(auto) with_preferred_float(Device device, F&& f) {
  return prefers_double(device) ? f(0.0) : f(0.0F);
}

template <class F>
decltype(auto) with_preferred_float(F&& f) {
  return kiln::with_preferred_float(current_device(), f);
}

}  // namespace kiln
