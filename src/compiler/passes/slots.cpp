#include "compiler/passes/slots.hpp"

#include <set>

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

using Values = SetVector<const Value*>;

/// Adds every value that can flow unchanged into one of `values`.
void trace_back(Values& values) {
  for (std::size_t next = 0; next < values.size(); ++next) {
    if (const auto* choice = dyn_cast<Instruction>(values[next]);
        isa_and_present<PHINode, FreezeInst, SelectInst>(choice)) {
      values.insert_range(drop_begin(choice->operand_values(), isa<SelectInst>(choice) ? 1 : 0));
    }
  }
}

}  // namespace

std::optional<std::uint32_t> slot_of(const Value& value) {
  const auto* load = dyn_cast<LoadInst>(&value);
  if (load == nullptr) {
    return std::nullopt;
  }
  std::int64_t offset = 0;
  const Value* base =
      GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, load->getDataLayout());
  return base == load->getFunction()->getArg(0) ? std::optional<std::uint32_t>(offset) : std::nullopt;
}

std::vector<std::uint32_t> take_stride_slots(Function& kernel) {
  Values strides;
  for (const CallInst* call : calls_to(*kernel.getParent(), Primitive::last_stride)) {
    strides.insert(call->getArgOperand(0));
  }
  trace_back(strides);
  std::set<std::uint32_t> slots;
  for (const Value* stride : strides) {
    if (const std::optional<std::uint32_t> slot = slot_of(*stride)) {
      slots.insert(*slot);
    }
  }
  erase_calls(*kernel.getParent(), Primitive::last_stride);
  return {slots.begin(), slots.end()};
}

void assume_unit_strides(Function& kernel, ArrayRef<std::uint32_t> stride_slots) {
  for (Instruction& instruction : instructions(kernel)) {
    const std::optional<std::uint32_t> slot = slot_of(instruction);
    if (slot && instruction.getType()->isIntegerTy(64) && is_contained(stride_slots, *slot)) {
      instruction.replaceAllUsesWith(ConstantInt::get(instruction.getType(), 1));
    }
  }
}

}  // namespace kiln::compiler
