// Follows sums, constant factors, casts and counters back to the items' ids.
#include "compiler/targets/cpu/strides.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/primitives.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;
using namespace PatternMatch;
using Stride = std::optional<std::int64_t>;

/// `base + factor * term`.
Stride add_scaled(Stride base, Stride term, std::uint64_t factor) {
  if (!base || !term) return std::nullopt;
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(*base) +
                                   factor * static_cast<std::uint64_t>(*term));
}

}  // namespace

Stride Strides::of(const Value& value) {
  if (!uniformity_.varies(value)) return 0;
  if (const auto [found, is_new] = known_.try_emplace(&value); !is_new) return found->second;
  const Stride stride = compute(cast<Instruction>(value));
  return known_[&value] = stride;
}

Stride Strides::compute(const Instruction& instruction) {
  if (primitive_called(instruction) == Primitive::local_id) {
    return dimension_of(cast<CallInst>(instruction)) == dimension_ ? 1 : 0;
  }
  if (isa<AllocaInst>(instruction) || instruction.isAtomic()) return std::nullopt;
  if (isa<GetElementPtrInst>(instruction)) return of_address(instruction);
  if (isa<PHINode>(instruction)) return of_phi(instruction);
  if (all_of(instruction.operand_values(), [&](const Value* each) { return of(*each) == 0; })) return 0;

  const Stride left = of(*instruction.getOperand(0));
  if (isa<ZExtInst, SExtInst, TruncInst, FreezeInst>(instruction)) return left;
  if (!isa<BinaryOperator>(instruction)) return std::nullopt;
  const Value& right = *instruction.getOperand(1);
  const auto* constant = dyn_cast<ConstantInt>(&right);
  const Stride factor = constant != nullptr ? constant->getValue().trySExtValue() : std::nullopt;
  switch (instruction.getOpcode()) {
    case Instruction::Or:
      return cast<PossiblyDisjointInst>(instruction).isDisjoint() ? add_scaled(left, of(right), 1) : Stride{};
    case Instruction::Add:
      return add_scaled(left, of(right), 1);
    case Instruction::Sub:
      return add_scaled(left, of(right), -1);
    case Instruction::Mul:
      return factor ? add_scaled(0, left, *factor) : Stride{};
    case Instruction::Shl:
      return factor ? add_scaled(0, left, std::uint64_t{1} << (*factor & 63)) : Stride{};
    default:
      return std::nullopt;
  }
}

Stride Strides::of_address(const Instruction& address) {
  const unsigned bits = address.getDataLayout().getIndexTypeSizeInBits(address.getType());
  SmallMapVector<Value*, APInt, 4> terms;
  APInt offset(bits, 0);
  if (!cast<GetElementPtrInst>(address).collectOffset(address.getDataLayout(), bits, terms, offset))
    return {};
  Stride stride = of(*address.getOperand(0));
  for (const auto& [index, scale] : terms) stride = add_scaled(stride, of(*index), scale.getSExtValue());
  return stride;
}

/// A counter keeps the stride that it starts with if its step is the same for all items.
Stride Strides::of_phi(const Instruction& phi) {
  if (phi.getNumOperands() != 2) return std::nullopt;
  for (const unsigned side : {0, 1}) {
    const auto* next = dyn_cast<Instruction>(phi.getOperand(side));
    if (next == nullptr || (!isa<GetElementPtrInst>(next) && next->getOpcode() != Instruction::Add)) continue;
    const auto is_fixed = [&](const Value* each) { return each == &phi || of(*each) == 0; };
    if (is_contained(next->operand_values(), &phi) && all_of(next->operand_values(), is_fixed)) {
      return of(*phi.getOperand(1 - side));
    }
  }
  return std::nullopt;
}

bool Strides::is_range_test(Value& condition) {
  Value* left = nullptr;
  Value* right = nullptr;
  if (match(&condition, m_LogicalOp(m_Value(left), m_Value(right)))) {
    return is_range_test(*left) || is_range_test(*right);
  }
  if (!match(&condition, m_ICmp(m_Value(left), m_Value(right)))) return false;
  // `x == 0 && y == 0` arrives as `(x | y) == 0`.
  if (match(right, m_Zero())) match(left, m_Or(m_Value(left), m_Value(right)));
  return (of(*left) == 1 && of(*right) == 0) || (of(*left) == 0 && of(*right) == 1);
}

bool Strides::is_monotonic_test(Value& condition) {
  if (of(condition) == 0) return true;
  Value* left = nullptr;
  Value* right = nullptr;
  if (match(&condition, m_LogicalOp(m_Value(left), m_Value(right)))) {
    return is_monotonic_test(*left) && is_monotonic_test(*right);
  }
  const auto* comparison = dyn_cast<ICmpInst>(&condition);
  return comparison != nullptr && !comparison->isEquality() && of(*comparison->getOperand(0)) &&
         of(*comparison->getOperand(1));
}

bool Strides::favours_items(const Loop& loop) {
  if (!loop.isInnermost()) return false;
  int contiguous = 0;
  int scattered = 0;
  bool can_vectorize = true;
  bool varies = false;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      varies |= !instruction.getType()->isVoidTy() && of(instruction) != 0;
      can_vectorize &= !instruction.isAtomic();
      const Value* address = getLoadStorePointerOperand(&instruction);
      if (address == nullptr) continue;
      const Stride stride = of(*address);
      // The fields of a small struct are near enough.
      const std::int64_t reach =
          4 * instruction.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction));
      if (stride != 0) ++(stride && *stride >= -reach && *stride <= reach ? contiguous : scattered);
    }
  }
  return varies && contiguous >= scattered && (can_vectorize || contiguous > 0);
}

}  // namespace kiln::compiler::cpu
