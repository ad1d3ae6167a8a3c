// The CPU body of a map: one vectorized loop over each row of a block.
#pragma once

#include "kiln/detail/algorithms/block_formula.hpp"

namespace kiln::detail {

/// Plans the walk over `operands`, of which the last is the destination, and queues it.
[[gnu::visibility("default")]] void start_cpu_map(const PendingLaunch& launch,
                                                  std::span<const Operand> operands, BlocksToFill blocks);

inline namespace KILN_DETAIL_MODE {

template <class T, class Formula>
struct CpuMap {
  /// The walk uses parts only if one is broadcast. Otherwise a single loop overlaps their work with its
  /// loads.
  static constexpr bool has_parts = fewest_costly<Formula> < Formula::operands;
  using Parts = PartsOf<Formula, 0, has_parts>;

  Blocks<Formula::operands + 1> blocks;
  Formula formula;

  KILN_DETAIL_CHUNK void operator()() const {
    Hoisted<Formula> own = formula;
    const BlockOperand& out = blocks.operands[Formula::operands];
    if constexpr (has_parts) {
      if (Parts::compute(own, blocks)) return;
      if (blocks.header.block.step == BlockStep::finish)
        return detail::write_block<T, 0>(Parts::rest(own), blocks, out.data, out.row_bytes);
    }
    detail::write_block<T, 0>(own, blocks, out.data, out.row_bytes);
  }
};

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
