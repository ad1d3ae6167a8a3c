#include "compiler/targets/check/divisions.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/exceptions.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral guarded_mark = "kiln.guarded";

/// `condition` may be a vector, of which any lane counts.
void fail_if(Value* condition, Instruction& division, const Twine& cause) {
  if (const auto* constant = dyn_cast<Constant>(condition); constant && constant->isNullValue()) return;
  IRBuilder<> builder(&division);
  if (const auto* lanes = dyn_cast<FixedVectorType>(condition->getType())) {
    condition =
        builder.CreateIsNotNull(builder.CreateBitCast(condition, builder.getIntNTy(lanes->getNumElements())));
  }
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(condition, &division, /*Unreachable=*/true));
  builder.SetCurrentDebugLocation(division.getDebugLoc());
  create_failure(builder, cause.str());
}

void guard(BinaryOperator& division) {
  const Instruction::BinaryOps opcode = division.getOpcode();
  const char* name = opcode == Instruction::SDiv || opcode == Instruction::UDiv ? "division" : "remainder";
  Value* divisor = division.getOperand(1);
  Type* type = division.getType();
  fail_if(IRBuilder<>(&division).CreateIsNull(divisor), division, Twine("integer ") + name + " by zero");
  if (opcode == Instruction::UDiv || opcode == Instruction::URem) return;

  IRBuilder<> builder(&division);
  Value* overflows = builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type));
  if (const auto* constant = dyn_cast<Constant>(overflows); constant && constant->isNullValue()) return;
  Constant* lowest = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
  overflows = builder.CreateAnd(overflows, builder.CreateICmpEQ(division.getOperand(0), lowest));
  fail_if(overflows, division, Twine("integer overflow: ") + name + " of the most negative number by -1");
}

}  // namespace

void guard_divisions(Function& function) {
  for (BinaryOperator* operation : instructions_of<BinaryOperator>(function)) {
    if (!operation->isIntDivRem() || operation->hasMetadata(guarded_mark)) continue;
    guard(*operation);
    operation->setMetadata(guarded_mark, MDNode::get(function.getContext(), {}));
  }
}

}  // namespace kiln::compiler
