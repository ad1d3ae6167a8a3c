// The inline-assembly idioms that mean the same on every device.
#pragma once

#include <llvm/IR/Instructions.h>

namespace kiln::compiler {

/// Gives the uses of `call` portable values, if it is a known idiom. The caller then removes it.
bool translate_assembly(llvm::CallInst& call);

}  // namespace kiln::compiler
