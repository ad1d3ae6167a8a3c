// Requires a simplified kernel. Guarantees that where it keeps or compares the address of a function or of a
// vtable, it uses the host's. So objects and function pointers mean the same on the host and in every kernel.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

void use_host_code_addresses(llvm::Function& kernel);

/// The same for a kernel that must not be simplified. It leaves the tables that hold such addresses.
void name_code_addresses(llvm::Module& module);

}  // namespace kiln::compiler
