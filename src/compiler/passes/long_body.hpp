// On a GPU, an item of a loop runs several iterations so as to have enough loads in flight. A long body has
// enough by itself. The loop around it would hold addresses in registers throughout, and leave too few items
// to fill the device, so there an item runs one iteration, as in a hand-written kernel.
#pragma once

#include <cstdint>

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// Answers the kernel's calls to `kiln_long_body`, by the size of its outermost loop of independent
/// iterations. Returns `Feature::long_body` if the answer is yes, and otherwise 0.
std::uint32_t decide_long_body(llvm::Function& kernel);

}  // namespace kiln::compiler
