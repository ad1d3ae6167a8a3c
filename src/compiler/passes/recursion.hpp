// Turns functions that call each other into one loop with a stack of its own, in private memory. So recursion
// needs nothing from a target, and an overflow is an ordinary failure.
#pragma once

#include <cstdint>

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// `cycle` holds flattened functions that reach each other. Returns a function that does what the first does
/// and calls none of them, for its callers to inline. Null if items wait for each other in one of them: items
/// at different depths would seem to meet at the same barrier.
llvm::Function* remove_recursion(llvm::ArrayRef<llvm::Function*> cycle);

/// Gives each such stack its real size: the one that the `KernelOption`s ask for, or else the usual one for
/// the host or for a GPU.
void size_stacks(llvm::Module& module, std::uint32_t options, bool on_host);

}  // namespace kiln::compiler
