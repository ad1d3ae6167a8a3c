// Runs LLVM's SPIR-V back end.
#pragma once

#include <string>

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

namespace kiln::compiler::spirv {

/// That back end ends its process on what it does not support, so it runs in a child, whose end is an error.
llvm::Expected<std::string> generate(llvm::Module& module);

}  // namespace kiln::compiler::spirv
