// Guarantees that <cmath> is pure, whatever the host's flags. Exactly rounded operations become LLVM
// intrinsics: sqrt, fabs, floor, ceil, trunc, rint, round, roundeven, copysign, fma, minnum and maxnum.
// These become calls to `kiln_math_NAME` for double and `kiln_math_NAMEf` for float:
//   T(T)       acos acosh asin asinh atan atanh cbrt cos cosh cospi erf erfc exp exp2 exp10 expm1 j0 j1
//   lgamma
//              log log10 log1p log2 logb rsqrt sin sinh sinpi tan tanh tgamma y0 y1
//   T(T, T)    atan2 fmod hypot nextafter pow remainder
//   T(T, int)  ldexp
//   T(int, T)  jn yn
//   int(T)     ilogb
// The library in src/math has those and a few more, which kiln/kernel/math.hpp calls by such names.
// compiler/math builds the rest of <cmath> and <complex> from those.
#pragma once

#include <cstdint>

#include <llvm/IR/Module.h>

namespace kiln::compiler {

inline constexpr llvm::StringLiteral math_prefix = "kiln_math_";

/// Whether `function` has the name and the type of a C function that `purify_math` replaces.
bool is_c_math(const llvm::Function& function);

/// Says that a function only computes its result, wherever it is called.
void mark_pure(llvm::Function& function);

void purify_math(llvm::Module& module);

/// The pure function for one of the names above, on `float` or `double`.
llvm::Function& declare_math(llvm::Module& module, llvm::StringRef name, llvm::Type* real);

/// The calls of a function, in a list that stays valid while they change.
llvm::SmallVector<llvm::CallInst*> calls_of(llvm::Function& function);

/// Sets what floating-point instructions may do, from a kernel's `KernelOption`s. Unless math is fast, it
/// guarantees that `llvm.fmuladd` is all that may fuse, so that an expression has one value in every kernel.
void apply_math_mode(llvm::Function& kernel, std::uint32_t options);

}  // namespace kiln::compiler
