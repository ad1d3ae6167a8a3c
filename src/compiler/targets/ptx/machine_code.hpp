// Assembles PTX when the program is built, where NVIDIA's assembler is installed, so that the driver need not
// when it starts.
#pragma once

#include <vector>

#include "compiler/cache/cache.hpp"
#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// The 90 of "sm_90a", or 0.
unsigned number_of(llvm::StringRef architecture);

/// The path of `ptxas`; empty if it is not installed.
std::string find_ptx_assembler();

/// The architectures of this machine's NVIDIA GPUs, with commas between. `cache` is opened only if it has
/// any.
std::string local_cuda_architectures(llvm::function_ref<Cache()> cache);

/// What `Options::cuda_assembler` holds for the program at `path`; empty if there is none.
std::string identify_ptx_assembler(const std::string& path);

/// An image for each of `options.cuda_machine_code` that the assembler knows, from the last of `sources` that
/// suits it. The PTX serves the others.
std::vector<LoweredImage> assemble(llvm::ArrayRef<LoweredImage> sources, const Options& options);

}  // namespace kiln::compiler
