// What the legalizer needs to know of a target.
#pragma once

#include <functional>

#include <llvm/ADT/StringRef.h>

namespace kiln::compiler {

struct Profile {
  /// For messages.
  llvm::StringRef name;
  /// Whether the target has a function of its own by this name, such as `kiln_sqrtf` or
  /// `kiln_atomic_add_global_32`.
  std::function<bool(llvm::StringRef function)> provides;
  bool soft_double = false;
  bool has_atomics64 = true;
  /// Whether the code may reach Apple's compiler, which divides a constant near 2^32 wrongly.
  bool hides_large_dividends = false;
  /// Whether the code may reach NVIDIA's OpenCL compiler, and the target provides `kiln_hidden_zero`.
  bool cuts_chains = false;
};

/// Starts the names of the operations on `double` in math/soft_float.cl.
inline constexpr llvm::StringLiteral soft_double_prefix = "kiln_f64_";

/// The functions on `float` that have a quick form for fast math, and what starts the names of those.
inline constexpr llvm::StringLiteral quick_prefix = "kiln_fast_";
inline constexpr llvm::StringLiteral quick_math = "cos exp exp10 exp2 log log10 log2 sin sqrt";

}  // namespace kiln::compiler
