// Makes a function on vectors out of a function of the math library: see src/math/form.hpp.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// Gives `wide` a body that does in each lane what `scalar` does, with the same bits.
void widen(llvm::Function& scalar, llvm::Function& wide);

}  // namespace kiln::compiler::cpu
