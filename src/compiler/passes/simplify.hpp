// Requires one flattened kernel. Guarantees that its aggregates live in registers wherever short loops were
// all that stood in the way, that pointers are loaded as pointers, and that primitives have constant
// dimensions. No barrier is moved.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

void simplify(llvm::Function& kernel);

}  // namespace kiln::compiler
