// The failures that only `check` looks for.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/passes/exceptions.hpp"
#include "compiler/primitives.hpp"

namespace kiln::compiler {

/// Calls `kiln_fail` with this cause. The report gives the line of the builder's source location.
inline void create_failure(llvm::IRBuilder<>& builder, llvm::StringRef cause) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Constant* null = llvm::Constant::getNullValue(builder.getPtrTy());
  builder.CreateCall(&declare(module, Primitive::fail), {null, null, builder.getInt32(0)})
      ->addFnAttr(llvm::Attribute::get(module.getContext(), cause_attribute, cause));
}

}  // namespace kiln::compiler
