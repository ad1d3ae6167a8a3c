// A GPU keeps a private array in registers only if each of its indices is a constant, and otherwise in memory
// that is many times slower. So the loops that index one are worth unrolling far beyond LLVM's usual limit.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/optimize.hpp"

namespace kiln::compiler {

/// Asks LLVM's optimizer to unroll the loops whose counters index a private array, if that frees the array of
/// all its variable indices. Loops that the source says to leave rolled stay so.
void unroll_for_private_arrays(llvm::Function& entry, Optimizer& optimizer);

}  // namespace kiln::compiler
