// The collectives that the CPU lowering does itself: sums and extrema of numbers.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/primitives.hpp"
#include "kiln/detail/abi/folds.hpp"

namespace kiln::compiler::cpu {

/// A call of `kiln_group_fold` or `kiln_subgroup_fold`.
class Fold {
 public:
  explicit Fold(llvm::CallInst& call);

  llvm::CallInst& call() const { return *call_; }
  /// Whether it adds `float`s, whose rounding errors grow quickly with their number.
  bool is_float_sum() const { return op_ == detail::FoldOp::plus && type_->isFloatTy(); }

  /// If the folded value is a variable of `loop` that takes in terms by the fold's own operation, and has no
  /// other use, that variable. Then it does not matter which item takes which term, nor in what order.
  llvm::PHINode* total_of(const llvm::Loop& loop) const;
  /// Lets the vectorizer reorder the terms of what `total_of` gave.
  void allow_any_order(llvm::PHINode& total, const llvm::Loop& loop) const;

  /// The steps on a variable of the group's, each of which needs a barrier before the next.
  void start(llvm::IRBuilder<>& builder);
  void add(llvm::IRBuilder<>& builder, llvm::Value& value) const;
  llvm::Value* read(llvm::IRBuilder<>& builder) const;

  /// Leaves only a barrier of the call, whose result is `total`.
  void replace_with(llvm::Value& total) const;
  /// Has every item add its own value.
  void lower();

 private:
  llvm::Intrinsic::ID extremum() const;
  bool is_sum(llvm::PHINode& total, const llvm::Loop& loop) const;
  /// The term, if a round takes the extremum of it and `total`. `keeps_nan` says what a NaN term does.
  llvm::Value* extremum_term(llvm::PHINode& total, const llvm::Loop& loop, bool& keeps_nan) const;

  llvm::CallInst* call_;
  detail::FoldOp op_;
  llvm::Type* type_;
  bool is_signed_;
  llvm::GlobalVariable* shared_ = nullptr;
};

/// `primitive` is one of the two folds.
llvm::SmallVector<Fold> folds_in(llvm::Function& function, Primitive primitive);

void add_barrier(llvm::IRBuilder<>& builder);

/// A subgroup is one item, so its fold only lets the loop before it be reordered.
void lower_subgroup_folds(llvm::Function& function);

/// Those that `give_loops_to_first` has left.
void lower_group_folds(llvm::Function& function);

}  // namespace kiln::compiler::cpu
