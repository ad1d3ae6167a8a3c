// Reads the kernel descriptors that the headers leave in the host module.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// A `detail::KernelDescriptor` that the plugin has not filled in yet.
struct Descriptor {
  llvm::GlobalVariable* global = nullptr;
  llvm::Function* entry = nullptr;
  std::uint32_t targets = 0;
  std::uint32_t options = 0;
  std::uint32_t argument_bytes = 0;
  std::uint32_t argument_alignment = 0;
  std::array<std::uint32_t, 3> group_size{};
  bool whole_groups = false;
};

/// Reports an error, and finds nothing, if the headers belong to another version of the plugin.
std::vector<Descriptor> find_descriptors(llvm::Module& host);

/// Points the descriptor at its `detail::CompiledKernel`, and lets go of the host's copy of the kernel.
void complete(const Descriptor& descriptor, llvm::GlobalVariable& compiled);

}  // namespace kiln::compiler
