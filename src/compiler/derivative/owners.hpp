// Finds the views in which each iteration keeps to elements of its own, as in `a(i, k)` for any `k`. Their
// adjoints need no atomic additions.
#pragma once

#include <llvm/IR/Function.h>

#include "kiln/detail/abi/derivatives.hpp"

namespace kiln::compiler::derivative {

/// Sets the operands' `owning_strides`. Requires one iteration, whose strides are still among its arguments.
void find_owners(llvm::Function& iteration, unsigned rank,
                 llvm::MutableArrayRef<detail::OperandFacts> operands);

}  // namespace kiln::compiler::derivative
