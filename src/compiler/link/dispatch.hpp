// Resolves indirect calls over the whole program. A virtual call compares the object's vtable with those of
// all classes that derive from the one it names. A call through a pointer compares that with all functions of
// its signature whose address is taken. Each match has a direct call, and no match is a failure.
#pragma once

#include "compiler/link/gather.hpp"

namespace kiln::compiler {

/// Requires that the `entries` have been gathered. Gathers all that their indirect calls may reach, and
/// guarantees a reconciled module whose only indirect calls are those that flattening resolves.
void dispatch_indirect_calls(Gatherer& gatherer, llvm::ArrayRef<llvm::Function*> entries);

}  // namespace kiln::compiler
