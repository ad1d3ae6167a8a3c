// Frees scalar registers, by reading a kernel's arguments again where they are used.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::amdgcn {

/// LLVM moves each read of an argument, and all that follows from arguments alone, to the start of a kernel.
/// This moves them back to their uses, or to just before an innermost loop. No optimizer may follow it.
void reload_arguments(llvm::Function& entry);

}  // namespace kiln::compiler::amdgcn
