#include "compiler/targets/ptx/atomics.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/CodeGen/AtomicExpandUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/optimize.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

SyncScope::ID ptx_scope(SyncScope::ID scope, LLVMContext& context) {
  const StringRef name = context.getSyncScopeName(scope).value_or("");
  return name == "group" || name == "subgroup" ? context.getOrInsertSyncScopeID("block") : scope;
}

/// Counters order their data by a sum. Written out, it acquires without the fence, which takes as long as the
/// sum itself. Returns whether `update` was such a sum, and is gone.
bool spell_out_sum(AtomicRMWInst& update) {
  Type* type = update.getType();
  const bool is_wide = type->isIntegerTy(64);
  const bool releases = update.getOrdering() == AtomicOrdering::AcquireRelease;
  if (update.getOperation() != AtomicRMWInst::Add || !(is_wide || type->isIntegerTy(32)) ||
      !(releases || update.getOrdering() == AtomicOrdering::Acquire) ||
      update.getContext().getSyncScopeName(update.getSyncScopeID()) != "device" ||
      // PTX has no atomics on private variables, so the back end must see those.
      !isa<LoadInst>(getUnderlyingObject(update.getPointerOperand(), 0))) {
    return false;
  }
  IRBuilder<> builder(&update);
  Value* address = builder.CreateAddrSpaceCast(update.getPointerOperand(), builder.getPtrTy());
  const std::string text = std::string(releases ? "atom.acq_rel" : "atom.acquire") + ".gpu.add." +
                           (is_wide ? "u64" : "u32") + " $0, [$1], $2;";
  InlineAsm* sum = InlineAsm::get(FunctionType::get(type, {address->getType(), type}, false), text,
                                  is_wide ? "=l,l,l,~{memory}" : "=r,l,r,~{memory}", /*hasSideEffects=*/true);
  update.replaceAllUsesWith(builder.CreateCall(sum, {address, update.getValOperand()}));
  update.eraseFromParent();
  return true;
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

/// LLVM takes the first guess of a compare-and-swap loop from a plain load, which is a data race in PTX's
/// memory model. In local memory, race checkers cannot tell an atomic load from a plain one, and a wrong
/// guess is cheap.
void guess_without_racing(LoadInst& load) {
  const Value* memory = getUnderlyingObject(load.getPointerOperand(), 0);
  if (memory->getType()->getPointerAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED) {
    load.replaceAllUsesWith(Constant::getNullValue(load.getType()));
    load.eraseFromParent();
  } else {
    load.setAtomic(AtomicOrdering::Monotonic, load.getContext().getOrInsertSyncScopeID("device"));
  }
}

}  // namespace

void select_atomics(Function& entry, TargetMachine& machine) {
  if (none_of(instructions(entry), [](const Instruction& instruction) { return instruction.isAtomic(); })) {
    return;
  }
  // The back end does this before it expands atomics, and cannot do it afterwards.
  run_passes(*entry.getParent(), "function(infer-address-spaces)", &machine);
  SmallVector<AtomicRMWInst*> updates;
  DenseSet<const Instruction*> plain_loads;
  for (Instruction& instruction : instructions(entry)) {
    if (isa<LoadInst>(instruction) && !instruction.isAtomic()) {
      plain_loads.insert(&instruction);
    }
    if (const std::optional<SyncScope::ID> scope = getAtomicSyncScopeID(&instruction);
        scope && instruction.isAtomic()) {
      setAtomicSyncScopeID(&instruction, ptx_scope(*scope, entry.getContext()));
    }
    if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
      updates.push_back(update);
    }
    // A narrow one that is weak would guess its neighbours once, and so could fail for ever.
    if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      swap->setWeak(false);
    }
  }
  for (AtomicRMWInst* update : updates) {
    if (spell_out_sum(*update)) {
      continue;
    }
    order_with_fences(*update);
    if (update->getSyncScopeID() == SyncScope::System) {
      expandAtomicRMWToCmpXchg(update, swap_bits);
    }
  }
  run_passes(*entry.getParent(), "function(atomic-expand)", &machine);
  for (Instruction& instruction : make_early_inc_range(instructions(entry))) {
    auto* load = dyn_cast<LoadInst>(&instruction);
    if (load != nullptr && !load->isAtomic() && !plain_loads.contains(load)) {
      guess_without_racing(*load);
    }
  }
}

}  // namespace kiln::compiler
