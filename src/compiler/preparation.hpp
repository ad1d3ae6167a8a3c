// The steps from a flattened kernel to one that reads all it needs of the host from its arguments. A kernel
// and the subject of its derivatives both take them.
#pragma once

#include "compiler/compiled_kernel.hpp"
#include "compiler/passes/host_paths.hpp"
#include "compiler/passes/pointer_slots.hpp"

namespace kiln::compiler {

/// Copies a flattened kernel into a module of its own, with its functions, local memory and options settled.
Kernel isolate_kernel(llvm::Function& flattened, const KernelFacts& facts, const std::string& symbol);

/// Leaves the kernel as the module's one function.
void inline_kept_functions(Kernel& kernel);

/// What is known of a kernel only before it is simplified, or only while it is.
struct Simplified {
  ArrayLengths arrays;
  Spans argument_arrays;
  /// Whether some of its optional code has become a failure.
  bool has_excuses = false;
};

Simplified simplify_kernel(Kernel& kernel, bool is_linked);

/// Has the kernel load the addresses of the host's symbols from after its closure.
void append_host_addresses(Kernel& kernel, HostData& data);

/// Finds the pointers and the strides among the arguments, and takes the hints about them.
void find_slots(const Kernel& kernel, const ArrayLengths& arrays, CompiledKernel& compiled);

}  // namespace kiln::compiler
