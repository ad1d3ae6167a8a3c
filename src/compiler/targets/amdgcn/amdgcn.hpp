// Lowers a kernel to one linked code object for each AMD chip in -kiln-hip-arch.
#pragma once

#include <vector>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

std::vector<LoweredImage> lower_for_hip(Kernel kernel);

}  // namespace kiln::compiler
