// Lets the items of a group go through a loop together although they might, in principle, part ways.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// Gives loops under `if (i < n)`, and loops like `for (i = local; i < n; i += size)`, a copy that is uniform
/// and runs for as long as all items agree. Requires what `add_cuts` does.
void add_lockstep_paths(llvm::Function& function);

/// Rewrites each counter that starts at a varying value as that value plus a uniform counter.
void share_counters(llvm::Function& function);

}  // namespace kiln::compiler::cpu
