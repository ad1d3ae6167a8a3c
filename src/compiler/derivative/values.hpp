// Where an adjoint keeps the values of its kernel, and their adjoints: each in a variable of its own, so that
// code which runs again sets them again. Cheap integers and addresses are computed where they are used.
#pragma once

#include "compiler/derivative/emitter.hpp"

namespace kiln::compiler::derivative {

class Values {
 public:
  /// The kernel's entry block stays, and so do the values in it.
  explicit Values(Emitter& emit) : emit_(emit), entry_(emit.function().getEntryBlock()) {}

  /// Goes on writing in another block.
  void enter(llvm::BasicBlock* block);

  /// The present value of one of the kernel's. Null stays null.
  llvm::Value* of(llvm::Value* value);
  /// Runs a copy of the instruction.
  void compute(llvm::Instruction& instruction);
  void set(llvm::Instruction& instruction, llvm::Value* value);
  llvm::AllocaInst* variable_of(llvm::Instruction& instruction);

  /// Leaves zero behind.
  llvm::Value* take_adjoint(llvm::Value& value);
  /// `in_loop` says that this adds a term of a loop, in whatever order is the fastest.
  void add_to_adjoint(llvm::Value& value, llvm::Value* term, bool in_loop);

 private:
  /// How many instructions it takes to compute, up to a limit, if it is computed where it is used; else 0.
  unsigned cost_of(llvm::Value* value);
  llvm::Instruction* copy(llvm::Instruction& instruction);
  llvm::AllocaInst* adjoint_of(llvm::Value& value);

  Emitter& emit_;
  llvm::BasicBlock& entry_;
  llvm::DenseMap<llvm::Value*, llvm::AllocaInst*> variables_, adjoints_;
  llvm::DenseMap<llvm::Value*, unsigned> costs_;
  /// What has been computed on the way here, since a phi was last set.
  llvm::DenseMap<llvm::Value*, llvm::Value*> at_hand_;
};

}  // namespace kiln::compiler::derivative
