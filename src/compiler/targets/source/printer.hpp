// Writes a legalized kernel as a file of source.
#pragma once

#include <llvm/Support/Error.h>

#include "compiler/targets/source/dialect.hpp"

namespace kiln::compiler::source {

/// Gives the image's `code` and `local_bytes`, or says what the dialect cannot express.
llvm::Expected<LoweredImage> print_kernel(const Kernel& kernel, const Dialect& dialect);

}  // namespace kiln::compiler::source
