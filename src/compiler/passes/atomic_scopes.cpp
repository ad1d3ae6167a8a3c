#include "compiler/passes/atomic_scopes.hpp"

#include <algorithm>
#include <array>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

// Indexed by `detail::AtomicScope`.
constexpr std::array<StringLiteral, 4> scope_names = {"subgroup", "group", "device", ""};
constexpr std::uint64_t device_scope = 2;
constexpr std::uint64_t system_scope = 3;

/// A scope chosen at run time is served by the widest.
std::uint64_t scope_of(const Value* scope) {
  const auto* constant = dyn_cast<ConstantInt>(scope);
  return constant != nullptr ? constant->getLimitedValue(system_scope) : system_scope;
}

std::uint64_t scope_of_address(const Value* address) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(address, objects);
  std::uint64_t widest = 0;
  for (const Value* object : objects) {
    const bool is_scoped = primitive_called(*object) == Primitive::scoped;
    widest = std::max(widest, is_scoped ? scope_of(cast<CallInst>(object)->getArgOperand(1)) : device_scope);
  }
  return widest;
}

AtomicOrdering ordering_of(const Value* order) {
  const auto* constant = dyn_cast<ConstantInt>(order);
  switch (constant != nullptr ? constant->getZExtValue() : __ATOMIC_SEQ_CST) {
    case __ATOMIC_RELAXED:
      return AtomicOrdering::Monotonic;
    case __ATOMIC_CONSUME:
    case __ATOMIC_ACQUIRE:
      return AtomicOrdering::Acquire;
    case __ATOMIC_RELEASE:
      return AtomicOrdering::Release;
    case __ATOMIC_ACQ_REL:
      return AtomicOrdering::AcquireRelease;
    default:
      return AtomicOrdering::SequentiallyConsistent;
  }
}

}  // namespace

void assign_atomic_scopes(Function& kernel) {
  const auto id_of = [&](std::uint64_t scope) {
    return kernel.getContext().getOrInsertSyncScopeID(scope_names[scope]);
  };
  for (Instruction& instruction : instructions(kernel)) {
    if (instruction.isAtomic()) {
      const unsigned address = isa<StoreInst>(instruction) ? 1 : 0;
      const bool has_address = !isa<FenceInst>(instruction);
      setAtomicSyncScopeID(&instruction, id_of(has_address ? scope_of_address(instruction.getOperand(address))
                                                           : device_scope));
    }
  }
  erase_calls(*kernel.getParent(), Primitive::scoped);
  replace_calls(*kernel.getParent(), Primitive::fence, [&](IRBuilder<>& builder, CallInst& call) {
    const AtomicOrdering ordering = ordering_of(call.getArgOperand(0));
    if (ordering != AtomicOrdering::Monotonic) {
      builder.CreateFence(ordering, id_of(scope_of(call.getArgOperand(1))));
    }
    return nullptr;
  });
}

}  // namespace kiln::compiler
