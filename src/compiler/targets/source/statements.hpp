// Writes the body of a legalized function.
#pragma once

#include <string>

#include "compiler/targets/source/expressions.hpp"

namespace kiln::compiler::source {

/// The statements between the braces. Parameters, globals and private arrays must be named already.
std::string print_statements(llvm::Function& function, const Dialect& dialect, Expressions& expressions);

}  // namespace kiln::compiler::source
