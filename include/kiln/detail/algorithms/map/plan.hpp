// What the host decides for the GPU body of a map.
#pragma once

#include <span>

#include "kiln/detail/expression/formula.hpp"

namespace kiln::detail {

/// The body's closure. The operand after the formula's is the destination.
template <class T, class Formula>
struct Map {
  Reader<Formula> reader;
  T* out;
  Sweep<Formula::operands + 1> sweep{};
};

/// Completes `sweep`, which is part of the closure, and queues the body. Its items
/// each take one batch of at most `depth` elements, in packs of `pack` if they can.
[[gnu::visibility("default")]] void start_map(const PendingLaunch& launch, std::span<const Operand> operands,
                                              SweepToFill sweep, Index depth, Index pack);

}  // namespace kiln::detail
