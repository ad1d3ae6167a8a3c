// Where ROCm keeps its libraries. Its packages do not all tell the loader.
#pragma once

#include <string>
#include <vector>

#include "runtime/support.hpp"

namespace kiln::runtime::hip {

inline std::vector<std::string> library_folders() {
  const std::string_view chosen = setting("ROCM_PATH");
  if (chosen.empty()) return {"/opt/rocm/lib"};
  return {concat(chosen, "/lib"), "/opt/rocm/lib"};
}

}  // namespace kiln::runtime::hip
