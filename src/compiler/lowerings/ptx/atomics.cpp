#include "compiler/lowerings/ptx/atomics.hpp"

#include <llvm/CodeGen/AtomicExpandUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace kiln::compiler {
namespace {

using namespace llvm;

SyncScope::ID ptx_scope(SyncScope::ID scope, LLVMContext& context) {
  const StringRef name = context.getSyncScopeName(scope).value_or("");
  return name == "group" || name == "subgroup" ? context.getOrInsertSyncScopeID("block") : scope;
}

void order_with_fences(AtomicRMWInst& update) {
  const AtomicOrdering ordering = update.getOrdering();
  if (isReleaseOrStronger(ordering)) {
    const bool is_sequential = ordering == AtomicOrdering::SequentiallyConsistent;
    IRBuilder<>(&update).CreateFence(is_sequential ? ordering : AtomicOrdering::Release,
                                     update.getSyncScopeID());
  }
  if (isAcquireOrStronger(ordering)) {
    IRBuilder<>(update.getNextNode()).CreateFence(AtomicOrdering::Acquire, update.getSyncScopeID());
  }
  update.setOrdering(AtomicOrdering::Monotonic);
}

void swap_bits(IRBuilderBase& builder, Value* address, Value* expected, Value* desired, Align alignment,
               AtomicOrdering ordering, SyncScope::ID scope, Value*& succeeded, Value*& found,
               Instruction* /*source*/) {
  Type* bits =
      builder.getIntNTy(builder.GetInsertBlock()->getDataLayout().getTypeSizeInBits(desired->getType()));
  Value* result = builder.CreateAtomicCmpXchg(address, builder.CreateBitOrPointerCast(expected, bits),
                                              builder.CreateBitOrPointerCast(desired, bits), alignment,
                                              ordering, ordering, scope);
  succeeded = builder.CreateExtractValue(result, 1);
  found = builder.CreateBitOrPointerCast(builder.CreateExtractValue(result, 0), desired->getType());
}

}  // namespace

void select_atomics(Function& entry) {
  SmallVector<AtomicRMWInst*> updates;
  for (Instruction& instruction : instructions(entry)) {
    if (const std::optional<SyncScope::ID> scope = getAtomicSyncScopeID(&instruction);
        scope && instruction.isAtomic()) {
      setAtomicSyncScopeID(&instruction, ptx_scope(*scope, entry.getContext()));
    }
    if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
      updates.push_back(update);
    }
  }
  for (AtomicRMWInst* update : updates) {
    order_with_fences(*update);
    if (update->getSyncScopeID() == SyncScope::System) {
      expandAtomicRMWToCmpXchg(update, swap_bits);
    }
  }
}

}  // namespace kiln::compiler
