// Reverse mode: a kernel becomes its adjoint.
//
// The adjoint first runs what it needs of the kernel, and then goes through the same blocks backward. It
// keeps no values of a loop: before it reverses an iteration, it runs that iteration again, from the counter
// alone where it can, and else from checkpoints. Barriers are mirrored.
#pragma once

#include "compiler/derivative/needs.hpp"
#include "compiler/lowering.hpp"

namespace kiln::compiler::derivative {

/// The usual size of the undo log, where a thread has one item at a time, and elsewhere.
inline constexpr std::uint64_t roomy_stack_bytes = 1 << 20, tight_stack_bytes = 16 << 10;

struct AdjointFacts {
  /// Why there is no adjoint. Then the kernel is of no more use.
  std::string refusal;
  /// For each operand, the operands whose adjoints need its values.
  std::vector<Sources> needed_for;
  /// The operands that it writes to, and restores.
  Sources rewritten = 0;
  /// Those of `Activity::obstructed`.
  Sources obstructed = 0;
  /// Whether the size of the undo log matters.
  bool can_overflow = false;
};

/// Drops the ways to a failure, which the kernel cannot have taken, and gives loops their canonical form.
void prepare_to_reverse(llvm::Function& kernel);

/// Requires `prepare_to_reverse`. Shadows are left as marks, and variables as allocas.
AdjointFacts reverse_kernel(llvm::Function& kernel, llvm::ArrayRef<detail::OperandFacts> operands,
                            const detail::DerivativeLayout& layout, Aliasing aliasing,
                            std::uint64_t stack_bytes);

/// Turns the variables of an adjoint into values, and removes what it does not use.
void tidy_adjoint(Kernel& kernel);

}  // namespace kiln::compiler::derivative
