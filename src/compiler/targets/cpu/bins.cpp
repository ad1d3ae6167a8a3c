// An array qualifies if the kernel touches it only by relaxed atomics of one kind, whose results it ignores.
// Nothing can then tell when they take effect, so those on the array's first bytes go to the thread's own
// copy of them, which is added to the array at the end of the span. The copy grows as far as it is used, up
// to `CpuLaunch::bin_bytes`. That is 0 if another argument may reach the same array.
#include "compiler/targets/cpu/bins.hpp"

#include <cstddef>

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/passes/slots.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/targets/cpu/atomics.hpp"
#include "compiler/targets/cpu/loop_hints.hpp"
#include "compiler/targets/cpu/span.hpp"
#include "kiln/detail/abi/cpu.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

/// Each array takes its own part of the arena, and each atomic its own code.
constexpr std::size_t most_arrays = 4, most_atomics = 16;
/// Bins are cleared, and skipped if unused, in vectors that every processor has.
constexpr unsigned vector_bytes = 16;

using Atomics = SmallVector<AtomicRMWInst*, 2>;

/// The operation by which bins of such an atomic are added to the array.
AtomicRMWInst::BinOp merging(const AtomicRMWInst& atomic) {
  return atomic.getOperation() == AtomicRMWInst::Sub ? AtomicRMWInst::Add : atomic.getOperation();
}

/// Null for an atomic whose operands cannot be combined beforehand.
Constant* identity_of(const AtomicRMWInst& atomic) {
  Type* type = atomic.getType();
  switch (merging(atomic)) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Or:
    case AtomicRMWInst::Xor:
    case AtomicRMWInst::UMax:
      return Constant::getNullValue(type);
    case AtomicRMWInst::And:
    case AtomicRMWInst::UMin:
      return Constant::getAllOnesValue(type);
    case AtomicRMWInst::Max:
      return ConstantExpr::getIntrinsicIdentity(Intrinsic::smax, type);
    case AtomicRMWInst::Min:
      return ConstantExpr::getIntrinsicIdentity(Intrinsic::smin, type);
    case AtomicRMWInst::FAdd:
      return type->isFloatTy() || type->isDoubleTy() ? ConstantFP::getNegativeZero(type) : nullptr;
    default:
      return nullptr;
  }
}

/// The atomics of each array that qualifies, by the offset of its pointer among the arguments.
MapVector<std::uint32_t, Atomics> find_arrays(Function& span, bool may_reorder) {
  MapVector<std::uint32_t, Atomics> arrays;
  DenseSet<std::uint32_t> observed;
  for (Instruction& access : instructions(span)) {
    if (!access.mayReadOrWriteMemory()) continue;
    auto* atomic = dyn_cast<AtomicRMWInst>(&access);
    const bool accumulates = atomic != nullptr && atomic->use_empty() && !atomic->isVolatile() &&
                             identity_of(*atomic) != nullptr &&
                             (may_reorder || atomic->getType()->isIntegerTy());
    for (Value* address : access.operand_values()) {
      if (!address->getType()->isPointerTy() || isa<Function>(address)) continue;
      SmallVector<const Value*> objects;
      getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
      for (const Value* object : objects) {
        if (isa<AllocaInst, Argument, Constant>(object)) continue;
        const std::optional<std::uint32_t> slot = slot_of(*object);
        // A pointer from memory may lead anywhere, but for the launch's own one to its status.
        const auto* load = dyn_cast<LoadInst>(object);
        if (!slot &&
            (load == nullptr || getUnderlyingObject(load->getPointerOperand()) != span.getArg(launch)))
          return {};
        if (!slot) continue;
        if (accumulates && objects.size() == 1) {
          arrays[*slot].push_back(atomic);
        } else {
          observed.insert(*slot);
        }
      }
    }
  }
  arrays.remove_if([&](const auto& array) {
    const AtomicRMWInst& first = *array.second.front();
    return observed.contains(array.first) || any_of(array.second, [&](const AtomicRMWInst* each) {
             return merging(*each) != merging(first) || each->getType() != first.getType();
           });
  });
  return arrays;
}

class Bins {
 public:
  Bins(Function& span, std::uint32_t slot, const AtomicRMWInst& sample)
      : span_(span),
        builder_(&*span.getEntryBlock().getFirstInsertionPt()),
        type_(sample.getType()),
        bytes_(type_->getPrimitiveSizeInBits() / 8),
        merging_(merging(sample)),
        identity_(identity_of(sample)) {
    bins_ = builder_.CreateAlloca(ArrayType::get(builder_.getInt8Ty(), detail::cpu_bin_bytes));
    bins_->setAlignment(Align(64));
    used_ = builder_.CreateAlloca(builder_.getInt64Ty());
    builder_.CreateStore(builder_.getInt64(0), used_);
    array_ = builder_.CreateLoad(builder_.getPtrTy(), at(span.getArg(arguments), slot));
    Value* room = builder_.CreateLoad(builder_.getInt64Ty(),
                                      at(span.getArg(launch), offsetof(detail::CpuLaunch, bin_bytes)));
    // Every bin must be at a multiple of its size.
    Value* skew = builder_.CreateAnd(builder_.CreatePtrToInt(array_, room->getType()), bytes_ - 1);
    room_ = builder_.CreateSelect(builder_.CreateIsNull(skew), room, builder_.getInt64(0));
  }

