#include "compiler/targets/amdgcn/reload.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

namespace kiln::compiler::amdgcn {
namespace {

using namespace llvm;

/// The longest chain of instructions that is worth repeating: an address, a load and a few steps more.
constexpr int max_steps = 6;

bool follows_from_arguments(const Value* value, int steps = max_steps) {
  if (isa<Constant, Argument>(value)) return true;
  const auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr || steps == 0) return false;
  const auto* load = dyn_cast<LoadInst>(instruction);
  const bool is_repeatable =
      load != nullptr
          ? load->isSimple() && isa<Argument>(load->getPointerOperand()->stripInBoundsConstantOffsets())
          : isa<CmpInst, CastInst, GetElementPtrInst, SelectInst, BinaryOperator>(instruction) &&
                !instruction->isIntDivRem() && !instruction->getType()->isFPOrFPVectorTy();
  return is_repeatable && all_of(instruction->operands(), [&](const Value* operand) {
           return follows_from_arguments(operand, steps - 1);
         });
}

/// Makes each value anew in one block.
class Reloader {
 public:
  /// Calls come in the order of their places.
  Value* reload(Value* value, Instruction& place) {
    if (isa<Constant>(value)) return value;
    if (Value* known = copies_.lookup(value)) return known;
    Instruction* copy = isa<Argument>(value) ? disguise(*value) : cast<Instruction>(value)->clone();
    if (!isa<Argument>(value)) {
      for (Use& operand : copy->operands()) operand.set(reload(operand, place));
    }
    copy->insertBefore(place.getIterator());
    return copies_[value] = copy;
  }

 private:
  /// Empty assembly that returns the address. Without it the code generator would merge the reads again.
  static Instruction* disguise(Value& address) {
    auto* type = FunctionType::get(address.getType(), address.getType(), false);
    CallInst* call = CallInst::Create(InlineAsm::get(type, "", "=s,0", true), &address);
    call->setOnlyAccessesInaccessibleMemory();
    call->setDoesNotThrow();
    return call;
  }

  DenseMap<Value*, Value*> copies_;
};

Instruction& place_for(const Use& use, const LoopInfo& loops) {
  auto* place = cast<Instruction>(use.getUser());
  if (auto* phi = dyn_cast<PHINode>(place)) place = phi->getIncomingBlock(use)->getTerminator();
  const Loop* loop = loops.getLoopFor(place->getParent());
  if (loop == nullptr || !loop->isInnermost() || loop->getLoopPredecessor() == nullptr) return *place;
  return *loop->getLoopPredecessor()->getTerminator();
}

}  // namespace

void reload_arguments(Function& entry) {
  const LoopInfo loops{DominatorTree(entry)};
  DenseMap<Instruction*, SmallVector<Use*>> uses_at;
  for (Instruction& user : instructions(entry)) {
    if (follows_from_arguments(&user)) continue;
    for (Use& use : user.operands()) {
      auto* value = dyn_cast<Instruction>(use);
      if (value == nullptr || !follows_from_arguments(value)) continue;
      Instruction& place = place_for(use, loops);
      if (place.getParent() != value->getParent()) uses_at[&place].push_back(&use);
    }
  }
  SmallVector<WeakTrackingVH> replaced;
  for (BasicBlock& block : entry) {
    Reloader reloader;
    for (Instruction& place : block) {
      for (Use* use : uses_at.lookup(&place)) {
        replaced.emplace_back(use->get());
        use->set(reloader.reload(use->get(), place));
      }
    }
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}

}  // namespace kiln::compiler::amdgcn
