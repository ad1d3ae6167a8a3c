// The passes of the legalizer, in the order in which they run.
// What a pass cannot handle it leaves alone, and the target then refuses it.
#pragma once

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/Twine.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "compiler/legalize/address_spaces.hpp"
#include "compiler/legalize/profile.hpp"

namespace kiln::compiler {

/// Turns `kiln_stop` into a return. Where that would leave others waiting at a barrier, the item skips ahead
/// to a point that the whole group passes, and all return from there. Requires simplified loops and no
/// switch.
void lower_stops(llvm::Function& function);

/// Gives each item its own copy of the constants that hold pointers, which have no value until it runs.
void copy_pointer_tables(llvm::Function& kernel);
/// Makes loads and stores of memcpy, memmove and memset.
void expand_memory_intrinsics(llvm::Function& function);
/// Leaves no vector but in instructions that `scalarizer` takes apart.
void expand_vector_operations(llvm::Function& function);
/// Hides a value now and then in chains like `x = min(x + step, limit)`.
void cut_chains(llvm::Function& function);
/// Leaves no unsigned 32-bit division whose dividend may be a constant near 2^32.
void hide_large_dividends(llvm::Function& function);
/// Leaves no intrinsic. Those on floats become math calls.
void expand_intrinsics(llvm::Function& function);
/// Leaves only calls to the library and to functions that take and give scalars. Math that the target lacks
/// gets bodies, which need the passes above in their turn.
void resolve_math(llvm::Module& module, const Profile& profile);
/// Leaves no aggregate but the result of a `cmpxchg`.
void split_aggregates(llvm::Function& function);

// The rest require address spaces.

/// Leaves only calls to relaxed atomics on whole words, and to fences.
llvm::Error lower_atomics(llvm::Function& function, const Profile& profile);
/// Leaves only naturally aligned accesses of 1, 2, 4 or 8 bytes, and none of a pointer.
void split_accesses(llvm::Function& function);
/// Leaves no integer of more than 64 bits.
void split_wide_integers(llvm::Function& function);
/// Makes integer code of operations on 16-bit floats, and on `double` if asked. Such values are still moved
/// about, and printed as their bits; no pass that combines instructions may follow.
void soften_floats(llvm::Function& function, bool soft_double);
/// Regroups the vectors that `load-store-vectorizer` made so that they have 2 or 4 elements.
void limit_vector_accesses(llvm::Function& function);
/// Leaves only addresses that are a pointer plus a number of bytes.
void flatten_addresses(llvm::Function& function);

// Shared by the passes.

/// Whether it does more with a `double` than move it.
bool computes_with_double(const llvm::Function& function);

enum class Effects : bool { none, any };

/// Calls a function of the target's library. The declaration's name gains a dot and a suffix for the types.
llvm::CallInst* call_library(llvm::IRBuilderBase& builder, const llvm::Twine& name, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments, Effects effects = Effects::none);
/// The name of what `call` calls, without that suffix.
llvm::StringRef callee_name(const llvm::CallInst& call);

/// Calls a math function by the C name of its `double` form.
llvm::Value* call_math(llvm::IRBuilderBase& builder, llvm::StringRef name, llvm::Type* result,
                       llvm::ArrayRef<llvm::Value*> arguments);

/// The bits of a float as an integer; an integer stays as it is.
llvm::Value* bits_of(llvm::IRBuilderBase& builder, llvm::Value* value);

/// An error that says `why`, after the source line of `where` if that is known.
llvm::Error refusal(const llvm::Instruction& where, const llvm::Twine& why);

}  // namespace kiln::compiler
