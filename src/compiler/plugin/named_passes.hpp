// Lets `opt -passes=kiln-NAME` run one step of the compiler on a module whose kernel is `@kernel`.
// `kiln-lower-TARGET` takes a kernel in portable form and prints its images. It reads the function attributes
// "kiln-group"="x,y,z", "kiln-whole-groups", "kiln-strided" and "kiln-options"="sum".
#pragma once

#include <llvm/Passes/PassBuilder.h>

namespace kiln::compiler {

void register_named_passes(llvm::PassBuilder& builder);

}  // namespace kiln::compiler
