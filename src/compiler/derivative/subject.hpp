// Makes the form of a kernel that all its derivatives start from: one function, in which numbers travel as
// numbers and all pointers that the host knows are among the arguments.
#pragma once

#include "compiler/pipeline.hpp"

namespace kiln::compiler::derivative {

/// The closures that are differentiated.
enum class Closure : std::uint8_t { other, cpu_loop, gpu_loop, launch };

Closure closure_of(const llvm::Function& entry);

struct Subject {
  /// Its arguments are already those of a derived kernel.
  Kernel kernel;
  /// The slots and the host's data, by which a launch makes the block.
  CompiledKernel compiled;
  std::vector<detail::OperandFacts> operands;
  /// 0 unless the kernel is one iteration: see iteration.hpp.
  unsigned rank = 0;
  detail::DerivativeLayout layout{0, 0};
};

Subject make_subject(llvm::Function& flattened, const KernelSource& source, const std::string& symbol);

/// Keeps in registers what it can, if no operand that is written overlaps another.
void forward_stores(Kernel& kernel, llvm::ArrayRef<detail::OperandFacts> operands);

}  // namespace kiln::compiler::derivative
