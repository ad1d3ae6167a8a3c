// SPIR-V for OpenCL drivers, through LLVM's back end. kiln/detail/spirv_abi.hpp says how it is called.
#pragma once

#include <vector>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// A kernel that computes with `double` gets a second image, which does so in software.
std::vector<LoweredImage> lower_for_spirv(Kernel kernel);

}  // namespace kiln::compiler
