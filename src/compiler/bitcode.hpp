// Libraries of LLVM bitcode, read lazily and kept for the length of one compile.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// A library that is part of the plugin: see `kiln_embed_bitcode` in CMakeLists.txt.
llvm::Module& embedded_library(llvm::LLVMContext& context, llvm::StringRef name,
                               llvm::ArrayRef<unsigned char> bytes);

/// Frees the libraries that were read into a context, which must still be alive.
void release_libraries(llvm::LLVMContext& context);

}  // namespace kiln::compiler
