// How a copy between arrays that are densest along different axes is cut into tiles.
#pragma once

#include <cstdint>
#include <span>

#include "kiln/detail/expression/operand.hpp"
#include "kiln/detail/expression/sweep.hpp"
#include "kiln/kernel/library.hpp"

namespace kiln::detail {

/// The largest group that copies a tile.
inline constexpr Index max_tile_copy_items = 256;

/// One side of a tile: a part of the axis along which the source, or the destination, is densest.
struct TileSide {
  Index extent = 0;
  /// At least 2.
  std::uint32_t size = 0;
  /// Dividing by `size` is multiplying by this, over 2^32.
  std::uint32_t reciprocal = 0;
  /// Modulo 2^32. The host sees to it that offsets within a tile fit in 32 signed bits.
  std::uint32_t from_stride = 0, to_stride = 0;

  /// Divides `slot` by the size, and returns the remainder.
  std::uint32_t take(std::uint32_t& slot) const {
    const std::uint32_t whole = slot;
    slot = static_cast<std::uint32_t>(std::uint64_t{whole} * reciprocal >> 32);
    return whole - slot * size;
  }
  std::uint32_t size_from(Index origin) const {
    return static_cast<std::uint32_t>(lesser(size, extent - origin));
  }
};

struct Tiles {
  TileSide read, written;
  /// Of each tile: its offsets in the source and the destination, and its indices along the two sides.
  Nest<4> origins;
};

#pragma GCC visibility push(default)

/// Has the driver copy, and returns true, if both sides are contiguous and of one size.
bool copy_if_contiguous(const Queue& queue, const Operand& to, const Operand& from);

/// Queues a copy on the CPU, and returns true, if it turns dense rows of plain words into dense columns.
bool transpose_on_cpu(const Submission& submission, const Operand& to, const Operand& from);

/// Completes `tiles`, which is part of the closure, and queues it. Returns false instead if tiles do not pay.
bool start_in_tiles(const PendingLaunch& launch, std::span<const Operand> operands, Tiles& tiles,
                    Index depth);

#pragma GCC visibility pop

}  // namespace kiln::detail
