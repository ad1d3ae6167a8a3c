// Left to itself, the back end widens an odd integer without masking it, and guesses what a phi of pointers
// points to. So this makes every such step explicit, and refuses any instruction that it does not know.
#include "compiler/targets/spirv/body.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstVisitor.h>
#include <llvm/IR/NoFolder.h>

#include "compiler/legalize/passes.hpp"
#include "compiler/targets/spirv/builtins.hpp"
#include "kiln/detail/abi/spirv.hpp"

namespace kiln::compiler::spirv {
namespace {

using namespace llvm;

unsigned width_of(const Value& integer) { return integer.getType()->getIntegerBitWidth(); }

/// Each `visit` gives the copy of an instruction, or null if it has none.
class BodyTranslator : public InstVisitor<BodyTranslator, Value*> {
 public:
  BodyTranslator(Function& copy, Mapping& mapping)
      : copy_(copy), mapping_(mapping), builder_(copy.getContext()) {}

  Error translate(Function& function) {
    // SPIR-V wants each block after those that dominate it.
    const ReversePostOrderTraversal<Function*> order(&function);
    for (BasicBlock* block : order)
      mapping_.values[block] = BasicBlock::Create(copy_.getContext(), "", &copy_);
    for (BasicBlock* block : order) {
      builder_.SetInsertPoint(block_for(block));
      for (Instruction& instruction : *block) {
        Value* result = is_known(instruction) ? visit(instruction) : nullptr;
        if (result == nullptr) return explain(instruction);
        mapping_.values[&instruction] = result;
      }
    }
    for (const auto& [phi, copy] : phis_) fill(*phi, *copy);
    return Error::success();
  }

  static Value* visitInstruction(Instruction& /*instruction*/) { return nullptr; }

  Value* visitBranchInst(BranchInst& branch) {
    BasicBlock* first = block_for(branch.getSuccessor(0));
    if (branch.isUnconditional() || branch.getSuccessor(0) == branch.getSuccessor(1))
      return builder_.CreateBr(first);
    return builder_.CreateCondBr(value(branch.getCondition()), first, block_for(branch.getSuccessor(1)));
  }

  Value* visitReturnInst(ReturnInst& end) {
    return end.getReturnValue() != nullptr ? builder_.CreateRet(value(end.getReturnValue()))
                                           : builder_.CreateRetVoid();
  }

  Value* visitUnreachableInst(UnreachableInst& /*end*/) { return builder_.CreateUnreachable(); }

  Value* visitPHINode(PHINode& phi) {
    const IRBuilderBase::InsertPoint end = builder_.saveIP();
    builder_.SetInsertPoint(end.getBlock(), end.getBlock()->getFirstNonPHIIt());
    PHINode* copy = builder_.CreatePHI(phi.getType()->isPointerTy() ? builder_.getInt64Ty() : type(phi), 2);
    builder_.restoreIP(end);
    phis_.emplace_back(&phi, copy);
    return builder_.CreateBitOrPointerCast(copy, type(phi));
  }

  Value* visitSelectInst(SelectInst& select) {
    Value* if_true = plain(select.getTrueValue());
    Value* if_false = plain(select.getFalseValue());
    return builder_.CreateBitOrPointerCast(
        builder_.CreateSelect(value(select.getCondition()), if_true, if_false), type(select));
  }

  Value* visitFreezeInst(FreezeInst& freeze) { return value(freeze.getOperand(0)); }

  Value* visitAllocaInst(AllocaInst& storage) {
    const std::optional<TypeSize> bytes = storage.getAllocationSize(storage.getDataLayout());
    if (!bytes) return nullptr;
    auto* copy = new AllocaInst(storage_type(copy_.getContext(), *bytes), 0, nullptr,
                                std::max(storage.getAlign(), Align(4)));
    copy->insertInto(&copy_.getEntryBlock(), copy_.getEntryBlock().begin());
    // Without this mark, the vectorizer of Intel's CPU runtime loses the stores that fill an array.
    IRBuilder<>(copy->getParent(), std::next(copy->getIterator())).CreateLifetimeStart(copy);
    return copy;
  }

