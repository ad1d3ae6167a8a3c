// The whole compiler: extract, simplify, validate, lower, embed.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/embed.hpp"

namespace kiln::compiler {

/// Compiles each kernel of `host` that is not compiled yet. Returns whether there were any.
bool compile_kernels(llvm::Module& host, Embedder& embedder);

}  // namespace kiln::compiler
