// The `check` image: the kernel as one host function that runs one item and calls the runtime's primitives.
#pragma once

#include <vector>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

std::vector<LoweredImage> lower_for_check(Kernel kernel);

/// Gives `kernel` the sanitizers and frame pointers that the program is being built with.
void inherit_host_attributes(llvm::Function& kernel, const llvm::Function& host_entry);

}  // namespace kiln::compiler
