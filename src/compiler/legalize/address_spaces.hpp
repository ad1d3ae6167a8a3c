// Gives every pointer an address space, for targets that have no generic pointers.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Module.h>

namespace kiln::compiler {

/// The first four are numbered as in SPIR.
enum class AddressSpace : unsigned { item, global, constant, local, arguments };
inline constexpr unsigned address_space_count = 5;

inline AddressSpace space_of(const llvm::Value& pointer) {
  return static_cast<AddressSpace>(pointer.getType()->getPointerAddressSpace());
}

/// Retypes every pointer in `module`. It cannot fail: a pointer whose space is known only at run time is
/// typed as global and carries its real space in its top byte, and each access through it branches on that.
///
/// Requires that no pointer is in a vector, an aggregate, a call or a parameter. Pointers in the arguments
/// are taken to be global.
void infer_address_spaces(llvm::Module& module,
                          llvm::function_ref<AddressSpace(const llvm::GlobalVariable&)> space_of_variable);

}  // namespace kiln::compiler
