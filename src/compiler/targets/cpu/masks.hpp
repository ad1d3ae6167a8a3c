// Makes the mask that ends a vector loop in scalar registers, which leaves the vector units to the loop's own
// work.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// Follows the vectorizer, for an instruction set whose masks are bits.
void make_masks_from_bits(llvm::Function& function);

}  // namespace kiln::compiler::cpu
