// Builds every atomic operation from what all targets have: relaxed operations on whole words, and fences.
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/legalize/address_spaces.hpp"
#include "compiler/legalize/passes.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

using Update = function_ref<Value*(Value* old)>;

/// An atomic instruction other than a fence.
struct Atomic {
  explicit Atomic(Instruction& atomic)
      : instruction(atomic),
        address(atomic.getOperand(isa<StoreInst>(atomic) ? 1 : 0)),
        type(isa<LoadInst>(atomic) ? atomic.getType()
                                   : atomic.getOperand(isa<StoreInst>(atomic) ? 0 : 1)->getType()),
        width(atomic.getDataLayout().getTypeSizeInBits(type)) {}

  AtomicOrdering order() const {
    if (const auto* load = dyn_cast<LoadInst>(&instruction)) return load->getOrdering();
    if (const auto* store = dyn_cast<StoreInst>(&instruction)) return store->getOrdering();
    if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction)) return update->getOrdering();
    return cast<AtomicCmpXchgInst>(instruction).getMergedOrdering();
  }

  bool is_shared() const {
    return is_contained({AddressSpace::global, AddressSpace::local}, space_of(*address));
  }

  Instruction& instruction;
  Value* address;
  Type* type;
  unsigned width;
};

bool reaches_other_groups(const Instruction& atomic) {
  const std::optional<StringRef> scope = atomic.getContext().getSyncScopeName(*getAtomicSyncScopeID(&atomic));
  return scope != "group" && scope != "subgroup";
}

void fence(IRBuilder<>& builder, AtomicOrdering order, bool device_wide) {
  StringRef name = "kiln_fence";
  if (order == AtomicOrdering::Acquire) name = "kiln_acquire";
  if (order == AtomicOrdering::Release) name = "kiln_release";
  call_library(builder, name + (device_wide ? "_device" : "_group"), builder.getVoidTy(), {}, Effects::any);
}

std::string function_for(StringRef operation, const Value& address, const Type& word) {
  const char* space = space_of(address) == AddressSpace::local ? "_local_" : "_global_";
  return ("kiln_atomic_" + operation + space + Twine(word.getPrimitiveSizeInBits().getFixedValue())).str();
}

Value* call_atomic(IRBuilder<>& builder, StringRef operation, Type* word, ArrayRef<Value*> arguments) {
  return call_library(builder, function_for(operation, *arguments.front(), *word),
                      operation == "store" ? builder.getVoidTy() : word, arguments, Effects::any);
}

/// Returns the word that `update` was last applied to.
Value* update_word(IRBuilder<>& builder, Value* address, Type* word, Update update) {
  Value* first = call_atomic(builder, "load", word, address);
  BasicBlock* before = builder.GetInsertBlock();
  BasicBlock* loop = SplitBlock(before, builder.GetInsertPoint());
  BasicBlock* after = SplitBlock(loop, loop->begin());
  loop->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(loop);
  PHINode* expected = builder.CreatePHI(word, 2);
  Value* seen = call_atomic(builder, "compare_exchange", word, {address, expected, update(expected)});
  builder.CreateCondBr(builder.CreateICmpEQ(seen, expected), after, loop);
  expected->addIncoming(first, before);
  expected->addIncoming(seen, loop);
  builder.SetInsertPoint(after->begin());
  return seen;
}

/// What the operation stores in place of the bits `old`.
Value* updated(IRBuilder<>& builder, const Atomic& atomic, Value* old) {
  if (auto* store = dyn_cast<StoreInst>(&atomic.instruction))
    return bits_of(builder, store->getValueOperand());
  if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&atomic.instruction)) {
    return builder.CreateSelect(builder.CreateICmpEQ(old, exchange->getCompareOperand()),
                                exchange->getNewValOperand(), old);
  }
  auto& update = cast<AtomicRMWInst>(atomic.instruction);
  return bits_of(builder,
                 buildAtomicRMWValue(update.getOperation(), builder, builder.CreateBitCast(old, atomic.type),
                                     update.getValOperand()));
}

Value* lower_inside_word(IRBuilder<>& builder, const Atomic& atomic) {
  Type* word = builder.getInt32Ty();
  Value* offset = builder.CreateAnd(builder.CreatePtrToInt(atomic.address, builder.getInt64Ty()), 3);
  Value* address = builder.CreatePtrAdd(atomic.address, builder.CreateNeg(offset));
  Value* shift = builder.CreateShl(builder.CreateTrunc(offset, word), 3);
  const auto part_of = [&](Value* whole) {
    return builder.CreateTrunc(builder.CreateLShr(whole, shift), builder.getIntNTy(atomic.width));
  };
  if (isa<LoadInst>(atomic.instruction)) return part_of(call_atomic(builder, "load", word, address));
  return part_of(update_word(builder, address, word, [&](Value* whole) {
    Value* old = part_of(whole);
    Value* change = builder.CreateZExt(builder.CreateXor(updated(builder, atomic, old), old), word);
    return builder.CreateXor(whole, builder.CreateShl(change, shift));
  }));
}

