// Writes code with branches, loops and variables.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/derivative/marks.hpp"
#include "compiler/primitives.hpp"

namespace kiln::compiler::derivative {

/// It always stands before an instruction: a block that is not finished ends in `unreachable`. Its variables
/// are allocas, for a later SROA.
class Emitter : public llvm::IRBuilder<> {
 public:
  using Body = llvm::function_ref<void()>;

  explicit Emitter(llvm::Instruction& before) : IRBuilder(&before) {}
  /// The first place where code can use the instruction's value.
  static llvm::Instruction& after(llvm::Instruction& instruction);
  static llvm::Instruction& start_of(llvm::Function& function);

  llvm::Function& function() const { return *GetInsertBlock()->getParent(); }
  llvm::Module& module() const { return *GetInsertBlock()->getModule(); }

  llvm::BasicBlock* new_block();
  /// Moves there, and keeps the source line.
  void move_to(llvm::Instruction& before);
  void enter(llvm::BasicBlock* block) { move_to(*block->getTerminator()); }
  /// These replace the end of the present block.
  void finish(llvm::Instruction* terminator);
  void jump(llvm::BasicBlock* to) { finish(llvm::BranchInst::Create(to)); }
  void branch(llvm::Value* condition, llvm::BasicBlock* yes, llvm::BasicBlock* no) {
    finish(llvm::BranchInst::Create(yes, no, condition));
  }

  void when(llvm::Value* condition, Body then, Body otherwise = {});
  void repeat_while(llvm::function_ref<llvm::Value*()> condition, Body body);
  /// Calls `body` with a counter, from 0 up to but excluding the signed `count`.
  void count_to(llvm::Value* count, llvm::function_ref<void(llvm::Value*)> body, bool may_unroll = true);

  llvm::AllocaInst* variable(llvm::Type* type);
  /// It gets that value here.
  llvm::AllocaInst* variable(llvm::Value* value);
  llvm::Value* get(llvm::AllocaInst* variable) { return CreateLoad(variable->getAllocatedType(), variable); }
  void set(llvm::AllocaInst* variable, llvm::Value* value) { CreateStore(value, variable); }
  llvm::Value* element(llvm::AllocaInst* array, llvm::Value* index);

  /// Loads from the kernel's arguments.
  llvm::Value* argument(llvm::Type* type, std::uint64_t offset);
  /// Whether a word of 64 bits among them has any of `bits`.
  llvm::Value* has_any(std::uint64_t offset, std::uint64_t bits);

  llvm::Value* call(Primitive primitive, llvm::ArrayRef<llvm::Value*> arguments = {});
  llvm::CallInst* mark(Mark mark, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
    return call_mark(*this, mark, result, arguments);
  }
  /// Calls one of the marks that act on shadows and have no result.
  void change_shadow(Mark change, llvm::Value* address, llvm::Value* operand, llvm::Value* enabled = nullptr);
  llvm::Value* get_shadow(llvm::Value* address, llvm::Type* type);
  void refuse(llvm::Value* condition, llvm::StringRef cause);

  llvm::Value* plus(llvm::Value* value, std::int64_t constant);
  llvm::Value* lesser(llvm::Value* a, llvm::Value* b);
  llvm::Value* greater(llvm::Value* a, llvm::Value* b);
  /// The item's place in its group, and how many items that has, in 32 bits.
  llvm::Value* local_index();
  llvm::Value* local_count();
  llvm::Value* lane();
};

/// Zero, in the form that leaves every sum as it is.
inline llvm::Constant* nothing(llvm::Type* real) { return llvm::ConstantFP::getNegativeZero(real); }

}  // namespace kiln::compiler::derivative
