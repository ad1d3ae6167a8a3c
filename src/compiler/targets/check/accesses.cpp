#include "compiler/targets/check/accesses.hpp"

#include <bit>
#include <optional>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/atomic_scopes.hpp"
#include "compiler/passes/functions.hpp"
#include "compiler/primitives.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/source_location.hpp"
#include "compiler/targets/check/divisions.hpp"
#include "compiler/targets/check/stack.hpp"
#include "kiln/detail/abi/check.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;
using detail::Access;
using detail::AtomicScope;

/// Flattening splits a copy of an object into loads, which inherit the copy's source location. So a copy is
/// marked in the discriminator of that location: it is this plus the copy's size, or plus 0 if that is
/// unknown.
constexpr unsigned copy_mark = 1U << 30;

void mark_copy(MemTransferInst& copy) {
  const auto* length = dyn_cast<ConstantInt>(copy.getLength());
  if (const DILocation* location = copy.getDebugLoc().get()) {
    const unsigned bytes = length != nullptr ? length->getLimitedValue(copy_mark / 2) : 0;
    copy.setDebugLoc(location->cloneWithDiscriminator(copy_mark + bytes));
  }
}

std::optional<std::uint64_t> size_of_copy(const Instruction& instruction) {
  const DILocation* location = instruction.getDebugLoc().get();
  if (location == nullptr || location->getDiscriminator() < copy_mark) return std::nullopt;
  return location->getDiscriminator() - copy_mark;
}

/// Whether the load only fetches the bits around a bit-field that is being assigned.
bool surrounds_bit_field(const LoadInst& load) {
  using namespace PatternMatch;
  if (!load.hasOneUser() || !match(load.user_back(), m_And(m_Value(), m_ConstantInt()))) return false;
  const auto is_written_back = [&](const User* user) {
    return match(user, m_Store(m_Value(), m_Specific(load.getPointerOperand())));
  };
  // Neighbouring fields that are assigned in a row may share the load, and only the last may be stored.
  const User* bits = load.user_back();
  while (none_of(bits->users(), is_written_back)) {
    if (!bits->hasOneUser() || !match(bits->user_back(), m_BitwiseLogic(m_Value(), m_Value()))) return false;
    bits = bits->user_back();
  }
  return true;
}

using Writes = SmallPtrSet<const Instruction*, 4>;

/// The plain writes through `kiln_scoped`, by which a kernel says that several items may write there.
Writes shared_writes(Function& kernel) {
  Writes writes;
  for (const Instruction& instruction : instructions(kernel)) {
    const auto* block = dyn_cast<MemIntrinsic>(&instruction);
    const auto* store = dyn_cast<StoreInst>(&instruction);
    if (block == nullptr && (store == nullptr || store->isAtomic())) continue;
    const Value* address = block != nullptr ? block->getRawDest() : store->getPointerOperand();
    if (primitive_called(*getUnderlyingObject(address)) == Primitive::scoped) writes.insert(&instruction);
  }
  return writes;
}

class AccessChecker {
 public:
  AccessChecker(Function& kernel, Texts& texts)
      : kernel_(kernel),
        layout_(kernel.getDataLayout()),
        texts_(texts),
        builder_(kernel.getContext()),
        shared_writes_(shared_writes(kernel)) {}

