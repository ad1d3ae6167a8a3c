// Requires a flattened kernel whose loops have not been unrolled. Guarantees one external byte array for each
// inlined `Local`, so that later passes may copy the code without copying the storage.
#pragma once

#include <cstdint>

#include <llvm/IR/Module.h>

namespace kiln::compiler {

void assign_local_memory(llvm::Module& module);

/// The bytes that the module's `Local`s take when laid out in order, padding included. It saturates.
std::uint32_t local_memory_bytes(const llvm::Module& module);

}  // namespace kiln::compiler
