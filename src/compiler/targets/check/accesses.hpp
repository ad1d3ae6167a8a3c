// Tells the runtime of each access to memory that a kernel makes on `check`.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/passes/failures.hpp"

namespace kiln::compiler {

/// Requires functions that have not been flattened. Guarantees that flattening adds no read and hides none of
/// the user's divisions by zero, and marks the copies of objects and the large variables for the later steps.
void preserve_accesses(llvm::Module& module);

/// Removes the hints, and puts a call of kiln/detail/abi/check.hpp before each access and fence.
void check_accesses(llvm::Function& kernel, Texts& texts);

}  // namespace kiln::compiler
