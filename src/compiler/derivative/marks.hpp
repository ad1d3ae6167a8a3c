// The calls that stand for steps of differentiation until they are lowered. No target sees one.
#pragma once

#include <optional>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler::derivative {

enum class Mark : std::uint8_t {
  // kiln/detail/abi/derivative_marks.hpp says what these mean.
  constant,
  attach,
  scope_begin,
  scope_end,
  seed,
  tangent,
  /// (axis): the index of the iteration.
  position,
  /// (a, b): their product, which is zero if either is, even if the other is not finite.
  product,
  /// (number, lane): a subgroup's shuffle of a whole floating-point number.
  shuffle,
  /// (condition): fails if it holds.
  refuse,
  /// Ends an item that lies past the edge of the range.
  leave,
  /// (address, site, choice): the address, as interior.hpp knows it.
  site,
  // These act on the shadow of an address, if it has one and their last operand is true.
  /// (address, true): zero where there is none.
  get,
  /// (address, number, true)
  set,
  add,
  /// (address, bytes, true)
  clear,
};

std::optional<Mark> mark_of(const llvm::Value& value);
bool is_shadow_mark(const llvm::Value& value);

llvm::CallInst* call_mark(llvm::IRBuilderBase& builder, Mark mark, llvm::Type* result,
                          llvm::ArrayRef<llvm::Value*> arguments);

llvm::SmallVector<llvm::CallInst*> marks_in(llvm::Function& function, Mark mark);

/// Leaves the first operand in the place of each such mark.
void erase_marks(llvm::Function& function, Mark mark);

/// Erases `constant` and `attach`, which mean nothing where no more derivatives are taken.
void erase_rules(llvm::Function& function);

/// Tells the optimizer what the marks of the headers may do.
void declare_marks(llvm::Module& module);

bool has_marks(const llvm::Module& module);

/// Whether the module takes a derivative by `kiln::derivative`.
bool has_scopes(const llvm::Module& module);

/// Whether the file includes kiln/detail/abi/wants_gradients.hpp.
bool wants_gradients(const llvm::Module& host);
/// Makes it seem to.
void ask_for_gradients(llvm::Module& host);

/// Whether it is a `float` or a `double`: the types that have derivatives.
inline bool is_real(const llvm::Type* type) { return type->isFloatTy() || type->isDoubleTy(); }

}  // namespace kiln::compiler::derivative
