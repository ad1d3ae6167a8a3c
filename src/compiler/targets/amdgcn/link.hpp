// Links a relocatable object into the shared object that AMD's loader takes.
#pragma once

#include <string>

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

namespace kiln::compiler::amdgcn {

/// Runs ld.lld, as AMD's own compiler does. An undefined symbol is an error.
llvm::Expected<std::string> link_code_object(llvm::StringRef object);

}  // namespace kiln::compiler::amdgcn
