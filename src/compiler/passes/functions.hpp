// Decides which functions stay functions: those marked `noinline`, and those that inlining would copy so
// often that compiling takes long and the code outgrows the instruction cache. All others are inlined.
//
// Later passes study the kernel alone, so a function stays only if its calls show all that it does. It has no
// barrier, atomic or global, and loads and stores no pointer. It may read and write numbers through its
// pointer parameters, as their attributes say, and it may fail.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// Before flattening: adds the functions that `entry` reaches and that may be worth keeping.
void find_candidates(llvm::Function& entry, llvm::SmallPtrSetImpl<llvm::Function*>& candidates);

/// Marks a flattened candidate if it may stay. Flattening then leaves its calls for `settle_calls`.
void mark_if_it_may_stay(llvm::Function& function);
bool may_stay(const llvm::Function& function);
bool calls_what_may_stay(const llvm::Function& function);

/// Requires a flattened kernel in a module of its own. Inlines the marked functions that are not to stay.
void settle_calls(llvm::Function& kernel);

/// The function that `instruction` calls, if that has stayed a function.
llvm::Function* kept_callee(const llvm::Instruction& instruction);

/// The kernel and the functions that have stayed, each after all that it calls.
llvm::SmallVector<llvm::Function*> callees_first(llvm::Function& kernel);

/// For a target whose pointers need an address space: inlines each function that is not from numbers to a
/// number.
void inline_all_but_numeric(llvm::Function& kernel);

}  // namespace kiln::compiler
