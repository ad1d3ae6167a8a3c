// Requires a validated kernel. Guarantees that each failure is plain code that fills in the queue's
// `detail::Failure` and calls `kiln_stop`, and that strings are replaced by their text ids.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// Whether `value` is a string literal, or a choice among some.
bool is_literal(const llvm::Value& value);

/// `kiln_check_index` becomes a test if `bounds_checks` is set, and nothing otherwise.
void expand_failures(llvm::Function& kernel, bool bounds_checks, Texts& texts);

/// For `check` instead: each failure and index check is a call to the runtime with its text id.
void name_failures(llvm::Function& kernel, Texts& texts);

}  // namespace kiln::compiler
