// Every value becomes a vector, and the blocks stay as they are. LLVM's vectorizer would compute both sides
// of each branch instead, and gives up at a loop.
#include "compiler/targets/cpu/widen.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/link_math.hpp"

namespace kiln::compiler::cpu {
namespace {

using namespace llvm;

bool asks_any_lane(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call != nullptr && call->getCalledOperand()->getName() == any_lane_name;
}

bool is_same_in_all_lanes(const Value& value, SmallPtrSetImpl<const Value*>& seen) {
  if (isa<Constant>(value) || asks_any_lane(value) || !seen.insert(&value).second) return true;
  const auto* instruction = dyn_cast<Instruction>(&value);
  return instruction != nullptr && all_of(instruction->operand_values(), [&](const Value* operand) {
           return is_same_in_all_lanes(*operand, seen);
         });
}

class Widener {
 public:
  explicit Widener(Function& wide)
      : wide_(wide),
        lanes_(cast<FixedVectorType>(wide.getReturnType())->getNumElements()),
        builder_(wide.getContext()) {}

  void run(Function& scalar) {
    const ReversePostOrderTraversal<Function*> order(&scalar);
    for (BasicBlock* block : order) starts_[block] = new_block();
    builder_.SetInsertPoint(&wide_.front());
    // A lane that is turned off holds poison, on which nothing may branch.
    for (auto [narrow, wide] : zip(scalar.args(), wide_.args()))
      values_[&narrow] = builder_.CreateFreeze(&wide);
    for (BasicBlock* block : order) {
      builder_.SetInsertPoint(starts_[block]);
      for (Instruction& instruction : *block) {
        Value* widened = widen(instruction);
        values_[&instruction] = widened;
      }
      ends_[block] = builder_.GetInsertBlock();
    }
    for (BasicBlock* block : order) {
      for (PHINode& phi : block->phis()) {
        for (auto [value, from] : zip(phi.incoming_values(), phi.blocks())) {
          cast<PHINode>(values_[&phi])->addIncoming(vector_of(value), ends_[from]);
        }
      }
    }
  }

 private:
  BasicBlock* new_block() { return BasicBlock::Create(wide_.getContext(), "", &wide_); }
  Type* wide_type(const Value& value) const { return FixedVectorType::get(value.getType(), lanes_); }

  Value* vector_of(Value* value) const {
    auto* constant = dyn_cast<Constant>(value);
    return constant != nullptr ? ConstantVector::getSplat(ElementCount::getFixed(lanes_), constant)
                               : values_.at(value);
  }

  Value* widen(Instruction& instruction) {
    if (isa<PHINode>(instruction)) return builder_.CreatePHI(wide_type(instruction), 2);
    if (auto* call = dyn_cast<CallInst>(&instruction)) return widen_call(*call);
    Instruction* copy = instruction.clone();
    for (Use& operand : copy->operands()) {
      if (auto* block = dyn_cast<BasicBlock>(operand)) {
        operand.set(starts_[block]);
      } else if (isa<BranchInst>(copy)) {
        operand.set(builder_.CreateExtractElement(vector_of(operand), std::uint64_t{0}));
      } else {
        operand.set(vector_of(operand));
      }
    }
    if (!copy->isTerminator()) {
      copy->mutateType(wide_type(instruction));
      copy->dropUnknownNonDebugMetadata();
    }
    return builder_.Insert(copy);
  }

  Value* widen_call(CallInst& call) {
    if (asks_any_lane(call)) {
      return builder_.CreateVectorSplat(lanes_, builder_.CreateOrReduce(vector_of(call.getArgOperand(0))));
    }
    const Intrinsic::ID id = call.getIntrinsicID();
    SmallVector<Value*> arguments;
    for (const Use& argument : call.args()) {
      const bool stays = id != Intrinsic::not_intrinsic &&
                         isVectorIntrinsicWithScalarOpAtArg(id, argument.getOperandNo(), nullptr);
      arguments.push_back(stays ? argument.get() : vector_of(argument));
    }
    return id != Intrinsic::not_intrinsic ? builder_.CreateIntrinsic(wide_type(call), id, arguments)
                                          : call_for_each_lane(call, arguments);
  }

  Value* call_for_each_lane(CallInst& call, MutableArrayRef<Value*> arguments) {
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* loop = new_block();
    builder_.CreateBr(loop);
    builder_.SetInsertPoint(loop);
    PHINode* lane = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    PHINode* so_far = builder_.CreatePHI(wide_type(call), 2);
    for (Value*& argument : arguments) argument = builder_.CreateExtractElement(argument, lane);
    const FunctionCallee callee =
        wide_.getParent()->getOrInsertFunction(call.getCalledOperand()->getName(), call.getFunctionType());
    CallInst* result = builder_.CreateCall(callee, arguments);
    result->setDoesNotAccessMemory();
    result->setDoesNotThrow();
    Value* results = builder_.CreateInsertElement(so_far, result, lane);
    Value* next = builder_.CreateAdd(lane, builder_.getInt32(1));
    lane->addIncoming(builder_.getInt32(0), before);
    lane->addIncoming(next, loop);
    so_far->addIncoming(PoisonValue::get(so_far->getType()), before);
    so_far->addIncoming(results, loop);
    BasicBlock* after = new_block();
    builder_.CreateCondBr(builder_.CreateICmpULT(next, builder_.getInt32(lanes_)), loop, after);
    builder_.SetInsertPoint(after);
    return results;
  }

  Function& wide_;
  unsigned lanes_;
  IRBuilder<> builder_;
  DenseMap<Value*, Value*> values_;
  DenseMap<BasicBlock*, BasicBlock*> starts_, ends_;
};

/// Whether all lanes would take the same path through the function, and it only computes.
bool can_widen(const Function& scalar) {
  return all_of(instructions(scalar), [](const Instruction& instruction) {
    if (instruction.getType()->isVectorTy()) return false;
    if (const auto* branch = dyn_cast<BranchInst>(&instruction)) {
      SmallPtrSet<const Value*, 8> seen;
      return branch->isUnconditional() || is_same_in_all_lanes(*branch->getCondition(), seen);
    }
    if (const auto* call = dyn_cast<CallInst>(&instruction)) {
      return isTriviallyVectorizable(call->getIntrinsicID()) || asks_any_lane(*call) ||
             is_rare_math(*call->getCalledFunction());
    }
    return isa<BinaryOperator, UnaryOperator, CmpInst, CastInst, SelectInst, PHINode, FreezeInst, ReturnInst>(
        instruction);
  });
}

}  // namespace

void widen(Function& scalar, Function& wide) {
  if (!can_widen(scalar)) reportFatalInternalError("kiln: " + scalar.getName() + " is not written for lanes");
  Widener(wide).run(scalar);
}

}  // namespace kiln::compiler::cpu
