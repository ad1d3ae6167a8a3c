// Runs LLVM's own passes and code generators on a kernel's module.
#pragma once

#include <string>

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/CodeGen.h>
#include <llvm/Target/TargetMachine.h>

namespace kiln::compiler {

/// Runs a pipeline written as for `opt -passes`. It assumes no C library, so it invents no calls to one.
void run_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* machine = nullptr);

/// Folds and removes what it can without moving or duplicating a barrier.
void clean_up(llvm::Module& module);

/// A code generator that lives as long as the process, or null if this LLVM lacks the target.
llvm::TargetMachine* target_machine(llvm::StringRef triple, llvm::StringRef cpu, llvm::StringRef features);

std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type);

}  // namespace kiln::compiler
