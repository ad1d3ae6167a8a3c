// Requires a function whose calls have been inlined. Guarantees that each object which `kiln_own_copy` wraps
// is copied to private memory if the function may store to it, and is used where it lies if not.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// An object whose address leaves the function stays wrapped, for a caller to decide, unless the function
/// `is_kernel`.
void resolve_own_copies(llvm::Function& function, bool is_kernel);

}  // namespace kiln::compiler
