// The table of lowerings.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

llvm::ArrayRef<Lowering> lowerings();

}  // namespace kiln::compiler
