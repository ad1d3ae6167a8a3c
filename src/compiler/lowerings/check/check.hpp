// The `check` image: the kernel as one host function that runs one item and calls the runtime's primitives.
#pragma once

#include <vector>

#include "compiler/lowering.hpp"
#include "compiler/passes/failures.hpp"

namespace kiln::compiler {

std::vector<LoweredImage> lower_for_check(Kernel kernel);

/// Gives each barrier an id of its own and a source line, so that `check` can tell when items wait at
/// different ones.
void name_barriers(llvm::Module& module, Texts& texts);

/// Gives `kernel` the sanitizers and frame pointers that the program is being built with.
void inherit_host_attributes(llvm::Function& kernel, const llvm::Function& host_entry);

}  // namespace kiln::compiler
