// Requires a validated kernel whose failures have not been expanded. Guarantees that it fails if only some
// items reach a barrier or a subgroup operation, as they do after an early `return`. Left alone, a GPU would
// hang or combine values that no item has given.
//
// Only a kernel pays whose own code has a branch around such an operation that items may take differently.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// Whether the kernel has a barrier or a subgroup operation at all.
bool items_cooperate(llvm::Module& module);

/// Returns whether it added any check. If not, the kernel is of no further use.
bool check_divergence(llvm::Function& kernel);

/// Leads all barriers and the one return through a single block, as those checks do. No item may be spare.
void merge_barriers(llvm::Function& kernel);

}  // namespace kiln::compiler
