// A static local variable gets its value when control first passes through it, and a kernel cannot give it
// one. So the host does, ahead of the launch, and the kernel reads the variable like any other global.
#pragma once

#include <string>
#include <vector>

#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// With the name of the variable's guard after it, this names the function that initializes a variable.
inline constexpr llvm::StringLiteral initializer_prefix = "kiln.initialize.";

/// Adds a function to `host` for each static local variable that `entries` reach, which initializes it
/// unless that has been done. A variable whose value depends on its function's own state gets none.
/// For the kernels of other files, so does each variable that owns no memory.
void outline_initializers(llvm::Module& host, llvm::ArrayRef<llvm::Function*> entries);

/// Requires a module that has just been extracted from `host`. Removes the initialization of each static
/// local variable. One that the host cannot initialize fails the item, unless the program has done so.
void remove_initializations(llvm::Module& module, const llvm::Module& host);

/// Requires a simplified kernel. The names of the host's functions that must run ahead of it.
std::vector<std::string> take_initializers(llvm::Module& module);

}  // namespace kiln::compiler
