// Writes a kernel's IR and target code to the folder that `--kiln-dump` names.
#pragma once

#include <llvm/ADT/Twine.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// These do nothing unless a folder was given.
void dump(const llvm::Twine& file, const llvm::Module& module);
void dump(const llvm::Twine& file, llvm::StringRef bytes, llvm::LLVMContext& context);

}  // namespace kiln::compiler
