// Guesses the size of a kernel's groups from the shapes of its `Local` arrays. A wrong guess costs only
// speed.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/targets/cpu/regions.hpp"

namespace kiln::compiler::cpu {

/// All zeros if nothing suggests a size along x.
GroupSize guess_group_size(llvm::Function& function);

}  // namespace kiln::compiler::cpu
