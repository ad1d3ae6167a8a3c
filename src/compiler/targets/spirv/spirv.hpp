// SPIR-V for OpenCL drivers, through LLVM's back end. kiln/detail/abi/spirv.hpp says how it is called.
#pragma once

#include <vector>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// Gives further images to a kernel that computes with `double` or has subgroups, for devices with and
/// without.
std::vector<LoweredImage> lower_for_spirv(Kernel kernel);

}  // namespace kiln::compiler
