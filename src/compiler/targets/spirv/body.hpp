// Rebuilds the instructions of one function.
#pragma once

#include <cstdint>

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>
#include <llvm/Support/Error.h>

#include "compiler/legalize/address_spaces.hpp"

namespace kiln::compiler::spirv {

/// What the types and values of the legalized module become.
struct Mapping {
  using Values = llvm::DenseMap<const llvm::Value*, llvm::Value*>;

  /// Integers widen to 8, 16, 32 or 64 bits, with zeros above, and floats that the device lacks become their
  /// bits. Null for a type that has no place in a legalized kernel.
  llvm::Type* translate(llvm::Type* type) const;

  bool soft_double;
  /// Where the argument block really is.
  AddressSpace argument_space;
  llvm::Value* group_shape = nullptr;
  Values values = Values();
};

/// Whole words, which narrow atomics rely on.
llvm::ArrayType* storage_type(llvm::LLVMContext& context, std::uint64_t bytes);

/// Requires that `mapping` has every variable, function and parameter.
llvm::Error translate_body(llvm::Function& function, llvm::Function& copy, Mapping& mapping);

}  // namespace kiln::compiler::spirv