  void redirect(AtomicRMWInst& atomic) {
    BasicBlock* before = atomic.getParent();
    BasicBlock* shared = before->splitBasicBlock(&atomic, "shared");
    BasicBlock* after = shared->splitBasicBlock(atomic.getNextNode());
    BasicBlock* beyond = new_block("beyond");
    BasicBlock* grow = new_block("grow");
    BasicBlock* own = new_block("own");
    before->getTerminator()->eraseFromParent();

    builder_.SetInsertPoint(before);
    Value* offset = builder_.CreatePtrDiff(builder_.getInt8Ty(), atomic.getPointerOperand(), array_);
    builder_.CreateCondBr(builder_.CreateICmpULT(offset, load_used()), own, beyond,
                          MDBuilder(span_.getContext()).createBranchWeights(8, 1));
    builder_.SetInsertPoint(beyond);
    builder_.CreateCondBr(builder_.CreateICmpULT(offset, room_), grow, shared);

    builder_.SetInsertPoint(grow);
    Value* used = load_used();
    builder_.CreateStore(unused_vector(), builder_.CreatePtrAdd(bins_, used));
    used = builder_.CreateAdd(used, builder_.getInt64(vector_bytes));
    builder_.CreateStore(used, used_);
    tag_plain_loop(*builder_.CreateCondBr(builder_.CreateICmpULT(offset, used), own, grow));

    builder_.SetInsertPoint(own);
    Value* bin = builder_.CreatePtrAdd(bins_, offset);
    builder_.CreateStore(buildAtomicRMWValue(atomic.getOperation(), builder_, builder_.CreateLoad(type_, bin),
                                             atomic.getValOperand()),
                         bin);
    builder_.CreateBr(after);
  }

  void merge_before(ReturnInst& end) {
    BasicBlock* before = end.getParent();
    BasicBlock* after = before->splitBasicBlock(&end);
    BasicBlock* header = new_block("bins");
    BasicBlock* look = new_block("look");
    BasicBlock* each = new_block("each");
    BasicBlock* merge = new_block("merge");
    BasicBlock* next_bin = new_block("next_bin");
    BasicBlock* next_vector = new_block("next_vector");
    before->getTerminator()->setSuccessor(0, header);

    builder_.SetInsertPoint(header);
    PHINode* first = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    builder_.CreateCondBr(builder_.CreateICmpULT(first, load_used()), look, after);
    builder_.SetInsertPoint(look);
    Value* last = builder_.CreateAdd(first, builder_.getInt64(vector_bytes));
    builder_.CreateCondBr(differs(builder_.CreatePtrAdd(bins_, first), *unused_vector()), each, next_vector);

    builder_.SetInsertPoint(each);
    PHINode* offset = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    Value* bin = builder_.CreatePtrAdd(bins_, offset);
    builder_.CreateCondBr(differs(bin, *identity_), merge, next_bin);
    builder_.SetInsertPoint(merge);
    builder_.CreateAtomicRMW(merging_, builder_.CreatePtrAdd(array_, offset), builder_.CreateLoad(type_, bin),
                             {}, AtomicOrdering::Monotonic);
    builder_.CreateBr(next_bin);
    builder_.SetInsertPoint(next_bin);
    Value* later = builder_.CreateAdd(offset, builder_.getInt64(bytes_));
    tag_plain_loop(*builder_.CreateCondBr(builder_.CreateICmpULT(later, last), each, next_vector));
    builder_.SetInsertPoint(next_vector);
    tag_plain_loop(*builder_.CreateBr(header));

    first->addIncoming(builder_.getInt64(0), before);
    first->addIncoming(last, next_vector);
    offset->addIncoming(first, look);
    offset->addIncoming(later, next_bin);
  }

 private:
  BasicBlock* new_block(StringRef name) { return BasicBlock::Create(span_.getContext(), name, &span_); }
  Value* at(Value* base, std::size_t offset) {
    return builder_.CreateInBoundsPtrAdd(base, builder_.getInt64(offset));
  }
  Value* load_used() { return builder_.CreateLoad(builder_.getInt64Ty(), used_); }
  Constant* unused_vector() const {
    return ConstantVector::getSplat(ElementCount::getFixed(vector_bytes / bytes_), identity_);
  }

  /// By their bits, since 0 and -0 are not the same to a sum.
  Value* differs(Value* address, Constant& unused) {
    Type* bits = builder_.getIntNTy(unused.getType()->getPrimitiveSizeInBits());
    return builder_.CreateICmpNE(builder_.CreateAlignedLoad(bits, address, Align(bytes_)),
                                 builder_.CreateBitCast(&unused, bits));
  }

  Function& span_;
  IRBuilder<> builder_;
  Type* type_;
  std::uint64_t bytes_;
  AtomicRMWInst::BinOp merging_;
  Constant* identity_;
  AllocaInst* bins_;
  /// How many bytes of the bins are cleared, and how many may be.
  AllocaInst* used_;
  Value* room_;
  Value* array_;
};

}  // namespace

void privatize_atomics(Function& span, bool may_reorder) {
  if (none_of(instructions(span), IsaPred<AtomicRMWInst>) || any_of(span, orders_memory)) return;
  std::size_t arrays = 0;
  std::size_t redirected = 0;
  for (const auto& [slot, atomics] : find_arrays(span, may_reorder)) {
    if (++arrays > most_arrays || (redirected += atomics.size()) > most_atomics) return;
    Bins bins(span, slot, *atomics.front());
    for (AtomicRMWInst* atomic : atomics) bins.redirect(*atomic);
    for (ReturnInst* end : instructions_of<ReturnInst>(span)) bins.merge_before(*end);
  }
}

}  // namespace kiln::compiler::cpu
