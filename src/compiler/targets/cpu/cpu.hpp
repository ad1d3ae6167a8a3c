// The CPU lowering: a kernel becomes vectorized loops over its items, once for each instruction set.
#pragma once

#include <vector>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// Each image's function is a `CpuImage` (see kiln/detail/abi/cpu.hpp), named `kernel.symbol`, a dot and the
/// architecture. One of the images runs on any processor of the module's triple.
std::vector<LoweredImage> lower_for_cpu(Kernel kernel);

}  // namespace kiln::compiler
