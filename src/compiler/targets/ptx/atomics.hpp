// LLVM 22's NVPTX back end emits every `atomicrmw` as relaxed and of device scope, whatever it says. This
// guarantees that the others are spelled in PTX or in operations that it does honour, under NVPTX's names for
// scopes. tests/compiler/ptx/atomics.ll shows the result.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Target/TargetMachine.h>

namespace kiln::compiler {

void select_atomics(llvm::Function& entry, llvm::TargetMachine& machine);

}  // namespace kiln::compiler
