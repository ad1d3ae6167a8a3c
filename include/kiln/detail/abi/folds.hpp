// The primitives by which a lowering takes over the sums and the extrema of numbers among items. The CPU's
// does, because it can then also reorder the loops that lead to them.
#pragma once

#include <cstdint>

namespace kiln::detail {

enum class FoldOp : int { plus, minimum, maximum };
enum class FoldType : int { float32, float64, signed32, signed64, unsigned32, unsigned64 };

extern "C" {

/// Whether the two below may be called.
inline bool kiln_has_folds() noexcept { return false; }
/// The bits of the numbers of all items combined, from the bits of the caller's. `op` and `type` are
/// constants. That of a group is also a barrier.
inline std::uint64_t kiln_group_fold(std::uint64_t bits, FoldOp /*op*/, FoldType /*type*/) noexcept {
  return bits;
}
inline std::uint64_t kiln_subgroup_fold(std::uint64_t bits, FoldOp /*op*/, FoldType /*type*/) noexcept {
  return bits;
}

}  // extern "C"
}  // namespace kiln::detail
