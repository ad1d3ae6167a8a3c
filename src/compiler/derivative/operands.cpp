#include "compiler/derivative/operands.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/derivative/activity.hpp"
#include "compiler/derivative/reals.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler::derivative {

using namespace llvm;
using detail::OperandTrait;
using detail::SlotUse;

bool describe_operands(Function& subject, Derivatives& derivatives) {
  constexpr std::uint32_t mixed = ~0U;
  Memory memory(subject, derivatives.operands);
  const Activity activity(subject, memory);
  bool writes_any = false;
  // Whatever meets an obstacle must have a shadow and be kept, or the obstacle would never be reported.
  Sources flowing = activity.obstructed();
  const auto note_read = [&](Value* address) {
    for (const Region* region : memory.regions_of(address)) {
      if (region->kind == Region::Kind::indirect) derivatives.facts.reads_indirectly = 1;
      if (region->kind == Region::Kind::operand)
        derivatives.operands[region->number].traits |= bit(OperandTrait::reads);
    }
  };
  for (Instruction& each : instructions(subject)) {
    if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(each)) note_read(address_of(each));
    if (auto* copy = dyn_cast<MemTransferInst>(&each)) note_read(copy->getRawSource());
    if (!is_write(each)) continue;
    for (const Region* region : memory.regions_of(address_of(each))) {
      if (region->is_variable()) continue;
      const Sources sources = activity.stored_in(*region) | (each.isAtomic() ? region->bit : 0);
      writes_any = true;
      flowing |= sources;
      if (region->kind == Region::Kind::indirect) {
        derivatives.facts.writes_indirectly = 1;
        derivatives.facts.indirect_sources = sources;
        continue;
      }
      detail::OperandFacts& operand = derivatives.operands[region->number];
      operand.traits |= bit(OperandTrait::writes);
      operand.sources |= sources;
      if (const Value* value = written_by(each); value != nullptr && is_real(value->getType())) {
        const std::uint32_t bytes = subject.getDataLayout().getTypeStoreSize(value->getType());
        operand.real_bytes = operand.real_bytes == 0 || operand.real_bytes == bytes ? bytes : mixed;
      }
    }
  }
  for (const auto [number, operand] : enumerate(derivatives.operands)) {
    if (operand.real_bytes == mixed) operand.real_bytes = 0;
    if ((operand.traits & bit(OperandTrait::reads)) != 0 && (flowing & detail::source_bit(number)) != 0)
      operand.traits |= bit(OperandTrait::reads_reals);
  }
  return writes_any;
}

// The launch of the kernel itself has checked its pointers. Some of them may be rubbish on paths that are
// never taken, so none is listed as certain here.
void list_pointers(DerivedKernel& derived, const Subject& subject, const Derivatives& derivatives,
                   Sources rewritten) {
  using detail::Feature;
  const std::uint32_t reads = bit(SlotUse::may_read);
  const std::uint32_t writes = reads | bit(SlotUse::may_write) | bit(SlotUse::writes);
  std::vector<detail::PointerSlot>& slots = derived.compiled.pointer_slots;
  if (derived.which == detail::Derived::tangent) {
    slots = subject.compiled.pointer_slots;
    for (detail::PointerSlot& slot : slots) slot.uses &= ~bit(SlotUse::pointer);
    derived.compiled.features |= subject.compiled.features;
  } else {
    for (const auto [number, operand] : enumerate(derivatives.operands)) {
      const bool is_needed =
          operand.needed_for != 0 || (derived.which == detail::Derived::aliased_adjoint &&
                                      (operand.traits & bit(OperandTrait::needed_if_aliased)) != 0);
      const bool is_written =
          (rewritten & detail::source_bit(number)) != 0 && derived.which < detail::Derived::gather;
      if (is_needed) slots.push_back({operand.offset, is_written ? reads | bit(SlotUse::may_write) : reads});
    }
  }
  for (const detail::OperandFacts& operand : derivatives.operands)
    slots.push_back({subject.layout.mirror + operand.offset, writes});
  slots.push_back(
      {static_cast<std::uint32_t>(subject.layout.state + offsetof(detail::DerivativeState, ranges)), reads});
  if (derivatives.facts.reads_indirectly != 0 || derivatives.facts.writes_indirectly != 0)
    derived.compiled.features |= bit(Feature::indirect_reads) | bit(Feature::indirect_writes);
}

}  // namespace kiln::compiler::derivative
