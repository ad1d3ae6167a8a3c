// The index space of an operation, which the host rearranges until its kernel can walk it cheaply.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kiln/detail/expression/operand.hpp"
#include "kiln/detail/expression/sweep.hpp"

namespace kiln::detail {

/// A bit for each axis.
using AxisSet = std::uint32_t;
inline constexpr AxisSet all_axes = ~AxisSet{0};

/// Nested loops, the fastest first, each with a stride for every operand. There is always at least one.
class Space {
 public:
  /// The chosen axes of `shape`, to which each operand broadcasts. None has extent 0.
  Space(std::span<const Operand> operands, std::span<const Index> shape, AxisSet axes = all_axes);
  /// The shape of the last operand, in the order of its memory.
  static Space in_order_of_last(std::span<const Operand> operands);

  int rank() const { return rank_; }
  Index extent(int level) const { return levels_[level].extent; }
  Index stride(int level, int operand) const { return levels_[level].strides[operand]; }
  Index size() const;

  /// How many bytes the operands from `first` up to `last` together move with one step of a level.
  Index distance(int level, int first, int last) const;
  /// The level along which `operand` is densest without standing still; 0 if there is none.
  int densest_level(int operand) const;

  /// Orders the levels by that distance, and merges neighbours that every operand walks as one.
  void arrange(int first, int last);
  void merge();
  /// Makes the strides count bytes, and walks each element of `element_bytes` in units.
  void split_elements(Index element_bytes, Index unit);

  /// Whether the first `operands` can be walked in packs of `size` elements along the first level.
  bool can_pack(Index size, int operands) const;
  /// Whether they move by whole packs along all levels from `first` on.
  bool steps_by_packs(Index size, int operands, int first) const;
  /// Makes the first level count packs.
  void pack(Index size);

  /// Adds an operand whose offset is the index along `level`.
  void add_coordinate(int level);
  /// Makes one level two: `inner` steps, and after it as many blocks of `block` steps as cover the old one.
  void split(int level, Index inner, Index block);
  void move(int level, int to);

  void fill(NestToFill nest) const;
  /// Gives each batch `depth` elements of `level`, `gap` apart, which is a power of two. The level becomes
  /// the `gap` batches that interleave and the blocks of them. The nest is left for `fill`.
  void batch(int level, Index gap, Index depth, SweepToFill sweep);
  /// Batches for `items` neighbours that should read neighbouring elements, and leave few places empty.
  void batch_for_items(Index items, Index depth, SweepToFill sweep);
  /// Batches that are runs of a CPU's inner loop, of at most `longest`. A source may be densest along
  /// `crossing`.
  void batch_for_cores(int crossing, Index longest, SweepToFill sweep);
  /// The level for a CPU's inner loop: the first, unless a later one makes the loop much longer.
  int level_for_runs() const;

 private:
  struct Level {
    Index extent;
    Index strides[max_operands + 2];
  };

  void insert(int level);

  std::span<const Operand> operands_;
  int count_;
  int rank_ = 0;
  Level levels_[max_levels + 1];
};

/// The stride of `operand` along an axis of a shape of the given rank, to which it broadcasts.
Index stride_along(const Operand& operand, std::size_t axis, std::size_t rank);

/// The least power of two that is not below `value`.
Index round_up_to_power_of_two(Index value);
/// How many bits it takes to number so many things.
int bits_for(Index count);

}  // namespace kiln::detail
