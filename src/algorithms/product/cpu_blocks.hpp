// The innermost loops of the CPU's products, each of which keeps a block of sums in vector registers.
#pragma once

#include <cstdint>
#include <span>

#include "kiln/detail/abi/records.hpp"

namespace kiln::detail {

inline constexpr Index block_rows = 6;

/// `c = alpha * a * b + beta * c` for at most `block_rows` rows. A `beta` of 0 leaves `c` unread. The rows of
/// `b` and `c` are dense, and those of `b` can be read to the full width of the routine.
template <class Lane>
struct SumBlock {
  const Lane* a;
  Index a_row_stride, a_term_stride;
  const Lane* b;
  Index b_term_stride;
  Lane* c;
  Index c_row_stride;
  Index rows, columns, terms;
  Lane alpha, beta;
};

/// The routines for blocks of up to `width` columns, and of up to 2, 4 and 6 rows.
template <class Lane>
struct BlockRoutines {
  Index width;
  void (*by_rows[block_rows / 2])(const SumBlock<Lane>& block);

  void operator()(const SumBlock<Lane>& block) const { by_rows[(block.rows - 1) / 2](block); }
};

/// Those for this processor, the narrowest first. `Lane` is `float`, `double`, or unsigned and as wide.
template <class Lane>
std::span<const BlockRoutines<Lane>> block_routines();

}  // namespace kiln::detail
