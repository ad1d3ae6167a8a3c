// The list of back ends.
#include "runtime/backend.hpp"

namespace kiln::runtime {

// Each is defined in its own folder.
DeviceDrivers open_cpu();
DeviceDrivers open_check();

std::span<const Backend> backend_table() {
  // In order of preference: cuda, hip, metal, opencl, cpu, check.
  static constexpr Backend table[] = {
      {"cpu", Target::cpu, open_cpu},
      {"check", Target::check, open_check},
  };
  return table;
}

}  // namespace kiln::runtime
