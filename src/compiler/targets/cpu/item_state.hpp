// Decides how each value and private array gets from one side of a barrier to the other.
#pragma once

#include <cstdint>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/uniformity.hpp"

namespace kiln::compiler::cpu {

/// The loops over a group's items, x first. The last one also covers the dimensions that the kernel ignores.
struct ItemSpace {
  llvm::SmallVector<llvm::Value*, 3> extents;
  /// The most items that the loops can cover.
  std::uint32_t capacity = 0;

  /// Emits the item's place in the group, in terms of `kiln_local_id`.
  llvm::Value* item_index(llvm::IRBuilder<>& builder) const;
};

/// A value that is still needed after a barrier. Its definition stores to `variable` and its uses load that.
struct Carried {
  llvm::AllocaInst* variable = nullptr;
  llvm::BasicBlock* defined_in = nullptr;
  /// One bit for each region, set if the value is needed at its entry.
  llvm::BitVector live;
  /// An element for each item; null for a uniform value, which is kept once.
  llvm::GlobalVariable* array = nullptr;
};

/// Gives each item its own copy of the private arrays in `prologue` whose contents cross a barrier.
/// `entries` are the blocks that follow barriers; the first follows `prologue`.
void widen_private_arrays(llvm::BasicBlock& prologue, llvm::ArrayRef<llvm::BasicBlock*> entries,
                          const ItemSpace& space);

/// Recomputes the cheap functions of the ids where they are used, and returns what else crosses a barrier.
llvm::SmallVector<Carried> carry_values(llvm::BasicBlock& prologue, llvm::ArrayRef<llvm::BasicBlock*> entries,
                                        const ItemSpace& space, const Uniformity& uniformity);

/// The type that the elements of a `Carried::array` have for a value of `type`.
llvm::Type* element_type(llvm::Type* type);

}  // namespace kiln::compiler::cpu
