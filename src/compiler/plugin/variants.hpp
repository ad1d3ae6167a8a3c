// Keeps the linker from giving one file the kernels that another file compiled with other flags.
//
// The linker keeps one copy of each inline function and of each template instance, the descriptors among
// them, and takes all copies to be the same. They are not if two files differ in `-ffast-math`, a macro or a
// list of architectures. So each descriptor, and each such function that leads to one, gets a hash of its
// kernels added to its name. Equal copies still merge.
#pragma once

#include <cstdint>

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/GlobalVariable.h>

namespace kiln::compiler {

/// `kernels` has a hash of the code of each descriptor.
void name_variants(const llvm::MapVector<llvm::GlobalVariable*, std::uint64_t>& kernels);

}  // namespace kiln::compiler
