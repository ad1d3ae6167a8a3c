// Forward mode: each active number gets a tangent, which is computed beside it.
#pragma once

#include "compiler/derivative/activity.hpp"

namespace kiln::compiler::derivative {

/// Makes a kernel carry the tangents of its operands to what it stores. Shadows are left as marks.
void add_tangents(llvm::Function& kernel, llvm::ArrayRef<detail::OperandFacts> operands,
                  const detail::DerivativeLayout& layout);

/// Replaces the seeds and the tangents of one scope, which holds no other.
void add_tangents(llvm::Function& function, const Scope& scope);

}  // namespace kiln::compiler::derivative
