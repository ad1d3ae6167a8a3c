// Keeps a virtual call from holding up the loads of its arguments.
//
// In `materials(i)->pressure(density(i))`, the object's vtable is loaded through a pointer that has itself to
// come from memory. ptxas puts that longest chain first, and so waits for the pointer before it has even
// asked for the density. That doubles the time of a kernel that is bound by the latency of memory.
#pragma once

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// Requires an optimized kernel. Starts the other loads ahead of each such load, and those of the object's
/// first members along with it.
void order_class_tests(llvm::Function& entry);

}  // namespace kiln::compiler
