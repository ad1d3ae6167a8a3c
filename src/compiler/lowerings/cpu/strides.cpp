// Follows sums, constant factors, casts and counters back to the items' ids.
#include "compiler/lowerings/cpu/strides.hpp"

#include <bit>

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/primitives.hpp"
#include "kiln/detail/abi.hpp"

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

std::uint32_t guess_group_width(Function& function) {
  const Uniformity uniformity(function);
  Strides along_x(uniformity, 0);
  Strides along_y(uniformity, 1);
  // A row of the group has to fit in the array, and in a row of it where the y id picks the row.
  std::int64_t fits_array = 0;
  std::int64_t fits_row = 0;
  const auto tighten = [](std::int64_t& bound, std::int64_t to) {
    bound = bound == 0 ? to : std::min(bound, to);
  };
  for (Instruction& instruction : instructions(function)) {
    const auto* store = dyn_cast<StoreInst>(&instruction);
    if (store == nullptr) continue;
    const Value& address = *store->getPointerOperand();
    const auto* array = dyn_cast<GlobalVariable>(getUnderlyingObject(&address));
    const std::int64_t x = along_x.of(address).value_or(0);
    if (array == nullptr || !is_local_memory(*array) || x <= 0) continue;
    const std::int64_t bytes = function.getDataLayout().getTypeAllocSize(array->getValueType());
    if (const std::int64_t y = along_y.of(address).value_or(0); y > x) tighten(fits_row, y / x);
    if (bytes / x >= 8) tighten(fits_array, bytes / x);
  }
  // Rounding down drops padding and halos.
  const auto width = std::bit_floor(static_cast<std::uint64_t>(fits_row != 0 ? fits_row : fits_array));
  // An array that suits the largest group may be meant for any.
  return width >= 8 && width < detail::max_group_items ? width : 0;
}

}  // namespace kiln::compiler::cpu
