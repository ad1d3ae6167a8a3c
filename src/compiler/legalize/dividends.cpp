// Apple's compiler takes a constant dividend through a `float`, in which the last 128 values below 2^32 round
// up and overflow: 4294967294u % 3 gives 4294967295 (HigherOrderCO/Bend issue 824). Such a dividend has the
// divisor taken off first, after which it is no constant.
#include "compiler/legalize/passes.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {

using namespace llvm;

namespace {

bool is_large_constant(const Value* value) {
  constexpr std::uint32_t first_to_round_up = 0xffff'ff80;
  const auto* constant = dyn_cast<ConstantInt>(value);
  return constant != nullptr && constant->getValue().uge(first_to_round_up);
}

bool may_be_large_constant(const Value* value) {
  return isa<SelectInst, PHINode>(value) ? any_of(cast<User>(value)->operand_values(), is_large_constant)
                                         : is_large_constant(value);
}

}  // namespace

void hide_large_dividends(Function& function) {
  for (BinaryOperator* division : instructions_of<BinaryOperator>(function)) {
    const bool gives_quotient = division->getOpcode() == Instruction::UDiv;
    if (!gives_quotient && division->getOpcode() != Instruction::URem) continue;
    Value* dividend = division->getOperand(0);
    Value* divisor = division->getOperand(1);
    if (!division->getType()->isIntegerTy(32) || !may_be_large_constant(dividend)) continue;
    IRBuilder<> builder(division);
    Value* result = builder.CreateBinOp(division->getOpcode(), builder.CreateSub(dividend, divisor), divisor);
    if (gives_quotient) result = builder.CreateAdd(result, builder.getInt32(1));
    replace(*division, builder.CreateSelect(builder.CreateICmpUGE(dividend, divisor), result,
                                            gives_quotient ? builder.getInt32(0) : dividend));
  }
}

}  // namespace kiln::compiler
