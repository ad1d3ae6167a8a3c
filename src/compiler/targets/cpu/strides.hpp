// Estimates how values and addresses move from one item to the next. The answers steer choices between
// forms that are all correct, so they ignore overflow.
#pragma once

#include <cstdint>
#include <optional>

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Function.h>

#include "compiler/uniformity.hpp"

namespace kiln::compiler::cpu {

class Strides {
 public:
  Strides(const Uniformity& uniformity, unsigned dimension)
      : uniformity_(uniformity), dimension_(dimension) {}

  /// How much `value` grows when the item's id along the dimension grows by one, if that is a constant.
  std::optional<std::int64_t> of(const llvm::Value& value);

  /// Whether `condition` has a part that picks a stretch of consecutive items.
  bool is_range_test(llvm::Value& condition);
  /// Whether all parts of `condition` compare values with constant strides, so that most groups agree on it.
  bool is_monotonic_test(llvm::Value& condition);
  /// Whether neighbouring items would make better neighbouring iterations than those of `loop` do.
  bool favours_items(const llvm::Loop& loop);

 private:
  std::optional<std::int64_t> compute(const llvm::Instruction& instruction);
  std::optional<std::int64_t> of_address(const llvm::Instruction& address);
  std::optional<std::int64_t> of_phi(const llvm::Instruction& phi);

  const Uniformity& uniformity_;
  unsigned dimension_;
  llvm::DenseMap<const llvm::Value*, std::optional<std::int64_t>> known_;
};

}  // namespace kiln::compiler::cpu
