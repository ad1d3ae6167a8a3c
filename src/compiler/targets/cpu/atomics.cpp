// The plain accesses made here belong to no access group, so the loops around them stay sequential.
#include "compiler/targets/cpu/atomics.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/primitives.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

bool is_relaxed(const Instruction& atomic) {
  const auto ordering = [&] {
    if (const auto* load = dyn_cast<LoadInst>(&atomic)) return load->getOrdering();
    if (const auto* store = dyn_cast<StoreInst>(&atomic)) return store->getOrdering();
    if (const auto* update = dyn_cast<AtomicRMWInst>(&atomic)) return update->getOrdering();
    if (const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&atomic)) return exchange->getMergedOrdering();
    return cast<FenceInst>(atomic).getOrdering();
  };
  return !isStrongerThanMonotonic(ordering());
}

bool is_in_group_memory(const Value& address) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(&address, objects, nullptr, /*MaxLookup=*/0);
  // The only globals that a kernel can write are the group's own.
  return all_of(objects, [](const Value* object) {
    return isa<AllocaInst, GlobalVariable>(object) || primitive_called(*object) == Primitive::dynamic_local;
  });
}

bool stays_in_group(const Instruction& atomic) {
  const auto scope = atomic.getContext().getSyncScopeName(*getAtomicSyncScopeID(&atomic));
  if (scope == "group" || scope == "subgroup") return true;
  return !isa<FenceInst>(atomic) && is_in_group_memory(*atomic.getOperand(isa<StoreInst>(atomic) ? 1 : 0));
}

void make_plain(Instruction& atomic) {
  if (auto* load = dyn_cast<LoadInst>(&atomic)) {
    load->setAtomic(AtomicOrdering::NotAtomic);
  } else if (auto* store = dyn_cast<StoreInst>(&atomic)) {
    store->setAtomic(AtomicOrdering::NotAtomic);
  } else if (auto* update = dyn_cast<AtomicRMWInst>(&atomic)) {
    lowerAtomicRMWInst(update);
  } else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&atomic)) {
    lowerAtomicCmpXchgInst(exchange);
  } else {
    atomic.eraseFromParent();
  }
}

}  // namespace

bool orders_memory(const BasicBlock& block) {
  return any_of(block, [](const Instruction& each) { return each.isAtomic() && !is_relaxed(each); });
}

void lower_atomics(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!instruction.isAtomic()) continue;
    if (stays_in_group(instruction)) {
      make_plain(instruction);
    } else {
      setAtomicSyncScopeID(&instruction, SyncScope::System);
    }
  }
}

}  // namespace kiln::compiler::cpu
