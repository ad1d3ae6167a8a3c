// Requires freshly extracted functions. Guarantees that nothing of the host's build is left in them: no
// target or optimization attributes, landing pads, sanitizer handlers or coverage counters. Every call that
// might hide a barrier is `convergent`.
#pragma once

#include <llvm/IR/Module.h>

namespace kiln::compiler {

void strip_host(llvm::Module& module);

}  // namespace kiln::compiler
