// Reads what a kernel asks of the compiler, and what it will ask of a device.
#pragma once

#include <cstdint>

#include <llvm/IR/Function.h>

namespace kiln::compiler {

/// Adds the kernel's calls to `kiln_request` to the build's `KernelOption`s, and removes those calls.
/// A math mode that the kernel asks for replaces the build's.
std::uint32_t take_requests(llvm::Module& module, std::uint32_t options);

/// The `detail::Feature`s of a kernel in portable form.
std::uint32_t find_features(const llvm::Function& kernel);

}  // namespace kiln::compiler