Value* lower_whole_word(IRBuilder<>& builder, const Atomic& atomic, const Profile& profile) {
  Type* word = builder.getIntNTy(atomic.width);
  if (isa<LoadInst>(atomic.instruction)) return call_atomic(builder, "load", word, atomic.address);
  if (auto* store = dyn_cast<StoreInst>(&atomic.instruction)) {
    return call_atomic(builder, "store", word, {atomic.address, bits_of(builder, store->getValueOperand())});
  }
  if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&atomic.instruction)) {
    return call_atomic(builder, "compare_exchange", word,
                       {atomic.address, exchange->getCompareOperand(), exchange->getNewValOperand()});
  }
  auto& update = cast<AtomicRMWInst>(atomic.instruction);
  const StringRef operation = AtomicRMWInst::getOperationName(update.getOperation());
  const bool is_soft = update.isFloatingPointOperation() && atomic.type->isDoubleTy() && profile.soft_double;
  if (is_soft || !profile.provides(function_for(operation, *atomic.address, *word))) {
    return update_word(builder, atomic.address, word,
                       [&](Value* old) { return updated(builder, atomic, old); });
  }
  Value* operand =
      update.isFloatingPointOperation() ? update.getValOperand() : bits_of(builder, update.getValOperand());
  return call_atomic(builder, operation, operand->getType(), {atomic.address, operand});
}

bool is_blind_addition(const Atomic& atomic) {
  const auto* update = dyn_cast<AtomicRMWInst>(&atomic.instruction);
  if (update == nullptr || !update->use_empty()) return false;
  // LLVM rewrites an addition of zero as this.
  if (update->getOperation() == AtomicRMWInst::Or)
    return PatternMatch::match(update->getValOperand(), PatternMatch::m_Zero());
  return is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub}, update->getOperation());
}

// Sums come out right in any order if each item passes on its own carry. Nothing atomic sees the halves
// disagree, because a kernel with any other 64-bit atomic is refused.
Value* add_in_halves(IRBuilder<>& builder, const Atomic& atomic) {
  auto& update = cast<AtomicRMWInst>(atomic.instruction);
  Type* word = builder.getInt32Ty();
  Value* amount = update.getValOperand();
  if (update.getOperation() == AtomicRMWInst::Sub) amount = builder.CreateNeg(amount);
  Value* old = call_atomic(builder, "add", word, {atomic.address, builder.CreateTrunc(amount, word)});
  Value* carried =
      builder.CreateLShr(builder.CreateAdd(amount, builder.CreateZExt(old, amount->getType())), 32);
  call_atomic(
      builder, "add", word,
      {builder.CreatePtrAdd(atomic.address, builder.getInt64(4)), builder.CreateTrunc(carried, word)});
  return PoisonValue::get(atomic.type);
}

Value* result_from(IRBuilder<>& builder, const Atomic& atomic, Value* old) {
  if (isa<StoreInst>(atomic.instruction)) return nullptr;
  auto* exchange = dyn_cast<AtomicCmpXchgInst>(&atomic.instruction);
  if (exchange == nullptr) return builder.CreateBitCast(old, atomic.type);
  Value* pair = builder.CreateInsertValue(PoisonValue::get(exchange->getType()), old, 0);
  return builder.CreateInsertValue(pair, builder.CreateICmpEQ(old, exchange->getCompareOperand()), 1);
}

void make_plain(Instruction& atomic) {
  if (auto* load = dyn_cast<LoadInst>(&atomic)) return load->setAtomic(AtomicOrdering::NotAtomic);
  if (auto* store = dyn_cast<StoreInst>(&atomic)) return store->setAtomic(AtomicOrdering::NotAtomic);
  auto* update = dyn_cast<AtomicRMWInst>(&atomic);
  update != nullptr ? lowerAtomicRMWInst(update) : lowerAtomicCmpXchgInst(cast<AtomicCmpXchgInst>(&atomic));
}

Error lower(const Atomic& atomic, const Profile& profile) {
  const bool in_halves = atomic.width == 64 && !profile.has_atomics64;
  if (atomic.width > 64 || atomic.type->isPointerTy() || (in_halves && !is_blind_addition(atomic))) {
    return refusal(atomic.instruction, profile.name + " has no " + Twine(atomic.width) +
                                           "-bit atomic operation of this kind; use a 32-bit type");
  }
  IRBuilder<> builder(&atomic.instruction);
  const AtomicOrdering order = atomic.order();
  const bool sequential = order == AtomicOrdering::SequentiallyConsistent;
  const bool device_wide =
      space_of(*atomic.address) == AddressSpace::global && reaches_other_groups(atomic.instruction);
  if (isReleaseOrStronger(order)) fence(builder, sequential ? order : AtomicOrdering::Release, device_wide);
  Value* old = nullptr;
  if (in_halves) {
    old = add_in_halves(builder, atomic);
  } else {
    old = atomic.width < 32 ? lower_inside_word(builder, atomic) : lower_whole_word(builder, atomic, profile);
  }
  if (isAcquireOrStronger(order)) fence(builder, sequential ? order : AtomicOrdering::Acquire, device_wide);
  replace(atomic.instruction, result_from(builder, atomic, old));
  return Error::success();
}

}  // namespace

Error lower_atomics(Function& function, const Profile& profile) {
  for (Instruction* instruction : instructions_of(function)) {
    if (!instruction->isAtomic()) continue;
    if (auto* ordering = dyn_cast<FenceInst>(instruction)) {
      IRBuilder<> builder(ordering);
      if (ordering->getSyncScopeID() != SyncScope::SingleThread) {
        fence(builder, ordering->getOrdering(), reaches_other_groups(*ordering));
      }
      ordering->eraseFromParent();
    } else if (const Atomic atomic(*instruction); !atomic.is_shared()) {
      make_plain(*instruction);
    } else if (Error error = lower(atomic, profile)) {
      return error;
    }
  }
  return Error::success();
}

}  // namespace kiln::compiler
