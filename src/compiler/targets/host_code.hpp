// Machine code for the host's processor, in a form that can be cached and then added to any module: the text
// of one statement of inline assembly, which is the whole body of a naked function. The linker, and link-time
// optimization, treat that like any other function.
#pragma once

#include <string>

#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// False if only the host's own code generator can finish the module, as when it has debug information.
bool can_assemble(const llvm::Module& module);

/// Generates the code of the module's one external function, and of the constants that it uses.
std::string host_assembly(llvm::Module& module);

/// A private function of `host` that consists of what `host_assembly` gave.
llvm::Function& define_from_assembly(llvm::Module& host, llvm::StringRef assembly);

}  // namespace kiln::compiler
