// The stack on which an item notes what its stores overwrite, so that the adjoint can take memory back to an
// earlier state. Its *phase* counts the barriers that the item has passed: where items share the memory, they
// undo one phase at a time.
#pragma once

#include "compiler/derivative/needs.hpp"

namespace kiln::compiler::derivative {

class UndoLog {
 public:
  /// A state of the log to come back to.
  struct Point {
    llvm::Value *height, *phase;
  };

  /// Adds what it must know of each write to the kernel and to `needs`. In loops it has `stack_bytes`.
  UndoLog(llvm::Function& kernel, Memory& memory, Needs& needs, const llvm::LoopInfo& loops,
          std::uint64_t stack_bytes);

  bool empty() const { return writes_.empty(); }
  bool covers(const llvm::Instruction& write) const { return writes_.contains(&write); }
  /// The value that it has added to the kernel for a write.
  llvm::Value* place_of(const llvm::Instruction& write) const { return writes_.find(&write)->second.place; }
  bool can_overflow() const { return can_overflow_; }
  bool has_phases() const { return has_phases_; }
  /// Whether a write that it covers is to a variable which lives for one iteration of the loop.
  bool is_confined(const llvm::Instruction& write, const llvm::Loop& loop) const;
  /// The local variables that it restores.
  llvm::SmallVector<llvm::Value*> local_variables() const;

  /// Comes first in the adjoint.
  void start(Emitter& emit);
  /// Precedes a copy of `write`. `value_of` gives the adjoint's copy of a value of the kernel.
  void record(Emitter& emit, llvm::Instruction& write,
              llvm::function_ref<llvm::Value*(llvm::Value*)> value_of);
  void pass_barrier(Emitter& emit);

  Point now(Emitter& emit) const;
  /// Requires that no barrier has been passed since.
  void undo_to(Emitter& emit, llvm::Value* height);
  void forget_to(Emitter& emit, llvm::Value* height) { emit.set(height_, height); }
  /// Undoes the present phase, and waits for the others to do so, at the mirror image of a barrier.
  void step_back(Emitter& emit, Primitive barrier);
  /// Requires that the barriers since then are all of one kind.
  void go_back(Emitter& emit, const Point& point, Primitive barrier);

 private:
  struct Write {
    /// The address, as an offset into a variable or as a number, above the bits of its kind.
    llvm::Value* place;
    /// It is noted in parts of so many bytes.
    std::uint64_t unit;
    Regions regions;
  };

  unsigned number_of(llvm::Value* variable);
  void undo_one(Emitter& emit);

  llvm::MapVector<const llvm::Instruction*, Write> writes_;
  /// Null stands for the operands.
  llvm::SmallVector<llvm::Value*> variables_ = {nullptr};
  /// The lowest bits of the places: four times a variable's number, plus the logarithm of the unit.
  llvm::SmallSetVector<unsigned, 4> kinds_;
  std::uint64_t capacity_ = 0;
  bool can_overflow_ = false, has_phases_ = false;
  llvm::AllocaInst *places_ = nullptr, *bits_ = nullptr, *phases_ = nullptr;
  llvm::AllocaInst *height_ = nullptr, *phase_ = nullptr;
};

}  // namespace kiln::compiler::derivative
