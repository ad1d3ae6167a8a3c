// An element of a view is at the sum of each index times its stride. If the indices along some axes are the
// iteration's own, the same in all accesses, then the other indices do not matter.
#include "compiler/derivative/owners.hpp"

#include "compiler/derivative/polynomial.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {
namespace {

using namespace llvm;

struct Ownership {
  /// The terms along the axes that the iteration's indices choose.
  Polynomial own;
  std::uint32_t strides = 0;
};

/// The number of the one factor that may be a stride of the view at `slot`, counted in words from there.
std::optional<unsigned> stride_among(const Factors& factors, std::uint32_t slot) {
  std::optional<unsigned> found;
  for (const std::uint32_t word : factors.words) {
    const std::uint32_t past = word / 2 - slot;
    if (word % 2 != 0 || past % sizeof(Index) != 0 || past / sizeof(Index) >= 2 + 2 * max_rank) continue;
    // A view's extents come before its strides, and other views after them.
    if (!found) found = past / sizeof(Index);
  }
  return found;
}

std::optional<Ownership> ownership_of(const Polynomial& bytes, std::uint32_t slot, unsigned rank) {
  Ownership ownership;
  std::uint32_t chosen = 0;
  for (unsigned axis = 0; axis < rank; ++axis) {
    const Polynomial step = bytes.part(static_cast<int>(axis));
    if (step.terms.size() != 1) return std::nullopt;
    const Factors& factors = step.terms.begin()->first;
    const std::optional<unsigned> stride = stride_among(factors, slot);
    if (!stride || factors.words.size() != 1 || !factors.unknowns.empty() || (chosen >> *stride & 1) != 0)
      return std::nullopt;
    chosen |= 1U << *stride;
  }
  for (const auto& [factors, coefficient] : bytes.terms) {
    // A constant chooses a member of the element.
    if (factors == Factors{}) continue;
    const std::optional<unsigned> stride = stride_among(factors, slot);
    if (!stride) return std::nullopt;
    ownership.strides |= 1U << *stride;
    const auto is_chosen = [&](std::uint32_t word) {
      const std::optional<unsigned> each = stride_among({.words = {word}, .unknowns = {}}, slot);
      return each && (chosen >> *each & 1) != 0;
    };
    if (any_of(factors.words, is_chosen)) ownership.own.terms[factors] = coefficient;
  }
  return ownership.own.is_known() ? std::optional(ownership) : std::nullopt;
}

}  // namespace

void find_owners(Function& iteration, unsigned rank, MutableArrayRef<detail::OperandFacts> operands) {
  Memory memory(iteration, operands);
  std::vector<std::optional<Ownership>> found(operands.size());
  std::vector<bool> is_shared(operands.size());
  for (LoadInst* load : instructions_of<LoadInst>(iteration)) {
    if (!is_real(load->getType())) continue;
    Evaluator evaluator;
    const std::optional<Address> address = evaluator.address_of(load->getPointerOperand(), memory);
    for (const Region* region : memory.regions_of(load->getPointerOperand())) {
      if (region->kind != Region::Kind::operand) continue;
      std::optional<Ownership>& all = found[region->number];
      std::optional<Ownership> one;
      if (address && !evaluator.has_tight_range)
        one = ownership_of(address->bytes, operands[region->number].offset, rank);
      // A larger constant is a step from the element to another.
      if (one && (address->bytes.coefficient({}) < 0 ||
                  address->bytes.coefficient({}) >= std::abs(address->bytes.part(0).terms.begin()->second)))
        one.reset();
      if (!one || (all && all->own != one->own)) is_shared[region->number] = true;
      if (one && all) one->strides |= all->strides;
      if (one) all = one;
    }
  }
  for (const auto [number, operand] : enumerate(operands))
    operand.owning_strides = found[number] && !is_shared[number] ? found[number]->strides : 0;
}

}  // namespace kiln::compiler::derivative
