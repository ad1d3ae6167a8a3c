// Requires a simplified kernel. Guarantees that loads through read-only views are `!invariant.load`, that
// accesses through no-alias views have alias scopes of their own, and that both hints' calls are gone.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

void apply_alias_hints(llvm::Function& kernel);

}  // namespace kiln::compiler
