// Prepares the loops of the variant for strided views, whose steps through memory are known only at run time.
#pragma once

#include <cstdint>

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

/// What vectors would do for a function's loops.
enum class VectorGain : std::uint8_t {
  none,
  /// They are bound by memory, so any wide vector is enough.
  some,
  /// They are bound by arithmetic.
  with_width,
};

/// A parallel loop that may run along any axis of its views gets a second version, for steps of one element.
/// One with much arithmetic gathers its elements. Only the vectorizer may follow.
VectorGain prepare_strided_loops(llvm::Function& function);

/// Follows the vectorizer. It lets the code generator step through the addresses again.
void show_strides(llvm::Function& function);

}  // namespace kiln::compiler::cpu
