// Writes a legalized kernel as a file of source.
#pragma once

#include <llvm/Support/Error.h>

#include "compiler/targets/source/dialect.hpp"

namespace kiln::compiler::source {

/// The arrays that stand for the argument block and for the local memory that is sized at launch.
inline constexpr llvm::StringLiteral arguments_name = "kiln.arguments";
inline constexpr llvm::StringLiteral dynamic_local_name = "kiln.dynamic_local";

/// Gives the image's `code` and `local_bytes`, or says what the dialect cannot express.
llvm::Expected<LoweredImage> print_kernel(const Kernel& kernel, const Dialect& dialect);

}  // namespace kiln::compiler::source
