// The order in which a CPU nests the axes of a loop.
#pragma once

#include "kiln/kernel/library.hpp"

namespace kiln::detail {

/// A `LoopOrder` for the host to fill in.
struct OrderToFill {
  Index* shifts;
  Index* steps;
};

/// Each axis has a level, from 0 for the outermost. In a kernel's dense variant that is the axis itself.
template <int Rank, bool stepped>
struct LoopOrder {
  /// The level of each axis, less the axis, plus 1.
  Index shifts[Rank];
  /// What the innermost loop adds to each axis; for all but the last, plus 1.
  Index steps[Rank];

  OrderToFill to_fill() { return {shifts, steps}; }

  Index level_of(int axis) const {
    if constexpr (Rank == 1) return 0;
    return axis + usually_one(shifts[axis]) - 1;
  }

  /// How the position moves from one iteration of the innermost loop to the next.
  Position<Rank> gaps() const {
    if constexpr (Rank == 1 && !stepped) return {1};
    Position<Rank> all;
    unroll<Rank>([&](int axis) { all[axis] = usually_one(steps[axis]) - (axis == Rank - 1 ? 0 : 1); });
    return all;
  }
};

/// `first`, after `times` of the `gaps`.
template <int Rank>
Position<Rank> advanced(Position<Rank> first, Index times, const Position<Rank>& gaps) {
  unroll<Rank>([&](int axis) { first[axis] += times * gaps[axis]; });
  return first;
}

}  // namespace kiln::detail
