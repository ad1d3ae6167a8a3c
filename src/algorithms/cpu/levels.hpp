// The nested loops of a walk, as the host arranges them in a body's `Blocks`.
#pragma once

#include <cstring>
#include <span>
#include <type_traits>

#include "algorithms/space.hpp"
#include "kiln/loops/blocks.hpp"

namespace kiln::detail {

/// Kept and reduced axes together, of which there is at least one each.
inline constexpr int max_walk_levels = max_rank + 1;

/// A CPU spends longer starting a shorter row than running it.
inline constexpr Index shortest_run = 12;

/// Gives `blocks` the addresses and the sizes of `operands`, which are its first.
inline void describe_operands(std::span<BlockOperand> blocks, std::span<const Operand> operands) {
  for (std::size_t k = 0; k < operands.size(); ++k) {
    blocks[k].data = static_cast<std::byte*>(operands[k].data);
    blocks[k].element_bytes = static_cast<Index>(operands[k].element_bytes);
  }
}

/// Makes the levels of `space` those of the walk from `first` on. The operands have their sizes.
inline void take_levels(const Space& space, int first, Index* extents, std::span<BlockOperand> operands) {
  for (int level = 0; level < space.rank(); ++level) {
    extents[first + level] = space.extent(level);
    for (int k = 0; k < std::ssize(operands); ++k) {
      operands[k].strides[first + level] =
          space.stride(level, k) * (operands[k].element_bytes != 0 ? operands[k].element_bytes : 1);
    }
  }
}

/// Moves each operand's offset in `at` by so many steps of a level.
inline void move_along(Index* at, std::span<const BlockOperand> operands, int level, Index steps) {
  for (std::size_t k = 0; k < operands.size(); ++k) at[k] += steps * operands[k].strides[level];
}

/// Divides `number` in place, and returns the remainder. Most walks have many extents of 1.
inline Index take_digit(Index& number, Index extent) {
  if (extent == 1) return 0;
  const Index digit = number % extent;
  number /= extent;
  return digit;
}

template <class Plan>
void store_plan(BlocksHeader& header, const Plan& plan) {
  static_assert(sizeof plan <= sizeof header.plan && std::is_trivially_copyable_v<Plan>);
  std::memcpy(header.plan, &plan, sizeof plan);
}

/// Of a closure that starts with `Blocks`.
template <class Plan>
Plan load_plan(const void* closure) {
  Plan plan;
  std::memcpy(static_cast<void*>(&plan), static_cast<const BlocksHeader*>(closure)->plan, sizeof plan);
  return plan;
}

}  // namespace kiln::detail
