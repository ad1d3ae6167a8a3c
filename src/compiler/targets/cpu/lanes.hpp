// Vectorizes a loop of independent iterations whose body has a loop of its own.
#pragma once

#include <cstdint>

#include <llvm/IR/Function.h>

namespace kiln::compiler::cpu {

inline constexpr std::uint32_t lane_count = 32;

/// Takes a kernel whose group is one item. If it pays, deals the iterations of its loop out to a group of
/// `lane_count` items, whose loop can then be swapped with the inner one, and returns true.
bool spread_over_lanes(llvm::Function& function);

}  // namespace kiln::compiler::cpu
