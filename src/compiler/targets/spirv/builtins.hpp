// What the legalizer's library calls are in SPIR-V.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/legalize/profile.hpp"

namespace kiln::compiler::spirv {

/// Stands for the kernel's `spirv_abi::group_shape` parameter.
inline constexpr llvm::StringLiteral group_shape_name = "kiln_group_shape";

struct LibraryCall {
  llvm::StringRef name;
  llvm::Type* result;
  llvm::ArrayRef<llvm::Value*> arguments;
};

Profile profile(llvm::LLVMContext& context, bool soft_double);

/// A 32-bit constant that is 0 unless the back end sets it when it loads the kernel.
llvm::Value* specialization_constant(llvm::IRBuilderBase& builder, std::uint32_t id);

/// Null if SPIR-V has no such operation.
llvm::Value* call_builtin(llvm::IRBuilderBase& builder, const LibraryCall& call);

}  // namespace kiln::compiler::spirv
