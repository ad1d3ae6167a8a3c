// From a kernel that has passed its checks to its images: the portable form of each variant, and a job for
// each of those and each target.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "compiler/cache/cache.hpp"
#include "compiler/compiled_kernel.hpp"

namespace kiln::compiler {

Kernel copy_of(const Kernel& kernel);

/// Stands for the kernel's content at run time.
std::uint64_t content_hash(const CompiledKernel& compiled);

class ImageMaker {
 public:
  using OnError = llvm::function_ref<void(llvm::Error, Target)>;

  /// The images, their texts and their features go to `compiled`, whose stride slots must be set.
  ImageMaker(CompiledKernel& compiled, const Options& options, Cache& cache, OnError on_error)
      : compiled_(compiled), options_(options), cache_(cache), on_error_(on_error) {}

  /// Adds the checks for divergence where a target needs them, and then does `lower_variants`.
  void lower_checked(Kernel& kernel, llvm::SmallVector<Target> targets);
  /// Brings the kernel into portable form, and lowers it once for dense views and once for any.
  void lower_variants(Kernel& kernel, llvm::ArrayRef<Target> targets);
  void lower(const Kernel& kernel, Target target, bool dense);

 private:
  std::string listing_of(const Kernel& kernel) const;

  CompiledKernel& compiled_;
  const Options& options_;
  Cache& cache_;
  OnError on_error_;
};

}  // namespace kiln::compiler
