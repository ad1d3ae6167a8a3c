// Compiles the derivatives of a kernel. docs/gradient-kernels.md has the ideas, and
// kiln/detail/abi/derivatives.hpp the kernels that result.
//
// What cannot be differentiated never fails the build. It is a refusal, which only a gradient meets.
#pragma once

#include "compiler/pipeline.hpp"

namespace kiln::compiler::derivative {

/// `kernel` has the options that its body has asked for.
bool is_wanted(const KernelSource& source, const Kernel& kernel);

/// Requires a kernel that has compiled, as `primal`.
Derivatives derive(llvm::Function& flattened, const KernelSource& source, const CompiledKernel& primal,
                   const Options& options, Cache& cache);

}  // namespace kiln::compiler::derivative
