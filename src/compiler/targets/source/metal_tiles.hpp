// Products of tiles by Metal's `simdgroup_matrix`, in blocks of 8 x 8 floats.
//
// Apple's specification leaves open which two elements a lane has. The places here are those that Apple's own
// MLX library relies on.
#pragma once

#include <llvm/IR/Module.h>

namespace kiln::compiler::source {

/// Leaves none of the primitives of matrix_unit.hpp.
void lower_metal_tiles(llvm::Module& module);

}  // namespace kiln::compiler::source
