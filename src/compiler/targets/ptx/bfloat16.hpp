// Rounding to bfloat16, which is one instruction from sm_80 on. The headers spell it out in integers, as most
// targets need it.
#pragma once

#include <optional>

#include <llvm/IR/Function.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// Replaces each such rounding with that instruction, or else with a short sequence that has no branch.
void select_bfloat16_rounding(llvm::Function& function, bool has_instruction);

/// The same PTX for sm_80, if it has that sequence. This only edits text, so it costs no second compile.
std::optional<LoweredImage> with_bfloat16_instruction(const LoweredImage& ptx);

}  // namespace kiln::compiler
