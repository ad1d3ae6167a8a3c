// How the CPU bodies of maps and reductions get their work: one block of dense rows at a time.
//
// Such a body is only its innermost loops, so a program has little to compile. A `Walk` in libkiln goes over
// the axes, copies strided and broadcast operands into dense buffers, and runs the body for each block.
// NumPy's buffered ufuncs work in the same way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kiln/kernel/library.hpp"

namespace kiln::detail {

/// What a body is to do with a block.
enum class BlockStep : std::uint32_t {
  /// Store each element in the destination of a map, or add it to its lane of totals.
  take,
  /// Add the best element of each row to one lane.
  pick,
  /// Combine the rows of totals into the first.
  merge,
  /// Turn each total into a result, or store each element of a map whose parts are computed.
  finish,
  /// Compute the part of the formula whose first operand has the number `step - part`.
  part,
};

struct Block {
  BlockStep step;
  Index rows, count;
  /// Where the step writes, and how many elements lie between the rows there.
  void* to;
  Index to_row_step;
  /// The bytes between the arrays that hold the words of totals.
  Index pitch;
  /// How many of the rows meet empty lanes, and how many terms a finished total has.
  Index empty_rows, terms;
  /// A reduction sets this at the end of each step, which one that fails does not reach.
  std::uint32_t* done;
};

/// An array or a coordinate. At the launch it describes the whole operation, and in a run the block.
struct BlockOperand {
  /// An array's first element, and the bytes between its rows.
  std::byte* data;
  Index row_bytes;
  /// A coordinate's first value, and how it grows along a row and between rows.
  Index first, step, row_step;

  // Only the walk reads the rest.
  /// 0 for a coordinate.
  Index element_bytes;
  /// If a part of the formula starts here: how many operands it has, and the size of its result.
  std::uint32_t part_operands, part_bytes;
  /// Along each level of the walk; in bytes for an array.
  Index strides[max_rank + 1];
};

struct BlocksHeader {
  Block block;
  /// Room for the plan of the walk.
  Index plan[40];
};

/// `Blocks` for the host to fill in.
struct BlocksToFill {
  BlocksHeader& header;
  std::span<BlockOperand> operands;
};

/// The first member of a body's closure. Its destinations are the last operands.
template <int count>
struct Blocks {
  BlocksHeader header;
  BlockOperand operands[count];

  BlocksToFill to_fill() { return {header, operands}; }
};

}  // namespace kiln::detail
