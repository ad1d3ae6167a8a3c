// The derivative of each operation on floating-point numbers. Both modes take theirs from here.
#pragma once

#include "compiler/derivative/emitter.hpp"

namespace kiln::compiler::derivative {

/// What one operand adds to the derivative of an operation: its own, times `slope`, where `condition` holds.
struct Term {
  llvm::Value* operand;
  /// Null stands for 1, and for true.
  llvm::Value* slope = nullptr;
  llvm::Value* condition = nullptr;
};

using Terms = llvm::SmallVector<Term, 2>;

/// Whether the operation, whose result is real, has slopes. Loads, phis and shuffles are not operations.
bool has_slopes(const llvm::Instruction& operation);

/// False if the result is flat in that operand, as `floor` and comparisons are in theirs.
bool depends_on(const llvm::Use& operand);

/// Computes the slopes of the operands that are `wanted`, just after the operation.
Terms make_terms(llvm::Instruction& operation, llvm::function_ref<bool(const llvm::Value&)> wanted);

/// `derivative` times a slope where a condition holds, as a `type`. Null stands for zero, in the result too.
llvm::Value* scaled(Emitter& emit, llvm::Value* derivative, llvm::Value* slope, llvm::Value* condition,
                    llvm::Type* type);

}  // namespace kiln::compiler::derivative
