// Tensor cores and asynchronous copies: `mma`, `ldmatrix` and `cp.async` from sm_80 on, and `wgmma` on
// sm_90a.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// The architectures that have more for this kernel than those before them, the oldest first.
llvm::SmallVector<llvm::StringRef> architectures_for_tiles(llvm::Module& module);

/// Leaves none of the primitives of matrix_unit.hpp. `number` is the 90 of the architecture "sm_90a".
void lower_tiles(const Kernel& kernel, llvm::StringRef architecture, unsigned number);

}  // namespace kiln::compiler
