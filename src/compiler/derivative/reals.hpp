// Makes floating-point numbers travel as what they are. Copies of structs, calling conventions and shuffles
// move them as bytes and integers, through which no derivative could follow them.
#pragma once

#include <llvm/IR/Instructions.h>

namespace kiln::compiler::derivative {

/// Splits copies, and accesses to integers, by the types that their addresses were computed with. Requires
/// code that has not been simplified, since that drops those types. `wanted` chooses among the instructions.
void type_accesses(llvm::Function& function, llvm::function_ref<bool(const llvm::Instruction&)> wanted = {});

/// Whether `type_accesses` has found that the access is to integers, in memory that may hold other things
/// too.
bool is_to_integers(const llvm::Instruction& access);

/// Follows each number that is made from bits back to where those came from, and takes it from there.
/// The old ways remain as dead code.
void trace_reals(llvm::Function& function);

}  // namespace kiln::compiler::derivative
