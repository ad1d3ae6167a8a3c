// A GPU multiplies 64-bit numbers in four instructions, and a stencil over views does so for each of its
// points. But the points are a whole number of strides apart, so one addition leads from each to the next.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/optimize.hpp"

namespace kiln::compiler {

/// Derives the address of an access from that of an earlier one in its block, if their distance depends only
/// on the kernel's arguments. Loops are left to LLVM's strength reduction. Runs after the optimizer, which
/// would undo it.
void share_addresses(llvm::Function& entry, Optimizer& optimizer);

}  // namespace kiln::compiler
