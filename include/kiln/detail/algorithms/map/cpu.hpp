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
  /// A formula that is costly as a whole needs no second loop.
  using Parts = PartsOf<Formula, 0, (fewest_costly<Formula> < Formula::operands)>;

  Blocks<Formula::operands + 1> blocks;
  Formula formula;

  KILN_DETAIL_CHUNK void operator()() const {
    Hoisted<Formula> own = formula;
    if (Parts::compute(own, blocks)) return;
    const BlockOperand& out = blocks.operands[Formula::operands];
    detail::write_block<T, 0>(Parts::rest(own), blocks, out.data, out.row_bytes);
  }
};

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
