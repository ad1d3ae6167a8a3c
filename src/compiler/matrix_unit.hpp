// Fits a kernel's tiles to one target. kiln/detail/abi/matrix.hpp says what the primitives mean.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "kiln/detail/abi/matrix.hpp"

namespace kiln::compiler {

using detail::MatrixType;
using detail::MatrixUnit;

/// Marks a loop over an item's slots that has stayed a loop.
inline constexpr llvm::StringLiteral slots_tag = "kiln.slots";

/// Whether the kernel has a `Tile`, or fetches into local memory.
bool uses_tiles(llvm::Module& module);

/// Whether it multiplies factors of this type.
bool multiplies(llvm::Module& module, MatrixType type);

/// Answers the kernel's questions about `unit` and about subgroups of `lanes`, and turns its tiles into
/// values if those have several lanes. That leaves only the calls that `unit` has said it can take.
void adopt_matrix_unit(llvm::Module& module, MatrixUnit unit, unsigned lanes);

/// Leaves the plain form of each tile, for any width of subgroups, and none of the primitives.
void decline_matrix_units(llvm::Module& module);

/// A call of `kiln_matrix_step`, for the lowering that replaces it.
class MatrixStep {
 public:
  MatrixStep(llvm::IRBuilder<>& builder, llvm::CallInst& call, const MatrixUnit& unit);

  MatrixType type() const { return type_; }
  llvm::Type* sum_type() const;

  /// The caller's share of a factor, seen as an array of `piece`.
  llvm::Value* left(llvm::Type* piece, unsigned number) const { return load(3, piece, number); }
  llvm::Value* right(llvm::Type* piece, unsigned number) const { return load(4, piece, number); }

  /// The caller's sums, row after row.
  llvm::SmallVector<llvm::Value*> sums() const;
  void set_sums(llvm::ArrayRef<llvm::Value*> sums) const;

 private:
  llvm::Value* load(unsigned argument, llvm::Type* piece, unsigned number) const;
  llvm::Value* address_of_sum(unsigned number) const;

  llvm::IRBuilder<>& builder_;
  llvm::CallInst& call_;
  MatrixType type_;
  unsigned run_, sum_count_;
};

llvm::Type* sum_type_of(MatrixType type, llvm::LLVMContext& context);

/// An argument that the headers promise to be constant.
unsigned constant_argument(const llvm::CallInst& call, unsigned number);

}  // namespace kiln::compiler
