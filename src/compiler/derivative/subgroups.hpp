// The exchanges among the lanes of a subgroup that adjoints make. All of its lanes must run each.
#pragma once

#include "compiler/derivative/emitter.hpp"

namespace kiln::compiler::derivative {

/// The adjoint of a shuffle: each lane gets the sum of `number` over the lanes that name it as their
/// `source`.
llvm::Value* return_to_lanes(Emitter& emit, llvm::Value* number, llvm::Value* source);

/// The sum of `number` over the subgroup, for its first lane. Unless `is_whole`, its last lanes may be
/// missing.
llvm::Value* sum_of_lanes(Emitter& emit, llvm::Value* number, bool is_whole);

/// Lane `k` of a whole subgroup gets the sum of `numbers[k]`. It takes about as many shuffles as one sum
/// does.
llvm::Value* sums_of_lanes(Emitter& emit, llvm::ArrayRef<llvm::Value*> numbers);

}  // namespace kiln::compiler::derivative
