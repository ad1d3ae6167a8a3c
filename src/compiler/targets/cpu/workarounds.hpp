// Steers LLVM around the cases that it is known to compile wrongly.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// No pass may run between this and the vectorizer.
void avoid_vectorizer_bugs(llvm::Function& function);

/// Follows all optimization.
void avoid_code_generator_bugs(llvm::Function& function);

}  // namespace kiln::compiler::cpu
