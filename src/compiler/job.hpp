// The compiler's unit of work: one kernel in portable form, lowered for one target.
#pragma once

#include <vector>

#include "compiler/cache/cache.hpp"
#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// All that the images depend on.
struct Job {
  const Kernel& kernel;
  const Options& options;
  Target target;
};

/// A kernel that the target cannot run gives a refusal. An error says that the options or the tools are at
/// fault.
llvm::Expected<std::vector<LoweredImage>> compile(const Job& job, Cache& cache);

}  // namespace kiln::compiler
