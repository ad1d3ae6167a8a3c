// What the bodies that write the elements of a formula to an array share.
#pragma once

#include <span>

#include "kiln/detail/expression/formula.hpp"

namespace kiln::detail {

/// The closure of both bodies. The operand after the formula's is the destination.
template <class T, class Formula>
struct Map {
  Reader<Formula> reader;
  T* out;
  Sweep<Formula::operands + 1> sweep{};
  /// On a CPU, the batches of each group.
  Index share = 0;
};

/// Completes `sweep` and `share`, which are part of the closure, and queues the body. The items of a GPU body
/// each take one batch of at most `depth` elements.
[[gnu::visibility("default")]] void start_map(const PendingLaunch& launch, std::span<const Operand> operands,
                                              SweepToFill sweep, Index& share, Index depth);

}  // namespace kiln::detail
