// Requires a simplified kernel. Guarantees that each atomic operation and fence is LLVM's own, and carries
// its scope: "subgroup", "group", "device" or the system's.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

void assign_atomic_scopes(llvm::Function& kernel);

}  // namespace kiln::compiler
