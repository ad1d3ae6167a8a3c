// Small tools for passes that replace instructions.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace kiln::compiler {

/// The instructions of one kind, in a list that stays valid while the function changes.
template <class Kind = llvm::Instruction>
llvm::SmallVector<Kind*> instructions_of(llvm::Function& function) {
  llvm::SmallVector<Kind*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<Kind>(&instruction)) found.push_back(match);
  }
  return found;
}

/// Erases `instruction`. Its users get `replacement`, which may be null if it has none.
inline void replace(llvm::Instruction& instruction, llvm::Value* replacement) {
  if (!instruction.use_empty()) instruction.replaceAllUsesWith(replacement);
  instruction.eraseFromParent();
}

/// Where an instruction that feeds `use` can go.
llvm::Instruction* insertion_point(llvm::Use& use);

/// Makes an instruction of each constant expression that is an operand.
void expand_constant_expressions(llvm::Function& function);

/// Carries each value to its uses after edges have been added. It is poison on the paths that skip its
/// definition.
void restore_dominance(llvm::Function& function);

}  // namespace kiln::compiler
