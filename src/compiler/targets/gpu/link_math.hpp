// Gives the `kiln_math_` functions bodies: libclc's, except where math/gpu_math.cpp has a better one.
#pragma once

#include <string>

#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// Returns why it could not, or nothing. `libclc_file` is read only if the module needs it.
std::string link_math(llvm::Module& module, llvm::StringRef libclc_file);

}  // namespace kiln::compiler