  Value* visitGetElementPtrInst(GetElementPtrInst& address) {
    if (!address.getSourceElementType()->isIntegerTy(8) || address.getNumIndices() != 1) return nullptr;
    Value* offset = resize(integer(address.getOperand(1), true), builder_.getInt64Ty(), true);
    return builder_.CreatePtrAdd(value(address.getPointerOperand()), offset);
  }

  Value* visitLoadInst(LoadInst& load) {
    return builder_.CreateAlignedLoad(type(load), value(load.getPointerOperand()), load.getAlign(),
                                      load.isVolatile());
  }

  Value* visitStoreInst(StoreInst& store) {
    return builder_.CreateAlignedStore(value(store.getValueOperand()), value(store.getPointerOperand()),
                                       store.getAlign(), store.isVolatile());
  }

  Value* visitExtractElementInst(ExtractElementInst& lane) {
    return builder_.CreateExtractElement(value(lane.getVectorOperand()), value(lane.getIndexOperand()));
  }

  Value* visitInsertElementInst(InsertElementInst& lane) {
    return builder_.CreateInsertElement(value(lane.getOperand(0)), value(lane.getOperand(1)),
                                        value(lane.getOperand(2)));
  }

  Value* visitUnaryOperator(UnaryOperator& negation) {
    return is_real(negation) ? builder_.CreateFNeg(value(negation.getOperand(0))) : nullptr;
  }

  Value* visitBinaryOperator(BinaryOperator& operation) {
    const Instruction::BinaryOps opcode = operation.getOpcode();
    Value* a = operation.getOperand(0);
    Value* b = operation.getOperand(1);
    if (is_real(operation)) return builder_.CreateBinOpFMF(opcode, value(a), value(b), &operation);
    if (!operation.getType()->isIntegerTy()) return nullptr;
    if (operation.isBitwiseLogicOp()) return builder_.CreateBinOp(opcode, value(a), value(b));
    const bool is_signed = is_contained({Instruction::SDiv, Instruction::SRem, Instruction::AShr}, opcode);
    a = integer(a, is_signed);
    b = integer(b, is_signed && !operation.isShift());
    return wrap(builder_.CreateBinOp(opcode, a, b), operation);
  }

  Value* visitICmpInst(ICmpInst& test) {
    Value* a = integer(test.getOperand(0), test.isSigned());
    return builder_.CreateICmp(test.getPredicate(), a, integer(test.getOperand(1), test.isSigned()));
  }

  Value* visitFCmpInst(FCmpInst& test) {
    if (!is_real(*test.getOperand(0))) return nullptr;
    return builder_.CreateFCmp(test.getPredicate(), value(test.getOperand(0)), value(test.getOperand(1)));
  }

  // The vectorizer of Intel's CPU runtime gives all lanes one address for a private array, unless it seems to
  // depend on the item: seed 7427 in tests/fuzz/kept.cpp. Other drivers leave the constant 0, and fold all
  // this away.
  Value* visitPtrToIntInst(PtrToIntInst& cast) {
    if (!isa<AllocaInst>(getUnderlyingObject(cast.getPointerOperand()))) return visitCastInst(cast);
    Value* item = call_builtin(builder_, {"kiln_local_id", builder_.getInt64Ty(), {builder_.getInt32(0)}});
    Value* is_needed = specialization_constant(builder_, detail::spirv_abi::private_addresses_vary);
    Value* zero =
        builder_.CreateMul(builder_.CreateLShr(item, 16), builder_.CreateZExt(is_needed, item->getType()));
    Value* address = builder_.CreatePtrToInt(builder_.CreatePtrAdd(value(cast.getPointerOperand()), zero),
                                             builder_.getInt64Ty());
    return wrap(resize(address, arithmetic_type(cast), false), cast);
  }

