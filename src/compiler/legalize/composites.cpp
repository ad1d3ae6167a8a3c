// Takes vectors and aggregates apart. Host calling conventions make most of them.
#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/legalize/passes.hpp"
#include "compiler/rewrite.hpp"

namespace kiln::compiler {
namespace {

using namespace llvm;

unsigned lane_count(const Type& type) {
  return type.isVectorTy() ? cast<FixedVectorType>(type).getNumElements() : 1;
}

/// `width` bits of a vector or scalar, from bit `start`.
Value* read_bits(IRBuilder<>& builder, Value* source, unsigned start, unsigned width) {
  const unsigned lane_width = source->getType()->getScalarSizeInBits();
  Value* result = builder.getIntN(width, 0);
  for (unsigned lane = start / lane_width; lane * lane_width < start + width; ++lane) {
    const unsigned first = lane * lane_width;
    Value* part = source->getType()->isVectorTy() ? builder.CreateExtractElement(source, lane) : source;
    part = builder.CreateLShr(bits_of(builder, part), std::max(first, start) - first);
    part =
        builder.CreateShl(builder.CreateZExtOrTrunc(part, result->getType()), std::max(first, start) - start);
    result = builder.CreateOr(part, result);
  }
  return result;
}

void expand(BitCastInst& cast) {
  IRBuilder<> builder(&cast);
  Type* type = cast.getType();
  const unsigned width = type->getScalarSizeInBits();
  Value* result = PoisonValue::get(type);
  for (unsigned lane = 0; lane < lane_count(*type); ++lane) {
    Value* element = read_bits(builder, cast.getOperand(0), lane * width, width);
    element = builder.CreateBitCast(element, type->getScalarType());
    result = type->isVectorTy() ? builder.CreateInsertElement(result, element, lane) : element;
  }
  replace(cast, result);
}

void expand_reduction(IntrinsicInst& call) {
  IRBuilder<> builder(&call);
  const Intrinsic::ID id = call.getIntrinsicID();
  const unsigned opcode = getArithmeticReductionInstruction(id);
  Value* vector = call.getArgOperand(call.arg_size() - 1);
  Value* result = call.arg_size() == 2 ? call.getArgOperand(0) : nullptr;
  for (unsigned lane = 0; lane < lane_count(*vector->getType()); ++lane) {
    Value* element = builder.CreateExtractElement(vector, lane);
    if (result == nullptr) {
      result = element;
    } else if (Instruction::isBinaryOp(opcode)) {
      result = builder.CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), result, element);
    } else {
      result = builder.CreateBinaryIntrinsic(getMinMaxReductionIntrinsicOp(id), result, element);
    }
  }
  replace(call, result);
}

unsigned member_count(const Type& type) {
  return type.isArrayTy() ? type.getArrayNumElements() : type.getStructNumElements();
}

/// Finds the members of aggregates one level at a time, making the instructions that it needs.
class Members {
 public:
  /// Null if `aggregate` comes from something that cannot be taken apart.
  Value* get(Value* aggregate, unsigned index) {
    if (auto* constant = dyn_cast<Constant>(aggregate)) return constant->getAggregateElement(index);
    if (Value* known = members_.lookup({aggregate, index})) return known;
    auto* definition = dyn_cast<Instruction>(aggregate);
    Value* member = definition != nullptr ? make(*definition, index) : nullptr;
    return members_[{aggregate, index}] = member;
  }

  Value* extract(IRBuilder<>& builder, Value* aggregate, ArrayRef<unsigned> path) {
    for (const unsigned index : path) {
      Value* member = get(aggregate, index);
      aggregate = member != nullptr ? member : builder.CreateExtractValue(aggregate, index);
    }
    return aggregate;
  }

