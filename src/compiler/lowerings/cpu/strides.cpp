// Follows sums, constant factors, casts and counters back to the items' ids.
#include "compiler/lowerings/cpu/strides.hpp"

#include <bit>

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/primitives.hpp"
#include "kiln/detail/abi.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;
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
  return width >= 8 && width <= detail::max_group_items ? width : 0;
}

}  // namespace kiln::compiler::cpu
