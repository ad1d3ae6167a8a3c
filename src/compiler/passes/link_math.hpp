// Gives the `kiln_math_` functions bodies: libclc's, except where math/gpu_math.cpp has a better one.
#pragma once

#include <cstdint>
#include <string>

#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// The builds of libclc. The one for NVIDIA GPUs uses no processor's own instructions, so it serves any
/// target.
enum class Libclc : std::uint8_t { portable, amdgcn };

/// Returns why it could not, or nothing.
std::string link_math(llvm::Module& module, Libclc build);

}  // namespace kiln::compiler
