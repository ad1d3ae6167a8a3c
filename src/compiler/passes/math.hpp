// Guarantees that <cmath> is pure, whatever the host's flags. Exactly rounded operations become LLVM
// intrinsics: sqrt, fabs, floor, ceil, trunc, rint, round, roundeven, copysign, fma, minnum and maxnum.
// These become calls to `kiln_math_NAME` for double and `kiln_math_NAMEf` for float:
//   T(T)       acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 exp10 expm1 lgamma
//              log log10 log1p log2 logb sin sinh tan tanh tgamma
//   T(T, T)    atan2 fmod hypot nextafter pow remainder
//   T(T, int)  ldexp
//   int(T)     ilogb
// math/ builds the rest of <cmath> and <complex> from those.
#pragma once

#include <cstdint>
#include <string>

#include <llvm/IR/Module.h>

namespace kiln::compiler {

inline constexpr llvm::StringLiteral math_prefix = "kiln_math_";

/// Whether `function` has the name and the type of a C function that `purify_math` replaces.
bool is_c_math(const llvm::Function& function);

void purify_math(llvm::Module& module);

/// What the host's C library calls the math function of this C name.
std::string c_library_name(llvm::StringRef name, const llvm::Triple& host);

/// Sets what floating-point instructions may do, from a kernel's `KernelOption`s. Unless math is fast, it
/// guarantees that `llvm.fmuladd` is all that may fuse, so that an expression has one value in every kernel.
void apply_math_mode(llvm::Function& kernel, std::uint32_t options);

}  // namespace kiln::compiler
