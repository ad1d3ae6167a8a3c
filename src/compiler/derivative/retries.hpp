// Understands the loops that retry a compare-and-swap, which is how `atomic_update` and the standard
// library's atomic arithmetic on floating-point numbers are written.
#pragma once

#include <llvm/IR/Instructions.h>

namespace kiln::compiler::derivative {

/// Makes an atomic addition of each such loop that only adds or subtracts, and whose result is not used.
void find_atomic_additions(llvm::Function& function);

/// The load ahead of the loop that makes the first guess for `swap`; null if there is not exactly one.
llvm::LoadInst* first_guess_of(llvm::AtomicCmpXchgInst& swap);

}  // namespace kiln::compiler::derivative
