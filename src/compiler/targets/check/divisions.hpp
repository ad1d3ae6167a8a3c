// Makes a failure of each integer division that C++ leaves undefined. GPUs return some value for those, and
// the host's processor may end the process.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// Guarantees that a division or remainder by zero, or of the most negative number by -1, calls `kiln_fail`
/// first. One that was guarded before it was inlined is left alone.
void guard_divisions(llvm::Function& function);

}  // namespace kiln::compiler
