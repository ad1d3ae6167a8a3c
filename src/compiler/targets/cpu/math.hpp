// Binds a kernel's math functions to the C library.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/targets/cpu/instruction_sets.hpp"

namespace kiln::compiler::cpu {

/// Lets the vectorizer call the C library's vector forms of exp, log, sin, cos and pow, where it has them.
void offer_vector_math(llvm::Module& module, const InstructionSet& set);

/// Renames each `kiln_math_` function to its C name.
void bind_math(llvm::Module& module);

}  // namespace kiln::compiler::cpu
