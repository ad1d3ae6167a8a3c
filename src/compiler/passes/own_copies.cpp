#include "compiler/passes/own_copies.hpp"

#include <optional>

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/functions.hpp"
#include "compiler/primitives.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

/// Follows an object's address through registers and private variables, to see what is done with it.
class AddressUses {
 public:
  AddressUses(const CallInst& wrapper, bool in_kernel) : in_kernel_(in_kernel) {
    derived_.insert(&wrapper);
    for (std::size_t next = 0; next < derived_.size(); ++next) {
      for (const Use& use : derived_[next]->uses()) visit(use);
    }
  }

  bool may_store() const { return may_store_; }
  bool leaves_function() const { return leaves_function_; }

 private:
  /// A place in a private variable. An unknown offset stands for all of them.
  struct Place {
    const Value* variable;
    std::optional<std::int64_t> offset;
    bool operator==(const Place&) const = default;
  };

  void visit(const Use& use) {
    const auto& user = *cast<Instruction>(use.getUser());
    if (const auto* store = dyn_cast<StoreInst>(&user); store != nullptr && use.getOperandNo() == 0) {
      keep_at(place_of(*store->getPointerOperand(), user));
    } else if (isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst, MemIntrinsic>(user)) {
      may_store_ |= use.getOperandNo() == (isa<StoreInst>(user) ? 1U : 0U);
    } else if (isa<ReturnInst>(user)) {
      leaves_function_ = true;
    } else if (const auto* call = dyn_cast<CallInst>(&user)) {
      visit_call(*call, use.getOperandNo());
    } else if (isa<GetElementPtrInst>(user) ? use.getOperandNo() == 0 : !isa<LoadInst, CmpInst>(user)) {
      derived_.insert(&user);
    }
  }

  void visit_call(const CallInst& call, unsigned argument) {
    const std::optional<Primitive> primitive = primitive_called(call);
    if (primitive == Primitive::own_copy || (!primitive && !isa<IntrinsicInst>(call))) {
      leaves_function_ = true;
      may_store_ |=
          in_kernel_ && !primitive && kept_callee(call) != nullptr && !call.onlyReadsMemory(argument);
    } else if (call.getType()->isPointerTy()) {
      derived_.insert(&call);
    }
  }

  static Place place_of(const Value& address, const Instruction& access) {
    std::int64_t offset = 0;
    const Value* base = GetPointerBaseWithConstantOffset(&address, offset, access.getDataLayout());
    const Value* variable = getUnderlyingObject(base, 0);
    return {variable, variable == base ? std::optional(offset) : std::nullopt};
  }

  /// The address is stored at `place`, so whatever is read from there may be the address too.
  void keep_at(const Place& place) {
    const auto* variable = dyn_cast<AllocaInst>(place.variable);
    leaves_function_ |= variable == nullptr && !in_kernel_;
    if (variable == nullptr || is_contained(kept_, place)) return;
    kept_.push_back(place);
    for (const Instruction& access : instructions(*variable->getFunction())) {
      if (const auto* load = dyn_cast<LoadInst>(&access)) {
        const Place read = place_of(*load->getPointerOperand(), access);
        const bool overlaps = !read.offset || !place.offset || read.offset == place.offset ||
                              load->getType()->isAggregateType();
        if (read.variable == variable && overlaps && can_hold_address(*load)) derived_.insert(load);
      } else if (const auto* copy = dyn_cast<MemTransferInst>(&access)) {
        if (getUnderlyingObject(copy->getSource(), 0) == variable) {
          keep_at({getUnderlyingObject(copy->getDest(), 0), std::nullopt});
        }
      }
    }
  }

  static bool can_hold_address(const LoadInst& load) {
    return !load.getType()->isFPOrFPVectorTy() &&
           load.getDataLayout().getTypeStoreSize(load.getType()) >= load.getDataLayout().getPointerSize();
  }

  bool in_kernel_;
  SetVector<const Value*> derived_;
  SmallVector<Place> kept_;
  bool may_store_ = false;
  bool leaves_function_ = false;
};

Value* make_copy(CallInst& wrapper) {
  const std::uint64_t bytes = cast<ConstantInt>(wrapper.getArgOperand(1))->getZExtValue();
  const Align alignment = cast<ConstantInt>(wrapper.getArgOperand(2))->getAlignValue();
  IRBuilder<> builder(&wrapper.getFunction()->getEntryBlock().front());
  AllocaInst* copy = builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), bytes));
  copy->setAlignment(alignment);
  builder.SetInsertPoint(&wrapper);
  builder.CreateMemCpy(copy, alignment, wrapper.getArgOperand(0), alignment, bytes);
  return copy;
}

}  // namespace

void resolve_own_copies(Function& function, bool is_kernel) {
  SmallVector<CallInst*> wrappers;
  for (Instruction& instruction : instructions(function)) {
    if (primitive_called(instruction) == Primitive::own_copy)
      wrappers.push_back(cast<CallInst>(&instruction));
  }
  // Parts before wholes, since a part's copy takes its stores away from the whole.
  for (CallInst* wrapper : reverse(wrappers)) {
    const AddressUses uses(*wrapper, is_kernel);
    if (uses.leaves_function() && !is_kernel) continue;
    wrapper->replaceAllUsesWith(uses.may_store() ? make_copy(*wrapper) : wrapper->getArgOperand(0));
    wrapper->eraseFromParent();
  }
}

}  // namespace kiln::compiler
