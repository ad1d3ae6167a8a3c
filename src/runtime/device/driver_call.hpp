// What holds whenever the core calls a back end.
#pragma once

#include "kiln/runtime/handle.hpp"
#include "runtime/process/float_environment.hpp"
#include "runtime/process/gate.hpp"

namespace kiln::runtime {

/// Surrounds calls to a device's driver. They run in the default floating-point environment, and neither
/// `fork` nor `exit` cuts them short. Throws if the driver is that of the process which this one was forked
/// from.
class DriverCall {
 public:
  explicit DriverCall(const detail::DeviceState& device);

 private:
  Inside inside_;
  DefaultFloatEnvironment floats_;
};

}  // namespace kiln::runtime
