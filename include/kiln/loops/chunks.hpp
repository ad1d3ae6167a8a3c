// How a CPU's cores share the iterations of a loop.
//
// The two innermost levels are cut into strips, for the sake of the caches, and most loops have just one. A
// chunk is some consecutive iterations of a strip, and is one group of the launch.
#pragma once

#include <array>
#include <span>

#include "kiln/kernel/range.hpp"
#include "kiln/loops/order.hpp"

namespace kiln::detail {

struct ChunkPlan {
  /// The iterations of a chunk.
  Index size = 0;
  /// The width of a strip along the innermost level, and along the next.
  Index strips[2] = {};
};

/// Fills in the levels, their order and the plan, which are part of the closure, and queues the loop.
[[gnu::visibility("default")]] void start_chunks(const PendingLaunch& launch, std::span<const RangeAxis> axes,
                                                 std::span<RangeAxis> levels, OrderToFill order,
                                                 ChunkPlan& plan);

template <int Rank, bool stepped>
struct Chunks {
  /// The axes, from the outermost inward.
  std::array<RangeAxis, Rank> levels;
  LoopOrder<Rank, stepped> order;
  ChunkPlan plan;
};

/// Walks the running group's chunk, row by row.
template <int Rank, bool stepped>
class ChunkCursor {
 public:
  explicit ChunkCursor(const Chunks<Rank, stepped>& chunks) : chunks_(chunks) {
    Index total = 1;
    unroll<Rank>([&](int level) {
      begins_[level] = chunks.levels[level].begin;
      extents_[level] = chunks.levels[level].extent;
      if (const int back = last - level; Rank > 1 && back < 2) {
        const Index skipped = group(back) * chunks.plan.strips[back];
        begins_[level] += skipped * step(level);
        extents_[level] = lesser(chunks.plan.strips[back], extents_[level] - skipped);
      }
      total *= extents_[level];
    });
    Index rest = group(Rank == 1 ? 0 : 2) * chunks.plan.size;
    remaining_ = lesser(chunks.plan.size, total - rest);
    unroll<Rank - 1>([&](int back) {
      at_[last - back] = rest % extents_[last - back];
      rest /= extents_[last - back];
    });
    at_[0] = rest;
  }

  /// The last strips are narrower, so their last chunks may be empty from the start.
  bool empty() const { return remaining_ <= 0; }

  /// The position of the next iteration.
  Position<Rank> first() const {
    Position<Rank> position;
    unroll<Rank>([&](int axis) {
      const Index own = chunks_.order.level_of(axis);
      unroll<Rank>([&](int level) {
        if (level == 0 || level == own) position[axis] = begins_[level] + at_[level] * step(level);
      });
    });
    return position;
  }

  /// Moves past the iterations that are left in the row, and returns how many they are.
  Index take_row() {
    const Index count = Rank == 1 ? remaining_ : lesser(remaining_, extents_[last] - at_[last]);
    remaining_ -= count;
    bool carry = true;
    at_[last] = 0;
    unroll<Rank - 1>([&](int back) {
      const int level = last - back - 1;
      at_[level] += carry ? 1 : 0;
      carry = level > 0 && at_[level] == extents_[level];
      at_[level] = carry ? 0 : at_[level];
    });
    return count;
  }

 private:
  static constexpr int last = Rank - 1;

  static Index group(int dimension) { return current_axis(dimension, 0).group; }
  Index step(int level) const { return stepped ? chunks_.levels[level].step : 1; }

  const Chunks<Rank, stepped>& chunks_;
  Index remaining_;
  Position<Rank> begins_, extents_, at_;
};

}  // namespace kiln::detail
