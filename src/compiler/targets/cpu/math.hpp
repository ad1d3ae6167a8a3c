// Brings the math library into a kernel. A function stays one pure call until the vectorizer has run, and
// only then gets its body, so it hinders no optimization. Every width gives the same bits.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/lowering.hpp"
#include "compiler/targets/cpu/instruction_sets.hpp"

namespace kiln::compiler::cpu {

/// Whether an instruction calls a function whose result depends on the set's having fused multiply-adds.
bool calls_math(const llvm::Instruction& instruction);

/// Lets the vectorizer call the functions on vectors.
void offer_vector_math(llvm::Module& module, const InstructionSet& set);

/// Inlines the calls on vectors, and the short ones in scalar loops. The others go to libkiln.
void bind_math(llvm::Module& module, const KernelFacts& kernel, const InstructionSet& set);

/// Has the processor take subnormal numbers for zero while the function runs.
void flush_subnormals(llvm::Function& function);

}  // namespace kiln::compiler::cpu
