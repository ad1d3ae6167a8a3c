// The lowerings that emit source text for a driver to compile. kiln/detail/source_abi.hpp says how it is
// called.
#pragma once

#include <vector>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

std::vector<LoweredImage> lower_for_metal(Kernel kernel);

/// A kernel that computes with `double` gets a second image, which does so in software.
std::vector<LoweredImage> lower_for_opencl(Kernel kernel);

}  // namespace kiln::compiler
