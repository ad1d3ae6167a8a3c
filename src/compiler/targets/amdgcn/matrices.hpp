// Products of tiles, by `mfma` on CDNA chips and by `wmma` on RDNA chips.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/targets/amdgcn/chips.hpp"

namespace kiln::compiler::amdgcn {

/// Leaves none of the primitives of matrix_unit.hpp.
void lower_tiles(llvm::Module& module, const Chip& chip);

}  // namespace kiln::compiler::amdgcn
