// Reads the kernel descriptors that the headers leave in the host module.
#pragma once

#include <vector>

#include <llvm/IR/Module.h>

#include "compiler/pipeline.hpp"

namespace kiln::compiler {

/// A `detail::KernelDescriptor` that the plugin has not filled in yet.
struct Descriptor {
  llvm::GlobalVariable* global = nullptr;
  KernelSource source;
};

/// Reports an error, and finds nothing, if the headers belong to another version of the plugin.
std::vector<Descriptor> find_descriptors(llvm::Module& host);

bool is_descriptor(llvm::GlobalVariable& global);

/// Points the descriptor at its `detail::CompiledKernel`, and lets go of the host's copy of the kernel.
void complete(const Descriptor& descriptor, llvm::GlobalVariable& compiled);

}  // namespace kiln::compiler
