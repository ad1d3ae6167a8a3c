// Gives each thread private bins for the atomics that only accumulate, so that threads do not contend for
// them.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// Takes a span whose group memory is adopted. `may_reorder` says whether floating-point sums count.
void privatize_atomics(llvm::Function& span, bool may_reorder);

}  // namespace kiln::compiler::cpu
