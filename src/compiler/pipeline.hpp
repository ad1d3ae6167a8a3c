// From a front end's IR to images: extract, simplify, validate, and then one job for each variant and target.
#pragma once

#include <optional>
#include <vector>

#include "compiler/cache/cache.hpp"
#include "compiler/compiled_kernel.hpp"
#include "compiler/passes/extract.hpp"

namespace kiln::compiler {

/// A kernel as the front end left it.
struct KernelSource {
  /// `void(ptr arguments)`, which runs one item.
  llvm::Function* entry = nullptr;
  /// A sum of `Target` values.
  std::uint32_t targets = 0;
  /// The compiler chooses the symbol.
  KernelFacts facts;
  /// Whether its module has all that the program will give it.
  bool is_linked = false;
  /// Whether its file asks for gradients.
  bool wants_derivatives = false;
};

/// Copies what the entries reach, and does all that comes before flattening.
Extracted prepare_to_flatten(llvm::ArrayRef<llvm::Function*> entries);

/// Takes kernels of one module, which it leaves as it is. A kernel with errors has no result; they have gone
/// to the module's context.
std::vector<std::optional<CompiledKernel>> compile_kernels(llvm::ArrayRef<KernelSource> sources,
                                                           const Options& options, Cache& cache);

}  // namespace kiln::compiler
