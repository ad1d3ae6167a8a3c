// An indirect call branches to all that it might reach, such as an override that only the host ever calls.
// What no device can run must not break the build there, so it fails only when an item gets to it.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace kiln::compiler {

/// These two enclose the call of `target`, and stay around its code when that is inlined.
llvm::Value* begin_optional_code(llvm::IRBuilder<>& builder, const llvm::Function& target);
void end_optional_code(llvm::IRBuilder<>& builder, llvm::Value& beginning);

/// Replaces each problem of validate.hpp that lies in optional code with a
/// failure, and removes the enclosures. Unless the kernel `is_linked`, problems that linking may mend stay.
/// Returns whether there were any.
bool excuse_optional_code(llvm::Function& kernel, bool is_linked, bool may_simplify = true);

/// Only removes the enclosures.
void unmark_optional_code(llvm::Module& module);

}  // namespace kiln::compiler
