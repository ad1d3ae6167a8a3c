#include "compiler/derivative/emitter.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/exceptions.hpp"

namespace kiln::compiler::derivative {

using namespace llvm;

Instruction& Emitter::after(Instruction& instruction) { return **instruction.getInsertionPointAfterDef(); }

Instruction& Emitter::start_of(Function& function) {
  return *function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
}

BasicBlock* Emitter::new_block() {
  BasicBlock* block = BasicBlock::Create(getContext(), "", &function());
  IRBuilder<>(block).CreateUnreachable();
  return block;
}

void Emitter::move_to(Instruction& before) {
  const DebugLoc line = getCurrentDebugLocation();
  SetInsertPoint(&before);
  SetCurrentDebugLocation(line);
}

void Emitter::finish(Instruction* terminator) {
  BasicBlock* block = GetInsertBlock();
  block->getTerminator()->eraseFromParent();
  terminator->insertInto(block, block->end());
  terminator->setDebugLoc(getCurrentDebugLocation());
  move_to(*terminator);
}

void Emitter::when(Value* condition, Body then, Body otherwise) {
  if (const auto* known = dyn_cast<ConstantInt>(condition)) {
    if (const Body taken = known->isOne() ? then : otherwise) taken();
    return;
  }
  BasicBlock* rest = GetInsertBlock()->splitBasicBlock(GetInsertPoint());
  BasicBlock* yes = new_block();
  BasicBlock* no = otherwise ? new_block() : rest;
  enter(rest->getSinglePredecessor());
  branch(condition, yes, no);
  for (const auto& [block, body] : {std::pair{yes, then}, std::pair{no, otherwise}}) {
    if (!body) continue;
    enter(block);
    body();
    jump(rest);
  }
  move_to(rest->front());
}

void Emitter::repeat_while(function_ref<Value*()> condition, Body body) {
  BasicBlock* rest = GetInsertBlock()->splitBasicBlock(GetInsertPoint());
  BasicBlock* header = new_block();
  BasicBlock* inside = new_block();
  enter(rest->getSinglePredecessor());
  jump(header);
  enter(header);
  branch(condition(), inside, rest);
  enter(inside);
  body();
  jump(header);
  move_to(rest->front());
}

void Emitter::count_to(Value* count, function_ref<void(Value*)> body, bool may_unroll) {
  AllocaInst* counter = variable(ConstantInt::get(count->getType(), 0));
  BasicBlock* last = nullptr;
  repeat_while([&] { return CreateICmpSLT(get(counter), count); },
               [&] {
                 Value* now = get(counter);
                 body(now);
                 set(counter, CreateAdd(now, ConstantInt::get(count->getType(), 1), "", true, true));
                 last = GetInsertBlock();
               });
  if (may_unroll) return;
  MDNode* rolled = MDNode::get(getContext(), MDString::get(getContext(), "llvm.loop.unroll.disable"));
  MDNode* properties = MDNode::getDistinct(getContext(), {nullptr, rolled});
  properties->replaceOperandWith(0, properties);
  last->getTerminator()->setMetadata(LLVMContext::MD_loop, properties);
}

AllocaInst* Emitter::variable(Type* type) {
  return new AllocaInst(type, 0, "", function().getEntryBlock().begin());
}

AllocaInst* Emitter::variable(Value* value) {
  AllocaInst* made = variable(value->getType());
  set(made, value);
  return made;
}

Value* Emitter::element(AllocaInst* array, Value* index) {
  return CreateInBoundsGEP(array->getAllocatedType()->getArrayElementType(), array, index);
}

Value* Emitter::argument(Type* type, std::uint64_t offset) {
  return CreateAlignedLoad(type, CreateInBoundsPtrAdd(function().getArg(0), getInt64(offset)),
                           commonAlignment(Align(8), offset));
}

Value* Emitter::has_any(std::uint64_t offset, std::uint64_t bits) {
  return CreateIsNotNull(CreateAnd(argument(getInt64Ty(), offset), bits));
}

Value* Emitter::call(Primitive primitive, ArrayRef<Value*> arguments) {
  return CreateCall(&declare(module(), primitive), arguments);
}

void Emitter::change_shadow(Mark change, Value* address, Value* operand, Value* enabled) {
  mark(change, getVoidTy(), {address, operand, enabled != nullptr ? enabled : getTrue()});
}

Value* Emitter::get_shadow(Value* address, Type* type) { return mark(Mark::get, type, {address, getTrue()}); }

void Emitter::refuse(Value* condition, StringRef cause) {
  mark(Mark::refuse, getVoidTy(), condition)->addFnAttr(Attribute::get(getContext(), cause_attribute, cause));
}

Value* Emitter::plus(Value* value, std::int64_t constant) {
  return constant == 0 ? value : CreateNSWAdd(value, ConstantInt::getSigned(value->getType(), constant));
}

Value* Emitter::lesser(Value* a, Value* b) { return CreateBinaryIntrinsic(Intrinsic::smin, a, b); }

Value* Emitter::greater(Value* a, Value* b) { return CreateBinaryIntrinsic(Intrinsic::smax, a, b); }

Value* Emitter::local_index() {
  Value* index = call(Primitive::local_id, getInt32(2));
  for (const unsigned dimension : {1, 0}) {
    index = CreateMul(index, call(Primitive::local_size, getInt32(dimension)));
    index = CreateAdd(index, call(Primitive::local_id, getInt32(dimension)));
  }
  return index;
}

Value* Emitter::local_count() {
  Value* count = call(Primitive::local_size, getInt32(0));
  for (const unsigned dimension : {1, 2})
    count = CreateMul(count, call(Primitive::local_size, getInt32(dimension)));
  return count;
}

Value* Emitter::lane() {
  Value* index = local_index();
  return CreateAnd(index, plus(call(Primitive::subgroup_width), -1));
}

}  // namespace kiln::compiler::derivative
