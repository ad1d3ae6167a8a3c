// Takes the derivatives that `kiln::derivative` asks for, in kernels and in the host's code.
#pragma once

#include <llvm/IR/Module.h>

namespace kiln::compiler::derivative {

/// Requires a function into which all that its scopes call has been inlined. Leaves no scope, but leaves the
/// marks that a further derivative must see.
void expand_scopes(llvm::Function& function);

/// Lowers the marks that are left where no further derivative is taken.
void finish_marks(llvm::Function& function);

/// Leaves no mark in the host's module.
void expand_host_marks(llvm::Module& host);

}  // namespace kiln::compiler::derivative
