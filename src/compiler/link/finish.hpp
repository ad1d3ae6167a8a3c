// Compiles a program's unfinished kernels into the object that their descriptors point into.
#pragma once

#include <string>

#include "compiler/link/program.hpp"

namespace kiln::compiler {

/// The object's bytes. It leaves out the kernels that another input has finished. Errors go to the context.
std::string finish_kernels(Program& program, llvm::LLVMContext& context);

}  // namespace kiln::compiler
