// The table of lowerings, which is made from kiln/detail/abi/targets.def.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

// Each target's folder defines its own.
#define KILN_DETAIL_TARGET(name, value, choice) extern const Lowering name##_lowering;
#include "kiln/detail/abi/targets.def"
#undef KILN_DETAIL_TARGET

const Lowering& lowering_for(Target target);
llvm::StringRef name_of(Target target);

/// The targets in a sum of their values.
llvm::SmallVector<Target> targets_in(std::uint32_t sum);

}  // namespace kiln::compiler
