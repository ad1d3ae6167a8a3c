// Splits integers of 65 to 128 bits into two words. The unused top bits of the high word are kept zero.
#include <llvm/ADT/PostOrderIterator.h>

#include "compiler/legalize/passes.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

struct Words {
  Value* low = nullptr;
  Value* high = nullptr;
};

bool is_wide(const Value* value) {
  const Type* type = value->getType();
  return type->isIntegerTy() && type->getIntegerBitWidth() > 64 && type->getIntegerBitWidth() <= 128;
}

class Splitter {
 public:
  explicit Splitter(Function& function)
      : builder_(function.getContext()), word_(builder_.getInt64Ty()), zero_(builder_.getInt64(0)) {}

  // The wide instructions stay, unused, unless one that cannot be split needs them.
  void split(Instruction& instruction) {
    builder_.SetInsertPoint(&instruction);
    if (auto* phi = dyn_cast<PHINode>(&instruction); phi != nullptr && is_wide(phi)) {
      words_[phi] = {builder_.CreatePHI(word_, 2), builder_.CreatePHI(word_, 2)};
      phis_.push_back(phi);
    } else if (is_wide(&instruction)) {
      const Words result = compute(instruction);
      if (result.low == nullptr) return;
      words_[&instruction] = {result.low, builder_.CreateAnd(result.high, ~0ULL >> spare_bits(&instruction))};
    } else if (isa<TruncInst>(instruction) && is_wide(instruction.getOperand(0))) {
      replace(instruction, builder_.CreateTrunc(words(instruction.getOperand(0)).low, instruction.getType()));
    } else if (isa<ICmpInst>(instruction) && is_wide(instruction.getOperand(0))) {
      replace(instruction, compare(cast<ICmpInst>(instruction)));
    }
  }

  void connect_phis() {
    for (PHINode* phi : phis_) {
      const Words parts = words(phi);
      for (const auto& [value, from] : zip(phi->incoming_values(), phi->blocks())) {
        builder_.SetInsertPoint(from->getTerminator());
        const Words incoming = words(value);
        cast<PHINode>(parts.low)->addIncoming(incoming.low, from);
        cast<PHINode>(parts.high)->addIncoming(incoming.high, from);
      }
    }
  }

 private:
  static unsigned spare_bits(const Value* wide) { return 128 - wide->getType()->getIntegerBitWidth(); }

  Words words(Value* wide) {
    if (const auto found = words_.find(wide); found != words_.end()) return found->second;
    if (isa<UndefValue>(wide)) return {zero_, zero_};
    return {builder_.CreateTrunc(wide, word_), builder_.CreateTrunc(builder_.CreateLShr(wide, 64), word_)};
  }

  Words signed_words(Value* wide) {
    const Words parts = words(wide);
    return {parts.low,
            builder_.CreateAShr(builder_.CreateShl(parts.high, spare_bits(wide)), spare_bits(wide))};
  }

  Words select(Value* condition, Words a, Words b) {
    return {builder_.CreateSelect(condition, a.low, b.low), builder_.CreateSelect(condition, a.high, b.high)};
  }

  Words compute(Instruction& instruction) {
    if (auto* binary = dyn_cast<BinaryOperator>(&instruction)) return arithmetic(*binary);
    Value* first = instruction.getOperand(0);
    switch (instruction.getOpcode()) {
      case Instruction::Select:
        return select(first, words(instruction.getOperand(1)), words(instruction.getOperand(2)));
      case Instruction::Trunc:
      case Instruction::Freeze:
        return words(first);
      case Instruction::ZExt:
        return is_wide(first) ? words(first) : Words{builder_.CreateZExt(first, word_), zero_};
      case Instruction::SExt: {
        if (is_wide(first)) return signed_words(first);
        Value* low = builder_.CreateSExt(first, word_);
        return {low, builder_.CreateAShr(low, 63)};
      }
      default:
        return {};
    }
  }

  Words arithmetic(BinaryOperator& operation) {
    const Instruction::BinaryOps opcode = operation.getOpcode();
    Value* first = operation.getOperand(0);
    const Words a = opcode == Instruction::AShr ? signed_words(first) : words(first);
    const Words b = words(operation.getOperand(1));
    if (operation.isShift()) return shift(opcode, a, b.low);
    if (operation.isIntDivRem()) return {};
    Value* low = builder_.CreateBinOp(opcode, a.low, b.low);
    if (opcode == Instruction::Mul) {
      Value* cross = builder_.CreateAdd(builder_.CreateMul(a.low, b.high), builder_.CreateMul(a.high, b.low));
      return {low,
              builder_.CreateAdd(call_library(builder_, "kiln_multiply_high", word_, {a.low, b.low}), cross)};
    }
    Value* high = builder_.CreateBinOp(opcode, a.high, b.high);
    if (operation.isBitwiseLogicOp()) return {low, high};
    Value* carry = opcode == Instruction::Add ? builder_.CreateICmpULT(low, a.low)
                                              : builder_.CreateICmpULT(a.low, b.low);
    return {low, builder_.CreateBinOp(opcode, high, builder_.CreateZExt(carry, word_))};
  }

  Words shift(Instruction::BinaryOps opcode, Words a, Value* amount) {
    Value* count = builder_.CreateAnd(amount, 63);
    // The bits that cross move in two steps, because a shift by 64 is undefined.
    Value* rest = builder_.CreateXor(count, 63);
    Value* is_short = builder_.CreateIsNull(builder_.CreateAnd(amount, 64));
    if (opcode == Instruction::Shl) {
      Value* low = builder_.CreateShl(a.low, count);
      Value* crossing = builder_.CreateLShr(builder_.CreateLShr(a.low, 1), rest);
      return select(is_short, {low, builder_.CreateOr(builder_.CreateShl(a.high, count), crossing)},
                    {zero_, low});
    }
    Value* high = builder_.CreateBinOp(opcode, a.high, count);
    Value* crossing = builder_.CreateShl(builder_.CreateShl(a.high, 1), rest);
    Value* fill = opcode == Instruction::AShr ? builder_.CreateAShr(a.high, 63) : zero_;
    return select(is_short, {builder_.CreateOr(builder_.CreateLShr(a.low, count), crossing), high},
                  {high, fill});
  }

  Value* compare(ICmpInst& test) {
    const Words a = test.isSigned() ? signed_words(test.getOperand(0)) : words(test.getOperand(0));
    const Words b = test.isSigned() ? signed_words(test.getOperand(1)) : words(test.getOperand(1));
    Value* by_low = builder_.CreateICmp(test.getUnsignedPredicate(), a.low, b.low);
    Value* by_high = builder_.CreateICmp(test.getPredicate(), a.high, b.high);
    return builder_.CreateSelect(builder_.CreateICmpEQ(a.high, b.high), by_low, by_high);
  }

  IRBuilder<> builder_;
  Type* word_;
  Value* zero_;
  DenseMap<Value*, Words> words_;
  SmallVector<PHINode*> phis_;
};

}  // namespace

void split_wide_integers(Function& function) {
  Splitter splitter(function);
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& instruction : make_early_inc_range(*block)) splitter.split(instruction);
  }
  splitter.connect_phis();
}

}  // namespace kiln::compiler
