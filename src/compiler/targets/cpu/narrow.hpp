// Makes an item loop whose whole body is under `if (local < s)` visit only the items that pass.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// Requires loops in simplified and closed form, with their invariants hoisted.
void narrow_item_loops(llvm::Function& function);

}  // namespace kiln::compiler::cpu
