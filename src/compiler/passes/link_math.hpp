// Gives the `kiln_math_` functions bodies, from the bitcode of the library in src/math.
#pragma once

#include <cstdint>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// The builds of the library: see src/math/form.hpp. The first two are written for lanes.
enum class MathForm : std::uint8_t { unfused, fused, estimating };

/// What the forms for lanes call to learn whether a condition holds in any of them.
inline constexpr llvm::StringLiteral any_lane_name = "kiln_any_lane";

/// The library's function of this name, or null. Only what is asked for is read.
llvm::Function* find_math(llvm::LLVMContext& context, MathForm form, llvm::StringRef name);

/// Whether a function of the library is one of its rare paths, which are never inlined.
inline bool is_rare_math(const llvm::Function& function) {
  return function.hasFnAttribute(llvm::Attribute::NoInline);
}

/// The functions of the library that the module calls and has no body for.
llvm::SmallVector<llvm::Function*> unlinked_math(llvm::Module& module);

/// Copies a function of the library into the module, for one number at a time. Its rare paths stay
/// declarations.
llvm::Function& copy_math(llvm::Module& module, llvm::Function& source);

/// For a target that has fused multiply-adds but no known estimates. The bodies are private, and not inlined.
void link_math(llvm::Module& module);

/// Turns `a / sqrt(x)` into `a * rsqrt(x)`, where the flags of fast math allow it.
void fold_reciprocal_roots(llvm::Module& module, bool in_float);

/// One of the estimates in src/math/arithmetic.hpp, by the name that it has for `double`.
using Estimate = llvm::function_ref<llvm::Value*(llvm::IRBuilderBase&, llvm::StringRef name, llvm::Value* x)>;

/// For a GPU with estimates, before its optimizer, which will inline the bodies. With fast math, functions of
/// `float` get their quick forms, and subnormal `float`s are flushed.
void link_math(const Kernel& kernel, Estimate estimate);

}  // namespace kiln::compiler
