// A GPU reaches its bandwidth only with several loads in flight for each item. A loop of independent
// iterations is therefore unrolled, and all of its loads are started before its first store.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/optimize.hpp"

namespace kiln::compiler {

/// Unrolls each short, straight loop that holds `kiln_independent_iterations`, and tells alias analysis that
/// its iterations are independent. Removes those calls.
void batch_independent_iterations(llvm::Function& entry, Optimizer& optimizer);

/// Runs last, since the optimizer may reorder accesses itself.
void sink_batched_stores(llvm::Function& entry, Optimizer& optimizer);

}  // namespace kiln::compiler