  Value* visitCastInst(CastInst& cast) {
    Value* x = cast.getOperand(0);
    const Instruction::CastOps opcode = cast.getOpcode();
    switch (opcode) {
      case Instruction::BitCast:
        return builder_.CreateBitCast(value(x), type(cast));
      case Instruction::IntToPtr:
        return builder_.CreateIntToPtr(resize(integer(x, false), builder_.getInt64Ty(), false), type(cast));
      case Instruction::Trunc:
      case Instruction::ZExt:
      case Instruction::PtrToInt:
      case Instruction::PtrToAddr:
      case Instruction::SExt: {
        const bool is_signed = opcode == Instruction::SExt;
        return wrap(resize(integer(x, is_signed), arithmetic_type(cast), is_signed), cast);
      }
      case Instruction::SIToFP:
      case Instruction::UIToFP:
        return is_real(cast)
                   ? builder_.CreateCast(opcode, integer(x, opcode == Instruction::SIToFP), type(cast))
                   : nullptr;
      case Instruction::FPToSI:
      case Instruction::FPToUI:
        return is_real(*x) ? wrap(builder_.CreateCast(opcode, value(x), arithmetic_type(cast)), cast)
                           : nullptr;
      default:
        return is_real(*x) && is_real(cast) ? builder_.CreateCast(opcode, value(x), type(cast)) : nullptr;
    }
  }

  Value* visitCallInst(CallInst& call) {
    const auto arguments = map_to_vector(call.args(), [&](Value* argument) { return value(argument); });
    if (Value* helper = mapping_.values.lookup(call.getCalledOperand())) {
      CallInst* copy = builder_.CreateCall(cast<Function>(helper), arguments);
      copy->setCallingConv(CallingConv::SPIR_FUNC);
      return copy;
    }
    const StringRef name = callee_name(call);
    if (name == group_shape_name) return mapping_.group_shape;
    return call_builtin(builder_, {name, type(call), arguments});
  }

 private:
  static Error explain(const Instruction& instruction) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    const std::string what = call != nullptr ? "a call to " + call->getCalledOperand()->getName().str()
                                             : "this '" + std::string(instruction.getOpcodeName()) + "'";
    return refusal(instruction, "SPIR-V cannot express " + what);
  }

  bool is_known(const Instruction& instruction) const {
    const auto is_known_operand = [&](const Value* operand) {
      return isa<BasicBlock>(operand) || (type(*operand) != nullptr && !isa<ConstantExpr>(operand));
    };
    return !instruction.isAtomic() && type(instruction) != nullptr &&
           all_of(instruction.operand_values(), is_known_operand);
  }

  Type* type(const Value& original) const { return mapping_.translate(original.getType()); }
  bool is_real(const Value& original) const { return type(original)->isFloatingPointTy(); }
  BasicBlock* block_for(BasicBlock* block) const {
    return cast_or_null<BasicBlock>(mapping_.values.lookup(block));
  }

  /// SPIR-V does not compute with its booleans.
  Type* arithmetic_type(const Value& original) {
    return original.getType()->isIntegerTy(1) ? builder_.getInt32Ty() : type(original);
  }

  Constant* constant(Constant& original) const {
    Type* translated = type(original);
    if (const auto* vector = dyn_cast<FixedVectorType>(translated)) {
      return ConstantVector::get(map_to_vector(seq(vector->getNumElements()), [&](unsigned lane) {
        return constant(*original.getAggregateElement(lane));
      }));
    }
    if (auto* real = dyn_cast<ConstantFP>(&original)) {
      return is_real(*real) ? real : ConstantInt::get(translated, real->getValue().bitcastToAPInt());
    }
    const auto* number = dyn_cast<ConstantInt>(&original);
    return number != nullptr ? ConstantInt::get(translated, number->getZExtValue())
                             : Constant::getNullValue(translated);
  }

  Value* value(Value* original) {
    if (Value* copy = mapping_.values.lookup(original)) return copy;
    if (original->getType()->isPointerTy())
      return builder_.CreateIntToPtr(builder_.getInt64(0), type(*original));
    return constant(*cast<Constant>(original));
  }

