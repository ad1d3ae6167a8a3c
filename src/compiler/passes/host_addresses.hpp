// Gives a kernel the addresses of the host's globals, vtables and functions, which only the running program
// knows. They become words after the closure, which the runtime fills in.
#pragma once

#include <string>
#include <vector>

#include <llvm/IR/Module.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// A declaration with this ahead of a name stands for the host's own symbol of that name.
inline constexpr llvm::StringLiteral host_prefix = "kiln.host.";

/// Requires a module that has just been extracted. Decides `kiln_is_kernel_copy`.
void mark_as_kernel_copy(llvm::Module& module);

/// The names of the declarations whose addresses a simplified kernel uses.
std::vector<std::string> host_symbols_of(llvm::Function& kernel);

/// Makes the kernel load the address of each of `symbols` from its arguments, from `offset` on.
void load_host_addresses(Kernel& kernel, llvm::ArrayRef<std::string> symbols, std::uint32_t offset);

}  // namespace kiln::compiler
