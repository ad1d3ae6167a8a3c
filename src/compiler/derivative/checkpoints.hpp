// The states of a loop from which its adjoint computes the earlier iterations anew.
//
// A short loop keeps every iteration's. A longer one spreads the free slots over the iterations that are left
// to reverse, so no length is too long, and the work grows slowly: Griewank, "Achieving logarithmic growth of
// temporal and spatial complexity in reverse automatic differentiation", 1992.
#pragma once

#include "compiler/derivative/emitter.hpp"

namespace kiln::compiler::derivative {

class Checkpoints {
 public:
  /// `state` are the variables to keep, and `iteration` is one more. `most_iterations` is 0 if it is unknown.
  Checkpoints(Emitter& emit, llvm::AllocaInst* iteration, llvm::ArrayRef<llvm::AllocaInst*> state,
              unsigned most_iterations);

  /// Keeps the state of iteration 0.
  void start();
  /// Takes the variables to the latest checkpoint at or before `target`, which has fallen by at most one.
  void restore(llvm::Value* target);
  /// Follows each step of `iteration` on its way to `target`.
  void keep_if_due(llvm::Value* target);

 private:
  void keep();
  void plan(llvm::Value* target);

  Emitter& emit_;
  llvm::AllocaInst* iteration_;
  /// Each variable, and its array of slots. The first is `iteration_`.
  llvm::SmallVector<std::pair<llvm::AllocaInst*, llvm::AllocaInst*>> slots_;
  unsigned capacity_;
  bool keeps_all_;
  /// The last slot in use, and the iteration that is to fill the next.
  llvm::AllocaInst *top_, *due_;
};

}  // namespace kiln::compiler::derivative