  void store(IRBuilder<>& builder, Value* value, Value* address, Align alignment) {
    if (!value->getType()->isAggregateType()) {
      builder.CreateAlignedStore(value, address, alignment);
      return;
    }
    for (unsigned i = 0; i < member_count(*value->getType()); ++i) {
      ConstantInt* offset = offset_of(builder, value->getType(), i);
      store(builder, extract(builder, value, i), builder.CreatePtrAdd(address, offset),
            commonAlignment(alignment, offset->getZExtValue()));
    }
  }

 private:
  static ConstantInt* offset_of(IRBuilder<>& builder, Type* type, unsigned index) {
    const DataLayout& layout = builder.GetInsertBlock()->getDataLayout();
    return builder.getInt64(
        layout.getIndexedOffsetInType(type, {builder.getInt32(0), builder.getInt32(index)}));
  }

  Value* make(Instruction& aggregate, unsigned index) {
    IRBuilder<> builder(&aggregate);
    Type* type = ExtractValueInst::getIndexedType(aggregate.getType(), index);
    if (auto* insert = dyn_cast<InsertValueInst>(&aggregate)) {
      const ArrayRef<unsigned> path = insert->getIndices();
      if (path.front() == index && path.size() == 1) return insert->getInsertedValueOperand();
      Value* before = extract(builder, insert->getAggregateOperand(), index);
      if (path.front() != index) return before;
      return builder.CreateInsertValue(before, insert->getInsertedValueOperand(), path.drop_front());
    }
    if (auto* part = dyn_cast<ExtractValueInst>(&aggregate)) {
      return extract(builder, extract(builder, part->getAggregateOperand(), part->getIndices()), index);
    }
    if (auto* load = dyn_cast<LoadInst>(&aggregate)) {
      ConstantInt* offset = offset_of(builder, load->getType(), index);
      return builder.CreateAlignedLoad(type, builder.CreatePtrAdd(load->getPointerOperand(), offset),
                                       commonAlignment(load->getAlign(), offset->getZExtValue()));
    }
    if (auto* select = dyn_cast<SelectInst>(&aggregate)) {
      Value* if_true = extract(builder, select->getTrueValue(), index);
      return builder.CreateSelect(select->getCondition(), if_true,
                                  extract(builder, select->getFalseValue(), index));
    }
    if (auto* phi = dyn_cast<PHINode>(&aggregate)) {
      PHINode* member = builder.CreatePHI(type, phi->getNumIncomingValues());
      members_[{phi, index}] = member;
      for (const auto& [value, from] : zip(phi->incoming_values(), phi->blocks())) {
        builder.SetInsertPoint(from->getTerminator());
        member->addIncoming(extract(builder, value, index), from);
      }
      return member;
    }
    return isa<FreezeInst>(aggregate) ? extract(builder, aggregate.getOperand(0), index) : nullptr;
  }

  DenseMap<std::pair<Value*, unsigned>, WeakTrackingVH> members_;
};

}  // namespace

void expand_vector_operations(Function& function) {
  for (BitCastInst* cast : instructions_of<BitCastInst>(function)) {
    if (cast->getSrcTy()->isVectorTy() || cast->getDestTy()->isVectorTy()) expand(*cast);
  }
  for (IntrinsicInst* call : instructions_of<IntrinsicInst>(function)) {
    if (call->getCalledFunction()->getName().starts_with("llvm.vector.reduce.")) {
      expand_reduction(*call);
    }
  }
}

void split_aggregates(Function& function) {
  Members members;
  for (StoreInst* store : instructions_of<StoreInst>(function)) {
    if (!store->getValueOperand()->getType()->isAggregateType()) continue;
    IRBuilder<> builder(store);
    members.store(builder, store->getValueOperand(), store->getPointerOperand(), store->getAlign());
    store->eraseFromParent();
  }
  for (ExtractValueInst* part : instructions_of<ExtractValueInst>(function)) {
    if (part->getType()->isAggregateType()) continue;
    IRBuilder<> builder(part);
    replace(*part, members.extract(builder, part->getAggregateOperand(), part->getIndices()));
  }
}

}  // namespace kiln::compiler
