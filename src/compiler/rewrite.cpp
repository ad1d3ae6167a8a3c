#include "compiler/rewrite.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

namespace kiln::compiler {

using namespace llvm;

Instruction* insertion_point(Use& use) {
  auto* phi = dyn_cast<PHINode>(use.getUser());
  return phi != nullptr ? phi->getIncomingBlock(use)->getTerminator() : cast<Instruction>(use.getUser());
}

void expand_constant_expressions(Function& function) {
  SmallVector<Instruction*> work = instructions_of(function);
  while (!work.empty()) {
    for (Use& operand : work.pop_back_val()->operands()) {
      auto* constant = dyn_cast<ConstantExpr>(operand);
      if (constant == nullptr) continue;
      Instruction* expanded = constant->getAsInstruction();
      expanded->insertBefore(insertion_point(operand)->getIterator());
      operand.set(expanded);
      work.push_back(expanded);
    }
  }
}

void restore_dominance(Function& function) {
  const DominatorTree dominators(function);
  for (Instruction* definition : instructions_of(function)) {
    SmallVector<Use*> broken;
    for (Use& use : definition->uses()) {
      if (!dominators.dominates(definition, use)) broken.push_back(&use);
    }
    if (broken.empty()) continue;
    SSAUpdater updater;
    updater.Initialize(definition->getType(), "");
    updater.AddAvailableValue(definition->getParent(), definition);
    for (Use* use : broken) updater.RewriteUse(*use);
  }
}

}  // namespace kiln::compiler
