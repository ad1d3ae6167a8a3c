#include "compiler/passes/slots.hpp"

#include <set>

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

using Values = SetVector<const Value*>;

/// Adds every value that can flow unchanged into one of `values`, or that `source_of` gives for one.
void trace_back(Values& values, function_ref<const Value*(const Instruction&)> source_of) {
  for (std::size_t next = 0; next < values.size(); ++next) {
    const auto* instruction = dyn_cast<Instruction>(values[next]);
    if (instruction == nullptr) {
      continue;
    }
    if (isa<PHINode, FreezeInst>(instruction)) {
      values.insert(instruction->value_op_begin(), instruction->value_op_end());
    } else if (isa<SelectInst>(instruction)) {
      values.insert(instruction->getOperand(1));
      values.insert(instruction->getOperand(2));
    } else if (const Value* source = source_of(*instruction)) {
      values.insert(source);
    }
  }
}

/// What an address was computed from, also through integer arithmetic such as alignment.
const Value* base_of(const Instruction& instruction) {
  if (isa<GetElementPtrInst, IntToPtrInst, PtrToIntInst>(instruction)) {
    return instruction.getOperand(0);
  }
  if (const auto* call = dyn_cast<CallInst>(&instruction)) {
    return call->getType()->isPointerTy() && !call->arg_empty() ? call->getArgOperand(0) : nullptr;
  }
  if (isa<BinaryOperator>(instruction) && isa<Constant>(instruction.getOperand(1))) {
    return instruction.getOperand(0);
  }
  return nullptr;
}

Values addresses_used(const Function& kernel) {
  Values addresses;
  for (const Instruction& instruction : instructions(kernel)) {
    if (!isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst, MemIntrinsic>(instruction)) {
      continue;
    }
    // A pointer that is stored counts too: it cannot be traced once it is in memory.
    for (const Value* operand : instruction.operand_values()) {
      if (operand->getType()->isPointerTy()) {
        addresses.insert(operand);
      }
    }
  }
  trace_back(addresses, base_of);
  return addresses;
}

/// The offsets in the arguments that `load` may read: one, or each element of the arrays that it indexes.
std::vector<std::uint64_t> offsets_read(const LoadInst& load, const ArrayLengths& arrays) {
  APInt constant(64, 0);
  SmallMapVector<Value*, APInt, 4> scales;
  const Value* base = load.getPointerOperand();
  while (const auto* step = dyn_cast<GEPOperator>(base)) {
    if (!step->collectOffset(load.getDataLayout(), 64, scales, constant)) {
      return {};
    }
    base = step->getPointerOperand();
  }
  if (!isa<Argument>(base)) {
    return {};
  }
  std::vector<std::uint64_t> offsets = {constant.getZExtValue()};
  for (const auto& [index, scale] : scales) {
    const auto array = arrays.find(scale.getZExtValue());
    if (array == arrays.end()) {
      return {};
    }
    for (const std::uint64_t first : std::vector(offsets)) {
      for (std::uint64_t element = 1; element < array->second; ++element) {
        offsets.push_back(first + (element * array->first));
      }
    }
  }
  return offsets;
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

ArrayLengths indexed_arrays(const Function& kernel) {
  ArrayLengths arrays;
  for (const Instruction& instruction : instructions(kernel)) {
    const auto* step = dyn_cast<GetElementPtrInst>(&instruction);
    const auto* array = step != nullptr ? dyn_cast<ArrayType>(step->getSourceElementType()) : nullptr;
    if (array != nullptr && step->getNumIndices() == 2 && !isa<Constant>(step->getOperand(2))) {
      const std::uint64_t size = kernel.getDataLayout().getTypeAllocSize(array->getElementType());
      std::uint64_t& length = arrays.try_emplace(size, array->getNumElements()).first->second;
      length = std::min(length, array->getNumElements());
    }
  }
  return arrays;
}

std::vector<std::uint32_t> find_pointer_slots(const Function& kernel, const ArrayLengths& arrays) {
  const std::uint64_t argument_bytes = kernel.getParamDereferenceableBytes(0);
  std::set<std::uint32_t> slots;
  for (const Value* value : addresses_used(kernel)) {
    const auto* load = dyn_cast<LoadInst>(value);
    if (load == nullptr || kernel.getDataLayout().getTypeStoreSize(load->getType()) != sizeof(void*)) {
      continue;
    }
    for (const std::uint64_t offset : offsets_read(*load, arrays)) {
      if (offset < argument_bytes && offset + sizeof(void*) <= argument_bytes) {
        slots.insert(offset);
      }
    }
  }
  return {slots.begin(), slots.end()};
}

std::vector<std::uint32_t> take_stride_slots(Function& kernel) {
  Values strides;
  for (const CallInst* call : calls_to(*kernel.getParent(), Primitive::last_stride)) {
    strides.insert(call->getArgOperand(0));
  }
  trace_back(strides, [](const Instruction&) { return nullptr; });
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