  /// Its value, with a pointer as an integer.
  Value* plain(Value* original) {
    Value* copy = value(original);
    return copy->getType()->isPointerTy() ? builder_.CreatePtrToInt(copy, builder_.getInt64Ty()) : copy;
  }

  /// An integer or a pointer, extended to a width that SPIR-V computes in.
  Value* integer(Value* original, bool is_signed) {
    Value* copy = plain(original);
    if (original->getType()->isPointerTy()) return copy;
    copy = resize(copy, arithmetic_type(*original), false);
    return is_signed ? extend_in_place(copy, width_of(*original), true) : copy;
  }

  /// Fills all but the lowest `width` bits, with the sign or with zeros.
  Value* extend_in_place(Value* number, unsigned width, bool is_signed) {
    if (width >= width_of(*number)) return number;
    const unsigned spare = width_of(*number) - width;
    return is_signed ? builder_.CreateAShr(builder_.CreateShl(number, spare), spare)
                     : builder_.CreateAnd(number, maskTrailingOnes<std::uint64_t>(width));
  }

  /// Never casts a cast: the back end would merge the two, and lose track of the widths.
  Value* resize(Value* number, Type* to, bool is_signed) {
    if (number->getType() == to) return number;
    if (!isa<TruncInst, ZExtInst, SExtInst>(number)) return builder_.CreateIntCast(number, to, is_signed);
    Value* resized = builder_.CreateIntCast(cast<CastInst>(number)->getOperand(0), to, isa<SExtInst>(number));
    return extend_in_place(resized, width_of(*number), is_signed);
  }

  /// Drops the bits of `result` that `original` does not have.
  Value* wrap(Value* result, const Value& original) {
    result = extend_in_place(result, width_of(original), false);
    return width_of(original) == 1 ? builder_.CreateIsNotNull(result) : result;
  }

  void fill(PHINode& phi, PHINode& copy) {
    for (const auto& [incoming, block] : zip(phi.incoming_values(), phi.blocks())) {
      BasicBlock* from = block_for(block);
      if (from == nullptr || copy.getBasicBlockIndex(from) >= 0) continue;
      builder_.SetInsertPoint(from->getTerminator());
      copy.addIncoming(plain(incoming), from);
    }
  }

  Function& copy_;
  Mapping& mapping_;
  IRBuilder<NoFolder> builder_;
  SmallVector<std::pair<PHINode*, PHINode*>> phis_;
};

}  // namespace

Type* Mapping::translate(Type* type) const {
  LLVMContext& context = type->getContext();
  if (type->isPointerTy()) {
    const bool in_arguments =
        type->getPointerAddressSpace() == static_cast<unsigned>(AddressSpace::arguments);
    return in_arguments ? PointerType::get(context, static_cast<unsigned>(argument_space)) : type;
  }
  if (auto* vector = dyn_cast<FixedVectorType>(type)) {
    Type* element = translate(vector->getElementType());
    const unsigned lanes = vector->getNumElements();
    return element != nullptr && lanes >= 2 && lanes <= 4 ? FixedVectorType::get(element, lanes) : nullptr;
  }
  if (type->isVoidTy() || type->isIntegerTy(1) || type->isFloatTy() || (type->isDoubleTy() && !soft_double))
    return type;
  const std::uint64_t width = type->getPrimitiveSizeInBits();
  return width != 0 && width <= 64 ? Type::getIntNTy(context, std::max<std::uint64_t>(bit_ceil(width), 8))
                                   : nullptr;
}

ArrayType* storage_type(LLVMContext& context, std::uint64_t bytes) {
  return ArrayType::get(Type::getInt32Ty(context), std::max<std::uint64_t>(divideCeil(bytes, 4), 1));
}

Error translate_body(Function& function, Function& copy, Mapping& mapping) {
  return BodyTranslator(copy, mapping).translate(function);
}

}  // namespace kiln::compiler::spirv
