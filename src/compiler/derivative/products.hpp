// Lowers `Mark::product`, in which zero times anything is zero. That keeps the infinities and the NaNs of a
// branch that was not taken out of a derivative, but costs two comparisons.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::derivative {

void lower_products(llvm::Function& function);

/// The slope of a quotient needs the reciprocal of its divisor. Has the quotient multiply by that, which may
/// change its last bit.
void share_reciprocals(llvm::Function& function);

/// For a target whose branches are cheap. Has each long block of a loop multiply plainly, and do it all again
/// with the comparisons only if that gives a NaN.
void try_plain_products(llvm::Function& function);

}  // namespace kiln::compiler::derivative
