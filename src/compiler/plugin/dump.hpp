// Writes a kernel's IR and target code to the folder that `--kiln-dump` names.
#pragma once

#include "compiler/compiled_kernel.hpp"
#include "compiler/plugin/descriptor.hpp"

namespace kiln::compiler {

void dump(llvm::StringRef folder, const Descriptor& descriptor, const CompiledKernel& kernel);

}  // namespace kiln::compiler
