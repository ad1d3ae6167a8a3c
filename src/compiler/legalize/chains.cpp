// Keeps a driver's compiler from seeing through long chains of integer minima and maxima.
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/legalize/passes.hpp"

namespace kiln::compiler {

using namespace llvm;

void cut_chains(Function& function) {
  // The time that NVIDIA's OpenCL compiler takes grows so steeply that 12 links are too many.
  constexpr unsigned longest = 6;
  DenseMap<const Value*, unsigned> links;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& step : make_early_inc_range(*block)) {
      if (!step.getType()->isIntegerTy() || !isa<BinaryOperator, CastInst, MinMaxIntrinsic>(step)) continue;
      unsigned length = 0;
      for (const Value* operand : step.operand_values()) length = std::max(length, links.lookup(operand));
      if (isa<MinMaxIntrinsic>(step)) ++length;
      if (length < longest) {
        links[&step] = length;
        continue;
      }
      IRBuilder<> builder(step.getNextNode());
      Value* zero = call_library(builder, "kiln_hidden_zero", builder.getInt32Ty(), {});
      Value* same = builder.CreateXor(&step, builder.CreateZExtOrTrunc(zero, step.getType()));
      step.replaceUsesWithIf(same, [&](const Use& use) { return use.getUser() != same; });
    }
  }
}

}  // namespace kiln::compiler
