// Loops whose length is known only at run time. LLVM would unroll one, but run what is left over one
// iteration, and so one load, at a time. Short loops, such as those over a sparse row or a filter, are all
// left-over. Here that part is unrolled as well.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/optimize.hpp"

namespace kiln::compiler {

/// Before the optimizer: keeps it from unrolling such loops.
void reserve_open_loops(llvm::Function& entry);

/// After it: unrolls those that are innermost and small.
void unroll_open_loops(llvm::Function& entry, Optimizer& optimizer);

}  // namespace kiln::compiler
