// Gives bodies to the legalizer's calls for 16-bit floats and the software `double`.
#pragma once

#include <llvm/IR/Module.h>

namespace kiln::compiler::spirv {

/// The bodies take and give a `double` as its bits, whatever the type of the call.
void link_soft_float(llvm::Module& module);

/// Whether it has a body for this name.
bool has_soft_float(llvm::LLVMContext& context, llvm::StringRef name);

}  // namespace kiln::compiler::spirv
