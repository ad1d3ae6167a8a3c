// PTX for NVIDIA GPUs, through LLVM's NVPTX back end.
#pragma once

#include <vector>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

std::vector<LoweredImage> lower_for_cuda(Kernel kernel);

}  // namespace kiln::compiler
