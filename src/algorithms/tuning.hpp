// The numbers that tune the algorithms' GPU bodies at run time. Any positive values give right results.
// Those that a kernel is compiled with are in kiln/detail/algorithms/tuning.hpp.
#pragma once

#include "kiln/runtime/device.hpp"

namespace kiln::detail {

/// Kernels that pass over memory once: loops, maps, copies, reductions and random numbers.
struct StreamTuning {
  Index group_items;
  /// In three dimensions or more, the longest row of a loop's tile. With several rows, a stencil finds its
  /// neighbours in the cache.
  Index tile_row_items;
  /// An item takes several blocks of random numbers, up to `max_random_depth`, once each compute unit has
  /// this many.
  Index busy_random_items;
  Index max_random_depth;
};

struct ReduceTuning {
  /// One item may take a whole output of this many terms, if they lie side by side, or else apart.
  Index max_adjacent_terms;
  Index max_distant_terms;
  /// What such an item reads of outputs whose terms lie side by side. It must all stay in the cache.
  Index max_adjacent_bytes;
  /// Outputs of so many adjacent terms pass through local memory, if they fill the device.
  Index min_staged_terms;
  Index max_staged_terms;
  /// How many times over to fill the device, so that slow compute units get less to do.
  Index waves;
  /// Up to this many batches for each item take less time than combining the results of splits.
  Index rounds_before_splitting;
  /// The most partial results for each item of the last group, which reads them all while the device idles.
  Index max_partials_per_item;
};

struct ScanTuning {
  Index group_items;
  /// The local memory that a tile should stay within, and how many such tiles a compute unit then holds.
  Index tile_bytes;
  Index resident_tiles;
};

struct SelectTuning {
  Index group_items;
  /// The most chunks that one subgroup takes.
  Index max_chunks;
};

struct SortTuning {
  /// The bounds of a merge sort's groups: powers of two.
  Index min_merge_items;
  Index max_merge_items;
  /// For rows of many tiles, where smaller groups gain more in each pass than one more pass costs.
  Index long_merge_items;
  /// The local memory in which a tile of a radix sort orders its keys.
  Index radix_tile_bytes;
  /// The groups that count a radix sort's digits: their size, and how many each compute unit gets.
  Index histogram_items;
  Index histogram_groups_per_unit;
};

/// Histograms and `scatter_add`.
struct BinTuning {
  Index group_items;
  /// The local memory for a group's bins, and how many such groups a compute unit then holds.
  Index local_bytes;
  Index resident_groups;
  /// The most slots for one bin: where all bins have slots, and where they are hashed.
  Index copies;
  Index hashed_copies;
};

/// Fourier transforms.
struct FftTuning {
  /// The local memory for a tile of short lines, and the most for one long row and for columns.
  Index tile_bytes;
  Index row_tile_bytes;
  Index column_tile_bytes;
  /// A few lines that are longer than this are split, so that they fill the device.
  Index lone_line_bytes;
  /// How wide a tile of columns should be, and the least that it may be: before they are split, and after.
  Index column_bytes;
  Index min_column_bytes;
  Index min_split_bytes;
};

/// One row of the table in tuning.cpp.
struct Tuning {
  StreamTuning stream;
  ReduceTuning reduce;
  ScanTuning scan;
  SelectTuning select;
  SortTuning sort;
  BinTuning bins;
  FftTuning fft;
};

/// The row for the device's family.
const Tuning& tuning_for(Device device);

}  // namespace kiln::detail
