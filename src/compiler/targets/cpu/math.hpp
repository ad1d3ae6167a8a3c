// Binds a kernel's math functions to the C library.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/targets/cpu/instruction_sets.hpp"

namespace kiln::compiler::cpu {

/// Whether the module calls exp, log, sin, cos or pow, and the C library has vector forms of them.
bool has_vector_math(const llvm::Module& module);

/// Lets the vectorizer call those forms.
void offer_vector_math(llvm::Module& module, const InstructionSet& set);

/// Each form rounds in its own way. So that an argument has one result, whether a loop or its remainder
/// computes it, this gives all calls to the widest form.
void unify_vector_math(llvm::Module& module, const InstructionSet& set);

/// Renames each `kiln_math_` function to its C name.
void bind_math(llvm::Module& module);

}  // namespace kiln::compiler::cpu
