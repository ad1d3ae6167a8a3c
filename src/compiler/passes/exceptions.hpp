// Requires functions without landing pads, not yet inlined. Guarantees that `throw`, `assert`, `abort`, traps
// and every other way to leave the program are calls to the failure primitives, and that the code which built
// the exception is gone.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// The call attribute that holds a failure's cause, where the primitive has no parameter for it.
inline constexpr llvm::StringLiteral cause_attribute = "kiln-cause";

/// A call that fails with this cause.
llvm::CallInst* create_failure(llvm::IRBuilderBase& builder, llvm::StringRef cause);

void exceptions_to_failures(llvm::Module& module);

}  // namespace kiln::compiler
