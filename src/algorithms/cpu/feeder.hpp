// Hands a body its operands block by block, as dense rows, through buffers where they are not.
#pragma once

#include <span>

#include "algorithms/cpu/patch_copy.hpp"
#include "kiln/detail/expression/operand.hpp"
#include "kiln/loops/blocks.hpp"
#include "runtime/backends/cpu/walker.hpp"

namespace kiln::detail {

/// Where a block lies, from some offsets of the operands.
struct Patch {
  /// Its rows run along `level`, and are `row_gap` steps of `row_level` apart.
  int level, row_level;
  Index rows, count;
  Index row_gap = 1;
  Index first_row = 0, first_column = 0;
  /// Whether the body gets all rows as one. Then no operand is a coordinate.
  bool flat = false;
};

struct FeedPlan {
  /// The operands after the sources are destinations.
  int sources = 0, operands = 0;
  /// The elements in each buffer.
  Index capacity = 1;
};

/// What the operands need of buffers, for rows along one level that follow each other along another.
struct Buffering {
  Buffering(std::span<const BlockOperand> operands, int level, int row_level);

  /// For each element of a row; 0 if no buffer is needed.
  Index bytes = 0;
  /// Whether some buffer differs from row to row, and whether some is the same for all.
  bool per_row = false, shared = false;
  /// Whether a part of the formula is the same for all rows.
  bool shared_part = false;

  /// The most elements for which all buffers stay in the first-level cache.
  Index capacity() const;
};

class Feeder {
 public:
  /// The bytes that it takes from the start of the walk's scratch memory.
  static std::size_t scratch_bytes(const FeedPlan& plan, std::span<const BlockOperand> operands);

  Feeder(const Walker& walker, const FeedPlan& plan);

  /// As they were at the launch.
  std::span<const BlockOperand> operands() const { return whole_; }
  Block& block() const { return static_cast<BlocksHeader*>(walker_.arguments)->block; }

  /// Computes the parts of the formula, and sets the block's size and its sources. `at` has an offset for
  /// each operand. What needs a buffer must fit in one.
  void feed(const Index* at, const Patch& patch);
  /// Sets the block's destinations, which may be buffers. After the run, `deliver` empties those.
  void aim(const Index* at, const Patch& patch);
  void deliver(const Index* at, const Patch& patch) const;
  /// In place of those two: sets the only destination to dense rows of the caller's.
  void aim_at(std::byte* data, Index row_bytes) const {
    current_[sources_].data = data;
    current_[sources_].row_bytes = row_bytes;
  }

 private:
  /// Some rows of an operand, by their offset from its start.
  struct Rows {
    Index offset, row_stride, stride;
    Index rows, count;

    bool are_dense(Index bytes, bool flat) const;
    bool covers(const Rows& other) const;
  };

  /// Dense memory, and what it holds.
  struct Buffer {
    std::byte* data;
    Rows held;
  };

  struct Buffers {
    Buffer operand;
    /// For the result of a part that starts here: as it is computed, and as it is broadcast.
    std::byte* computed;
    Buffer result;
    /// The rows of this operand that the result of its part was computed from.
    Rows in_part;
  };

  template <class Place>
  static void lay_out(const FeedPlan& plan, std::span<const BlockOperand> operands, const Place& place);

  Rows rows_of(int k, const Index* at, const Patch& patch) const;
  void present(int k, std::byte* start, const Rows& rows, Index bytes, bool flat, Buffer& buffer) const;
  void present_source(int k, const Rows& rows, bool flat);
  void feed_part(int first, const Index* at, const Patch& patch);

  const Walker& walker_;
  int sources_;
  std::span<const BlockOperand> whole_;
  BlockOperand* current_;
  Buffers buffers_[max_operands];
};

}  // namespace kiln::detail
