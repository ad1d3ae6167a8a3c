// LLVM leaves values where the source computed them, often long before their use, and a GPU's assembler is
// guided by that order. In a long block it then takes so many registers that fewer items can run at once.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/optimize.hpp"

namespace kiln::compiler {

/// In each crowded block outside loops, computes every value just before its first use, if fewer are then
/// alive at once. Stores, atomics and barriers keep their order, and no load passes one.
void relieve_register_pressure(llvm::Function& entry, Optimizer& optimizer);

}  // namespace kiln::compiler
