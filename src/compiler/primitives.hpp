// The kernel primitives, as the compiler sees them. kiln/detail/abi/primitives.hpp says what each one means.
#pragma once

#include <cstdint>
#include <optional>

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler {

enum class Primitive : std::uint8_t {
  // A lowering implements these.
  local_id,
  local_size,
  group_id,
  exact_groups,
  barrier,
  subgroup_width,
  subgroup_barrier,
  subgroup_shuffle,
  subgroup_ballot,
  dynamic_local,
  status,
  label,
  stop,
  independent_iterations,
  // These are gone before a lowering sees the kernel.
  own_copy,
  together,
  stack_bytes,  // of the stack that it is given; only passes/recursion.hpp calls it
  local_acquire,
  local_release,
  text,
  set_position,
  fail,
  fail_index,
  check_index,
  may_fail,
  long_body,
  flag_failure,
  last_stride,
  read_only,
  no_alias,
  request,
  scoped,
  fence,
  // Only the CPU's lowering sees these.
  has_folds,
  group_fold,
  subgroup_fold,
  // See matrix_unit.hpp.
  matrix_unit,
  matrix_step,
  matrix_load,
  matrix_start,
  matrix_wait,
  matrix_routine,
  copy_start,
  copy_commit,
  copy_wait,
  unroll,
};

std::optional<Primitive> primitive_of(const llvm::Function& function);
/// The primitive that `value` is a call to, if any.
std::optional<Primitive> primitive_called(const llvm::Value& value);

/// The primitive's declaration in `module`, with the attributes that keep optimizations from breaking it.
llvm::Function& declare(llvm::Module& module, Primitive primitive);

llvm::SmallVector<llvm::CallInst*> calls_to(llvm::Module& module, Primitive primitive);

/// Replaces each call with what `build` emits in front of it. `build` returns null for a void primitive.
void replace_calls(llvm::Module& module, Primitive primitive,
                   llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&, llvm::CallInst&)> build);

/// Replaces each call with a constant.
void fold_calls(llvm::Module& module, Primitive primitive, std::uint64_t value);

/// Removes each call. One that wraps a value leaves that value behind.
void erase_calls(llvm::Module& module, Primitive primitive);

/// Calls a function of the runtime, as only a `check` image can.
llvm::CallInst* call_runtime(llvm::IRBuilder<>& builder, llvm::StringRef name, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments);

/// The dimension, 0 to 2, of a call to `local_id`, `local_size` or `group_id`.
unsigned dimension_of(const llvm::CallInst& call);

/// Marks a kernel whose items all pass the same barriers, whichever branches they take.
inline constexpr llvm::StringLiteral common_barriers_attribute = "kiln-common-barriers";

inline constexpr llvm::StringLiteral local_memory_name = "kiln.local";

/// Whether `global` stands for the storage of a `Local`.
bool is_local_memory(const llvm::GlobalVariable& global);

}  // namespace kiln::compiler
