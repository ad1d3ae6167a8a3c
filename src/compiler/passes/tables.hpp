// Lists what a load from a constant table, at an index that is known only at run time, may give.
#pragma once

#include <cstdint>
#include <utility>

#include <llvm/IR/Instructions.h>

namespace kiln::compiler {

/// The constant table that `value` is loaded from, if any.
llvm::GlobalVariable* table_of(llvm::Value& value);

struct TableRead {
  /// In bytes, computed ahead of the load.
  llvm::Value* offset = nullptr;
  /// For each value that the offset can have.
  llvm::SmallVector<std::pair<std::int64_t, llvm::Constant*>> entries;
};

/// Requires a load that has a table.
TableRead analyze_read(llvm::LoadInst& load);

}  // namespace kiln::compiler
