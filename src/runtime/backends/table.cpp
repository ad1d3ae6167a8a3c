// The list of back ends.
#include "runtime/backend.hpp"

namespace kiln::runtime {

// Each is defined in its own folder.
DeviceDrivers open_cpu();
DeviceDrivers open_check();
DeviceDrivers open_cuda();
DeviceDrivers open_hip();
DeviceDrivers open_metal();
DeviceDrivers open_opencl();

std::span<const Backend> backend_table() {
  // In order of preference: cuda, hip, metal, opencl, cpu, check.
  static constexpr Backend table[] = {
      {"cuda", Target::cuda, open_cuda},    {"hip", Target::hip, open_hip},
      {"metal", Target::metal, open_metal}, {"opencl", Target::opencl, open_opencl, bit(Target::spirv)},
      {"cpu", Target::cpu, open_cpu},       {"check", Target::check, open_check},
  };
  return table;
}

}  // namespace kiln::runtime