  void check(Instruction& instruction) {
    instruction_ = &instruction;
    builder_.SetInsertPoint(&instruction);
    if (auto* load = dyn_cast<LoadInst>(&instruction)) {
      const Access access =
          ordered({.reads = 1, .discards = surrounds_bit_field(*load)}, load->getOrdering());
      read_from(check(*load, as_piece(access, load->getPointerOperand(), bytes_of(*load))), 0);
    } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
      check(*store, ordered(write(), store->getOrdering()));
    } else if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) {
      const bool discards = update->getOperation() == AtomicRMWInst::Xchg && update->use_empty();
      check(*update, ordered({.reads = 1, .writes = 1, .discards = discards}, update->getOrdering()));
    } else if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      check_swap(*swap);
    } else if (auto* block = dyn_cast<MemIntrinsic>(&instruction)) {
      check_block(*block);
    } else if (auto* fence = dyn_cast<FenceInst>(&instruction)) {
      call("kiln_check_fence", {word(ordered({}, fence->getOrdering()))});
    }
  }

 private:
  template <class Operation>
  CallInst* check(Operation& operation, Access access) {
    return check(operation.getPointerOperand(), bytes_of(operation), operation.getAlign(), access);
  }

  /// The runtime sends a read of the host's data to the launch's copy.
  void read_from(CallInst* checked, unsigned operand) {
    if (checked != nullptr) instruction_->setOperand(operand, checked);
  }

  /// A compare-and-swap is checked as a load before it, and again after it, when it is known whether it
  /// stored.
  void check_swap(AtomicCmpXchgInst& swap) {
    const Access failed = ordered({.reads = 1}, swap.getFailureOrdering());
    Value* address = swap.getPointerOperand();
    CallInst* before = check(address, bytes_of(swap), swap.getAlign(), failed);
    if (before == nullptr) return;
    builder_.SetInsertPoint(swap.getNextNode());
    builder_.SetCurrentDebugLocation(swap.getDebugLoc());
    Value* succeeded = word(ordered({.reads = 1, .writes = 1}, swap.getSuccessOrdering()));
    Value* outcome = builder_.CreateSelect(builder_.CreateExtractValue(&swap, 1), succeeded, word(failed));
    cast<CallInst>(builder_.Insert(before->clone()))->setArgOperand(3, outcome);
  }

  void check_block(MemIntrinsic& block) {
    Value* bytes = builder_.CreateZExt(block.getLength(), builder_.getInt64Ty());
    if (auto* copy = dyn_cast<MemTransferInst>(&block)) {
      read_from(check(copy->getRawSource(), bytes, copy->getSourceAlign().valueOrOne(),
                      as_piece({.reads = 1, .copies = 1}, copy->getRawSource(), bytes)),
                1);
    }
    check(block.getRawDest(), bytes, block.getDestAlign().valueOrOne(), write());
  }

  CallInst* check(Value* address, Value* bytes, Align alignment, Access access) {
    SmallVector<const Value*> objects;
    getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
    access.alignment_bits = std::min(Log2(alignment), 7U);
    auto* base = const_cast<Value*>(objects.size() == 1 ? objects.front() : getUnderlyingObject(address, 0));
    if (!all_of(objects, [&](const Value* object) { return variable_bytes(*object).has_value(); })) {
      return call_runtime(builder_, "kiln_check_access", builder_.getPtrTy(),
                          {address, base, bytes, word(access)});
    }
    // The libraries index many small arrays, such as shapes, which are not worth a call each.
    const DILocation* location = instruction_->getDebugLoc().get();
    const bool varies = address->stripInBoundsConstantOffsets() != base || !isa<Constant>(bytes);
    if (objects.size() == 1 && varies && location != nullptr && user_frame(location) == location) {
      call("kiln_check_variable",
           {address, base, bytes, word(access), builder_.getInt64(*variable_bytes(*base))});
    }
    return nullptr;
  }

  /// The size of an object that no other item can write.
  std::optional<std::uint64_t> variable_bytes(const Value& object) const {
    if (const auto* variable = dyn_cast<AllocaInst>(&object)) return variable->getAllocationSize(layout_);
    if (isa<Argument>(object)) return kernel_.getParamDereferenceableBytes(0);
    const auto* global = dyn_cast<GlobalVariable>(&object);
    if (global != nullptr && global->isConstant()) return layout_.getTypeAllocSize(global->getValueType());
    return std::nullopt;
  }

  Value* bytes_of(const Instruction& access) {
    return builder_.getInt64(layout_.getTypeStoreSize(access.getAccessType()));
  }

  Access write() const {
    if (!shared_writes_.contains(instruction_)) return {.writes = 1};
    return {.writes = 1, .atomic = 1, .scope = static_cast<std::uint32_t>(AtomicScope::device)};
  }

  Access ordered(Access access, AtomicOrdering ordering) const {
    if (ordering == AtomicOrdering::NotAtomic) return access;
    const StringRef name =
        kernel_.getContext().getSyncScopeName(*getAtomicSyncScopeID(instruction_)).value_or("");
    const AtomicScope scope = name == "subgroup" ? AtomicScope::subgroup
                              : name == "group"  ? AtomicScope::group
                                                 : AtomicScope::device;
    access.atomic = 1;
    access.acquires = isAcquireOrStronger(ordering) && (access.reads || !access.writes);
    access.releases = isReleaseOrStronger(ordering) && (access.writes || !access.reads);
    access.scope = static_cast<std::uint32_t>(scope);
    return access;
  }

  /// Adds where a read lies in the object whose copy it serves, if it serves one.
  Access as_piece(Access access, const Value* address, const Value* bytes) const {
    const std::optional<std::uint64_t> whole = size_of_copy(*instruction_);
    if (!whole) return access;
    access.copies = 1;
    APInt offset(64, 0);
    while (const auto* step = dyn_cast<GetElementPtrInst>(address)) {
      if (!size_of_copy(*step) || !step->accumulateConstantOffset(layout_, offset)) break;
      address = step->getPointerOperand();
    }
    if (const auto* piece = dyn_cast<ConstantInt>(bytes)) {
      const std::uint64_t end = offset.getZExtValue() + piece->getZExtValue();
      access.before = offset.getLimitedValue(Access::max_around);
      access.after = std::min<std::uint64_t>(*whole - std::min(*whole, end), Access::max_around);
    }
    return access;
  }

  Value* word(Access access) {
    const std::string line = place_of(*instruction_);
    const std::uint64_t id = detail::text_id(line.data(), line.size());
    texts_.try_emplace(id, line);
    access.line = static_cast<std::uint32_t>(id);
    return builder_.getInt64(std::bit_cast<std::uint64_t>(access));
  }

  CallInst* call(StringRef name, ArrayRef<Value*> arguments) {
    return call_runtime(builder_, name, builder_.getVoidTy(), arguments);
  }

  Function& kernel_;
  const DataLayout& layout_;
  Texts& texts_;
  IRBuilder<> builder_;
  Writes shared_writes_;
  Instruction* instruction_ = nullptr;
};

}  // namespace

