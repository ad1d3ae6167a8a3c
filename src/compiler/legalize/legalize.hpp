// Reduces a portable kernel to what a target without generic pointers can express: MSL, OpenCL C or SPIR-V.
#pragma once

#include <cstdint>

#include <llvm/Support/Error.h>

#include "compiler/legalize/profile.hpp"
#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// The arrays that stand for the argument block and for the local memory that is sized at launch.
inline constexpr llvm::StringLiteral arguments_name = "kiln.arguments";
inline constexpr llvm::StringLiteral dynamic_local_name = "kiln.dynamic_local";

/// Comes first. Lowers the primitives that are the same on all such targets, and does what needs the alias
/// facts and hints that they cannot express.
void prepare_to_legalize(const Kernel& kernel, unsigned subgroup_width);

/// Runs the passes of passes.hpp. An error is the reason to refuse the kernel.
llvm::Error legalize(llvm::Module& module, const Profile& profile);

/// The memory that each item of a legalized kernel takes for its variables.
std::uint64_t private_bytes(const llvm::Module& module);

}  // namespace kiln::compiler
