// Requires a flattened function. Guarantees portable IR in place of the SSE, AVX and NEON intrinsics and the
// inline-assembly idioms that docs/cpp-subset.md lists. Libraries such as Eigen pick those for the host, and
// cannot know that they are inside a kernel.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

void translate_host_simd(llvm::Function& function);

}  // namespace kiln::compiler
