// The CPU body of a transposing copy. The library holds it for each size of element, so programs do not
// compile it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "kiln/detail/algorithms/copy/plan.hpp"

namespace kiln::detail {

/// The source's rows are the destination's columns.
template <class Unit>
struct Transposer {
  /// Every processor shuffles vectors of this size.
  static constexpr Index square_bytes = 16;
  /// The most rows and columns in a tile. Its lines and their pages stay in the caches.
  static constexpr Index tile_side = 256;

  // NOLINTNEXTLINE(modernize-use-using): g++ would drop the size
  typedef Unit Vector [[gnu::vector_size(square_bytes)]];
  static constexpr Index side = square_bytes / sizeof(Unit);
  /// The elements in a cache line.
  static constexpr Index line = 64 / sizeof(Unit);

  const std::byte* from;
  std::byte* to;
  Index rows, columns;
  /// In bytes, from one row to the next.
  Index from_pitch, to_pitch;
  /// Of each tile: its offsets in the source and the destination, and its first column and row.
  Nest<4> origins{};
  /// Tiles for each task.
  Index share = 0;

  void operator()(Index task) const {
    for (Index tile = task * share; tile < std::min((task + 1) * share, origins.levels.size); ++tile) {
      const Offsets<4> origin = origins.locate(tile);
      transpose_tile(from + origin.of[0] * Index{sizeof(Unit)}, to + origin.of[1] * Index{sizeof(Unit)},
                     std::min(tile_side, rows - origin.of[3]), std::min(tile_side, columns - origin.of[2]));
    }
  }

  /// Rows that are a power of two apart evict each other, so each line is used up at once.
  void transpose_tile(const std::byte* source, std::byte* target, Index height, Index width) const {
    const Index in = from_pitch, out = to_pitch;
    constexpr Index unit = sizeof(Unit);
    if (height < side || width < side) {
      for (Index row = 0; row < height; ++row) {
        for (Index column = 0; column < width; ++column)
          std::memcpy(target + column * out + row * unit, source + row * in + column * unit, unit);
      }
      return;
    }
    // The last squares along each side overlap those before them.
    for (Index left = 0; left < width; left += line) {
      for (Index top = 0; top < height; top += side) {
        const Index row = std::min(top, height - side);
        const auto square = [&](Index column) {
          transpose_square(source + row * in + column * unit, in, target + column * out + row * unit, out,
                           std::make_integer_sequence<int, side>{});
        };
        if (left + line <= width) {
          unroll<line / side>([&](Index k) { square(left + k * side); });
        } else {
          for (Index column = left; column < width; column += side) square(std::min(column, width - side));
        }
      }
    }
  }

 private:
  /// Interleaving the upper half of the rows with the lower, once for each bit of an index, transposes them.
  template <int... k>
  static void transpose_square(const std::byte* source, Index in, std::byte* target, Index out,
                               std::integer_sequence<int, k...> lanes) {
    Vector held[side];
    (std::memcpy(&held[k], source + k * in, square_bytes), ...);
    unroll<std::countr_zero(sizeof...(k))>([&](Index /*round*/) {
      const Vector mixed[] = {interleave<k % 2>(held[k / 2], held[k / 2 + side / 2], lanes)...};
      ((held[k] = mixed[k]), ...);
    });
    (std::memcpy(target + k * out, &held[k], square_bytes), ...);
  }

  template <int half, int... k>
  static Vector interleave(Vector a, Vector b, std::integer_sequence<int, k...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (half * side / 2 + k / 2 + k % 2 * side)...);
  }
};

}  // namespace kiln::detail
