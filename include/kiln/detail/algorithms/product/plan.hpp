// What the host decides for the GPU bodies of a product.
#pragma once

#include <cstdint>

#include "kiln/detail/algorithms/product/call.hpp"
#include "kiln/detail/expression/sweep.hpp"
#include "kiln/kernel/library.hpp"

namespace kiln::detail {

/// A factor as lines of terms: the rows of `a`, or the columns of `b`.
struct Factor {
  const void* data = nullptr;
  Index line_stride = 0, term_stride = 0;
  /// Whether its quads run along the terms, or else across the lines.
  bool along_terms = false;
  /// Whether each whole quad can be loaded at once.
  bool is_packed = false;
  bool conjugate = false;
};

/// Where a group keeps some terms of its lines of one factor. Four terms of all lines are a slab.
struct PanelPlan {
  /// The panel has 2^`quad_bits` quads along their direction, and this many rows of them.
  int quad_bits = 0, quad_rows = 0;
  /// From one of an item's quads to the next: in those rows, in the factor, and in local memory.
  int row_step = 0;
  Index source_step = 0;
  int place_step = 0;
  /// In the factor, from one panel to the next, and from the last to the first of the group's next matrix.
  Index to_next_panel = 0, to_next_matrix = 0;
  /// In local memory: where it starts, and from one slab to the next.
  int start = 0, slab = 0;
};

/// A group's items are `across` by `down` by `slices`, which are powers of two. Each slice takes some of the
/// terms.
struct BlockPlan {
  int across_bits = 0, down_bits = 0, slices = 1;
  /// The terms in a panel.
  int depth = 4;
  /// How far it is to a second pair of panels, which is filled while the first is read; 0 if there is none.
  int second_pair = 0;
  PanelPlan a, b;
};

struct ProductPlan {
  Index rows = 0, columns = 0, terms = 0;
  Factor a, b;
  /// Whether each whole quad of the result can be stored at once.
  bool packs_results = false;
  /// The same, and the terms are not split.
  bool packs_squares = false;
  /// The same, and its rows are aligned to 16 bytes.
  bool packs_tiles = false;
  /// 1 if the tiles above the diagonal may be left out, and -1 if those below it may.
  int triangle = 0;

  /// The digits of a tile's number, the fastest first. The tiles that run at once form a band a few tiles
  /// high, and so share their lines in the cache.
  Divisor band, across, bands, splits;
  /// Each of so many groups takes its turn at the tiles, of which there are fewer than 2^31.
  std::uint32_t groups = 0, tiles = 0;
  /// A group's tiles are at the same place in matrices that are so far apart in a stack with one level.
  int matrices_apart = 0;
  int band_tiles = 1, tile_rows = 1, tile_columns = 4;
  /// A group takes this many terms. If that is not all, it leaves its sums in `partials`, in which each split
  /// has `split_quads` quads of sums, in row-major order.
  Index split_terms = 0;
  void* partials = nullptr;
  Index split_count = 1, split_quads = 0;
  /// For bodies that give an item one quad of the result: the digits of its number.
  Divisor row_quads, matrix_rows;
  /// How many items share the partial sums of a quad, as a power of two.
  int sharing_bits = 0;

  BlockPlan blocks;
};

/// The parts of a closure that the host fills in. Operands are those of a fused expression, `c`, `a` and `b`.
struct ProductToFill {
  ProductPlan& plan;
  Index *row_strides, *column_strides;
  NestToFill stack;
};

/// The most items in a group of any body.
inline constexpr int product_items = 256;

/// What a `BlockProduct` is compiled for.
struct BlockShape {
  /// An item's sums, in squares of 4 by 4.
  int tall, wide;
  /// How many quads of each factor it holds on their way to local memory.
  int quads;
  int items;
  std::uint32_t registers;

  constexpr bool is_large() const { return tall > 1; }
};

constexpr BlockShape small_block(std::size_t element_bytes) {
  if (element_bytes <= 4) return {1, 1, 4, product_items, 128};
  return {1, 1, element_bytes == 8 ? 2 : 1, product_items, element_bytes == 8 ? 128U : 255U};
}
/// For elements of 4 bytes.
inline constexpr BlockShape large_block{4, 2, 4, 128, 255};
/// The pitch of both its panels. As a constant it spares the inner loop all addressing.
inline constexpr int large_block_pitch = 128;

/// What a `UnitProduct` is compiled for: a tile, the terms in each of its stages, and the holder of its sums.
struct UnitShape {
  int rows, columns, depth, stages, items, across;
  std::uint32_t registers = 255;

  /// The stages, and then the sums in their place.
  constexpr std::size_t local_bytes(std::size_t element_bytes) const {
    const std::size_t staged = element_bytes * stages * depth * (rows + columns);
    const std::size_t sums = (element_bytes == 8 ? 8 : 4) * static_cast<std::size_t>(rows * columns);
    return staged > sums ? staged : sums;
  }
};

constexpr UnitShape small_unit(std::size_t element_bytes) {
  if (element_bytes == 8) return {32, 32, 16, 3, 32, 1};
  return {64, 64, static_cast<int>(128 / element_bytes), 2, 128, 1, 80};
}
constexpr UnitShape large_unit(std::size_t element_bytes) {
  if (element_bytes == 8) return {64, 64, 16, 3, 128, 2};
  return {128, 256, static_cast<int>(128 / element_bytes), 4, 256, 1};
}

/// The targets that may have matrix units, and those that may also have the local memory for the larger tile.
inline constexpr std::uint32_t small_unit_targets = bit(Target::cuda) | bit(Target::hip) | bit(Target::metal);
inline constexpr std::uint32_t large_unit_targets = bit(Target::cuda);

/// Whether matrix units take factors that are dense across their terms, as well as along them.
constexpr bool reads_any_form(std::size_t element_bytes) { return element_bytes == 2 || element_bytes == 8; }

/// How many squares of 4 by 4 elements an item of a `VectorProduct` loads at once.
constexpr int squares_in_flight(std::size_t element_bytes) {
  return element_bytes <= 2 ? 4 : element_bytes == 4 ? 2 : 1;
}

/// The bodies that were compiled for one closure. Null where the type has none.
struct ProductKernels {
  KernelDescriptor *vector, *totals;
  KernelDescriptor *direct = nullptr, *small_blocks = nullptr, *large_blocks = nullptr;
  KernelDescriptor *small_units = nullptr, *large_units = nullptr;
  /// Puts a factor in a form that matrix units take.
  void (*copy)(const Submission& submission, const Operand& to, const Operand& from) = nullptr;
  BlockShape small{}, large{};
  UnitShape small_unit{}, large_unit{};
};

/// Chooses among the kernels, completes their closure, and queues them.
[[gnu::visibility("default")]] void start_gpu_product(const Submission& submission, const ProductCall& call,
                                                      const ProductKernels& kernels, const void* closure,
                                                      ProductToFill to_fill);

}  // namespace kiln::detail
