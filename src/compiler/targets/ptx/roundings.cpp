#include "compiler/targets/ptx/roundings.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr std::uint32_t upper_half = 0xffff'0000;

// Each leaves the rounded `wide` in the upper half of `rounded`, and zeros in the lower.
constexpr StringLiteral instruction = "cvt.rn.bf16x2.f32 rounded, wide, 0f00000000;";
constexpr StringLiteral sequence =
    ".reg .pred nan; bfe.u32 rounded, wide, 16, 1; add.s32 rounded, rounded, wide; "
    "add.s32 rounded, rounded, 32767; setp.nan.f32 nan, wide, wide; selp.b32 rounded, 2147483647, rounded, "
    "nan; "
    "and.b32 rounded, rounded, -65536;";

struct Choice {
  Value *condition = nullptr, *if_true = nullptr, *if_false = nullptr;
};

/// A `select`, or the `phi` after an `if` with an `else`.
Choice as_choice(Instruction& value) {
  if (auto* select = dyn_cast<SelectInst>(&value))
    return {select->getCondition(), select->getTrueValue(), select->getFalseValue()};
  auto* phi = dyn_cast<PHINode>(&value);
  if (phi == nullptr || phi->getNumIncomingValues() != 2) return {};
  BasicBlock* fork = phi->getIncomingBlock(0)->getSinglePredecessor();
  if (fork == nullptr || fork != phi->getIncomingBlock(1)->getSinglePredecessor()) return {};
  auto* branch = dyn_cast<BranchInst>(fork->getTerminator());
  if (branch == nullptr || branch->isUnconditional() || branch->getSuccessor(0) == branch->getSuccessor(1))
    return {};
  return {branch->getCondition(), phi->getIncomingValueForBlock(branch->getSuccessor(0)),
          phi->getIncomingValueForBlock(branch->getSuccessor(1))};
}

bool tests_for_nan(Value* condition, Value* bits) {
  Value* number = nullptr;
  match(bits, m_BitCast(m_Value(number)));
  const auto magnitude =
      m_CombineOr(m_And(m_Specific(bits), m_SpecificInt(0x7fff'ffff)), m_BitCast(m_FAbs(m_Specific(number))));
  return match(condition, m_SpecificICmp(CmpInst::ICMP_UGT, magnitude, m_SpecificInt(0x7f80'0000))) ||
         match(condition, m_SpecificFCmp(CmpInst::FCMP_UNO, m_Specific(number), m_AnyZeroFP()));
}

/// The bits of the float that `value` has rounded into its upper half, or null.
Value* rounded_by(Instruction& value) {
  const Choice choice = value.getType()->isIntegerTy(32) ? as_choice(value) : Choice{};
  Value* bits = nullptr;
  if (choice.condition == nullptr || !match(choice.if_true, m_Or(m_Value(bits), m_SpecificInt(0x40'0000))))
    return nullptr;
  const auto last_bit = m_And(m_LShr(m_Specific(bits), m_SpecificInt(16)), m_One());
  const bool rounds =
      match(choice.if_false, m_c_Add(m_Add(m_Specific(bits), m_SpecificInt(0x7fff)), last_bit));
  const auto drops_lower_half = [](User* user) {
    const APInt* mask = nullptr;
    return match(user, m_LShr(m_Value(), m_SpecificInt(16))) ||
           (match(user, m_And(m_Value(), m_APInt(mask))) && mask->countr_zero() >= 16);
  };
  return rounds && tests_for_nan(choice.condition, bits) && all_of(value.users(), drops_lower_half) ? bits
                                                                                                    : nullptr;
}

Value* emit_pure(IRBuilderBase& builder, const Twine& text, ArrayRef<Value*> words) {
  auto* type =
      FunctionType::get(builder.getInt32Ty(), SmallVector<Type*>(words.size(), builder.getInt32Ty()), false);
  CallInst* call = builder.CreateCall(
      InlineAsm::get(type, text.str(), words.size() == 1 ? "=r,r" : "=r,r,r", /*hasSideEffects=*/false),
      words);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

/// The bits that `instruction` has made `value` from, or null.
Value* source_of_bfloat16(Value* value) {
  auto* call = dyn_cast<CallInst>(value);
  const auto* assembly = call != nullptr ? dyn_cast<InlineAsm>(call->getCalledOperand()) : nullptr;
  return assembly != nullptr && assembly->getAsmString().contains(instruction) ? call->getArgOperand(0)
                                                                               : nullptr;
}

}  // namespace

void pair_roundings(Function& function) {
  for (BinaryOperator* word : instructions_of<BinaryOperator>(function)) {
    if (!word->getType()->isIntegerTy(32)) continue;
    IRBuilder<> builder(word);
    Value *low = nullptr, *high = nullptr;
    const auto half_of = [](Value*& wide) { return m_ZExt(m_BitCast(m_FPTrunc(m_Value(wide)))); };
    if (match(word, m_c_Or(half_of(low), m_Shl(half_of(high), m_SpecificInt(16))))) {
      if (!low->getType()->isFloatTy() || !high->getType()->isFloatTy()) continue;
      replace(*word, emit_pure(builder, "cvt.rn.f16x2.f32 $0, $1, $2;",
                               {builder.CreateBitCast(high, word->getType()),
                                builder.CreateBitCast(low, word->getType())}));
    } else if (match(word, m_c_Or(m_LShr(m_Value(low), m_SpecificInt(16)),
                                  m_And(m_Value(high), m_SpecificInt(upper_half))))) {
      low = source_of_bfloat16(low);
      high = source_of_bfloat16(high);
      if (low != nullptr && high != nullptr)
        replace(*word, emit_pure(builder, "cvt.rn.bf16x2.f32 $0, $1, $2;", {high, low}));
    }
  }
}

void select_bfloat16_rounding(Function& function, bool has_instruction) {
  const StringRef steps = has_instruction ? instruction : sequence;
  for (Instruction* value : instructions_of(function)) {
    Value* bits = rounded_by(*value);
    if (bits == nullptr) continue;
    IRBuilder<> builder(isa<PHINode>(value) ? &*value->getParent()->getFirstInsertionPt() : value);
    Value* rounded = emit_pure(
        builder, "{ .reg .b32 wide, rounded; mov.b32 wide, $1; " + steps + " mov.b32 $0, rounded; }", bits);
    for (User* user : value->users()) {
      if (match(user, m_And(m_Value(), m_SpecificInt(upper_half)))) user->replaceAllUsesWith(rounded);
    }
    replace(*value, rounded);
  }
}

std::optional<LoweredImage> with_bfloat16_instruction(const LoweredImage& ptx) {
  if (!StringRef(ptx.code).contains(sequence)) return std::nullopt;
  LoweredImage later;
  later.architecture = "sm_80";
  later.local_bytes = ptx.local_bytes;
  later.code = join(split(ptx.code, sequence), instruction);
  later.code = join(split(later.code, ".target " + ptx.architecture), ".target " + later.architecture);
  return later;
}

}  // namespace kiln::compiler
