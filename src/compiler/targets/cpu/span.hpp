// Builds the function that the back end calls, which runs a span of groups.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Function.h>

#include "compiler/targets/cpu/regions.hpp"

namespace kiln::compiler::cpu {

/// A function that runs one group, of any size that agrees with `size`.
struct GroupVersion {
  llvm::Function* function;
  GroupSize size;
};

/// The parameters of a `CpuImage`.
enum SpanParameter : unsigned { arguments, launch, first, last, arena, dynamic_local };

/// Inlines the versions into a `CpuImage` and implements the remaining primitives. Each group runs the first
/// version that fits it; the last must fit all.
llvm::Function& build_span(llvm::ArrayRef<GroupVersion> versions);

}  // namespace kiln::compiler::cpu
