// Requires stripped functions. Guarantees that each entry calls no function that has a body, unless that is
// variadic, may stay a function (see functions.hpp), or has a recursion that recursion.hpp cannot remove.
// Callees are simplified before they are inlined, so deep template code stays small, and no control flow is
// touched while a call could still hide a barrier. On the way it runs own_copies.hpp on each function.
#pragma once

#include <llvm/IR/Module.h>

namespace kiln::compiler {

void flatten(llvm::Module& module, llvm::ArrayRef<llvm::Function*> entries);

}  // namespace kiln::compiler
