// Tells the runtime what a kernel and its derivatives do with each pointer among their arguments.
#pragma once

#include "compiler/derivative/subject.hpp"

namespace kiln::compiler::derivative {

/// Fills in what the subject reads and writes, and what flows where. Returns whether it writes anything.
bool describe_operands(llvm::Function& subject, Derivatives& derivatives);

/// Sets the pointer slots of a derived kernel. An adjoint writes to the operands in `rewritten`.
void list_pointers(DerivedKernel& derived, const Subject& subject, const Derivatives& derivatives,
                   detail::Sources rewritten);

}  // namespace kiln::compiler::derivative
