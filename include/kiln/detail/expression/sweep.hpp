// How a kernel finds its elements without knowing the rank of its arrays.
//
// The host sorts and merges an operation's axes into the levels of a `Nest`, which turns a number into an
// offset for each operand. A `Sweep` deals the elements out in batches, so that this is done once for many.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/kernel/divisor.hpp"
#include "kiln/kernel/shape.hpp"
#include "kiln/kernel/unroll.hpp"

namespace kiln::detail {

/// Every axis, and two more for those that are split.
inline constexpr int max_levels = max_rank + 2;

/// A count of elements for each operand.
template <int count>
struct Offsets {
  Index of[count];

  /// These offsets after `times` steps.
  Offsets advanced(Index times, const Offsets& step) const {
    Offsets result;
    unroll<count>([&](int k) { result.of[k] = of[k] + times * step.of[k]; });
    return result;
  }
};

/// The fastest level comes first. Its extent is a power of two, perhaps 1, so it takes no division.
struct Levels {
  int first_bits = 0;
  /// How many levels follow the first; at least 1.
  int others = 1;
  Index size = 0;
};

/// A `Nest` for the host to fill in.
struct NestToFill {
  Levels& levels;
  Index* strides;
  Divisor* extents;
};

/// Here and in `Sweep`, what every launch reads comes first: a GPU waits for each cache line of its
/// arguments.
template <int count>
struct Nest {
  Levels levels;
  Offsets<count> strides[1 + max_levels];
  /// Of the levels that follow the first.
  Divisor extents[max_levels];

  NestToFill to_fill() { return {levels, strides[0].of, extents}; }

  Offsets<count> locate(Index number) const {
    const auto first = static_cast<std::uint32_t>(number) & ((1U << levels.first_bits) - 1);
    Offsets<count> offsets = Offsets<count>{}.advanced(first, strides[0]);
    number >>= levels.first_bits;
    if (levels.others == 1) return offsets.advanced(number, strides[1]);
    KILN_DETAIL_UNROLL(1)
    for (int level = 1; level < levels.others; ++level) {
      offsets = offsets.advanced(extents[level - 1].take(number), strides[level]);
    }
    return offsets.advanced(number, strides[levels.others]);
  }
};

/// A batch is up to `depth` elements along one axis of the given `extent`, 2^`gap_shift` apart.
struct Batching {
  Index extent = 0;
  Index depth = 1;
  int gap_shift = 0;
  /// Whether it counts packs of elements instead: see algorithms/packs.hpp.
  bool is_packed = false;
};

/// A `Sweep` for the host to fill in.
struct SweepToFill {
  NestToFill nest;
  Batching& batching;
  Index* step;
};

template <int count>
struct Batch {
  Offsets<count> first;
  /// 0 or less for a batch that starts past the end of its axis.
  Index size;
};

template <int count>
struct Sweep {
  Batching batching;
  /// From one element of a batch to the next.
  Offsets<count> step;
  /// The extra operand is the index along the batches' axis.
  Nest<count + 1> starts;

  SweepToFill to_fill() { return {starts.to_fill(), batching, step.of}; }
  Index batches() const { return starts.levels.size; }

  Batch<count> batch(Index number) const {
    const Offsets<count + 1> start = starts.locate(number);
    const Index last = (batching.extent - 1 - start.of[count]) >> batching.gap_shift;
    Batch<count> result{{}, lesser(batching.depth, last + 1)};
    unroll<count>([&](int k) { result.first.of[k] = start.of[k]; });
    return result;
  }
};

}  // namespace kiln::detail
