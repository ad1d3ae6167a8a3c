// Keeps the user's variables in memory, where a debugger can read and change them.
#pragma once

#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// Whether the module describes its variables, as with `-g`.
bool describes_variables(const llvm::Module& module);

/// Requires functions that have not been flattened. Until `unpin_variables`, no pass moves a variable that
/// is declared outside the libraries into registers.
void pin_variables(llvm::Module& module);
void unpin_variables(llvm::Module& module);

}  // namespace kiln::compiler
