// Requires host IR as the front end made it. Guarantees a separate module that holds what the kernels reach:
// functions with their bodies, primitives and math as declarations, and constants with their values.
#pragma once

#include <memory>
#include <vector>

#include <llvm/IR/Module.h>

namespace kiln::compiler {

struct Extracted {
  std::unique_ptr<llvm::Module> module;
  /// The copy of each entry, in the order given.
  std::vector<llvm::Function*> entries;
};

/// All kernels share the module, so that the functions they share are simplified once.
Extracted extract(llvm::Module& host, llvm::ArrayRef<llvm::Function*> entries);

/// Gives the module of `declaration` a private copy of that function of the C library, as kernels have it.
/// Null if they have none.
llvm::Function* copy_from_c_library(llvm::Function& declaration);

}  // namespace kiln::compiler
