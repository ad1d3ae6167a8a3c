// The numbers that tune the algorithms' GPU bodies at run time. Any positive values give right results.
// Those that a kernel is compiled with are in kiln/detail/algorithms/tuning.hpp.
#pragma once

#include "kiln/runtime/device.hpp"

namespace kiln::detail {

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
  /// The local memory in which a tile of a radix sort orders its keys.
  Index radix_tile_bytes;
  /// The groups that count a radix sort's digits: their size, and how many each compute unit gets.
  Index histogram_items;
  Index histogram_groups_per_unit;
};

/// One row of the table in tuning.cpp.
struct Tuning {
  ScanTuning scan;
  SelectTuning select;
  SortTuning sort;
};

/// The row for the device's family.
const Tuning& tuning_for(Device device);

}  // namespace kiln::detail
