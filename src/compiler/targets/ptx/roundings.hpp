// Rounding floats to 16 bits. From sm_80 on, one instruction rounds two, to bfloat16 as well, which the
// headers spell out in integers because most targets need that.
#pragma once

#include <optional>

#include <llvm/IR/Function.h>

#include "compiler/lowering.hpp"

namespace kiln::compiler {

/// Replaces each rounding to bfloat16 with that instruction, or else with a short sequence that has no
/// branch.
void select_bfloat16_rounding(llvm::Function& function, bool has_instruction);

/// After that, from sm_80 on: rounds at once the two halves of each word that is put together.
void pair_roundings(llvm::Function& function);

/// The same PTX for sm_80, if it has that sequence. This only edits text, so it costs no second compile.
std::optional<LoweredImage> with_bfloat16_instruction(const LoweredImage& ptx);

}  // namespace kiln::compiler