void preserve_accesses(Module& module) {
  for (Function& function : module) {
    // This attribute of references would let a conditional read become unconditional.
    for (Argument& parameter : function.args()) parameter.removeAttr(Attribute::Dereferenceable);
    function.removeRetAttr(Attribute::Dereferenceable);
    for (CallInst* call : instructions_of<CallInst>(function)) {
      call->removeRetAttr(Attribute::Dereferenceable);
      if (auto* copy = dyn_cast<MemTransferInst>(call)) mark_copy(*copy);
    }
    mark_large_variables(function);
    // Once a divisor is seen to be zero, the division becomes poison and can no longer be found.
    const DISubprogram* source = function.getSubprogram();
    if (source != nullptr && !is_library_file(file_of(*source))) guard_divisions(function);
  }
}

void check_accesses(Function& kernel, Texts& texts) {
  AccessChecker checker(kernel, texts);
  assign_atomic_scopes(kernel);
  for (const Primitive hint : {Primitive::last_stride, Primitive::read_only, Primitive::no_alias,
                               Primitive::independent_iterations}) {
    erase_calls(*kernel.getParent(), hint);
  }
  for (Function* function : callees_first(kernel)) {
    for (Instruction* instruction : instructions_of(*function)) checker.check(*instruction);
  }
}

}  // namespace kiln::compiler
