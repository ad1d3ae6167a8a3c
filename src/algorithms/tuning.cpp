// The table of tuning numbers, with a row for each family of devices.
#include "algorithms/tuning.hpp"

namespace kiln::detail {
namespace {

/// Measured on an H100 and an H200.
constexpr Tuning nvidia{
    .stream = {.group_items = 256, .tile_row_items = 64, .busy_random_items = 1024, .max_random_depth = 8},
    .reduce = {.max_adjacent_terms = 8,
               .max_distant_terms = 32,
               .max_adjacent_bytes = 48,
               .min_staged_terms = 5,
               .max_staged_terms = 512,
               .waves = 4,
               .rounds_before_splitting = 4,
               .max_partials_per_item = 32},
    // Local memory and the first-level cache share a unit's 256 KiB. Four tiles leave enough of it to loads.
    .scan = {.group_items = 192, .tile_bytes = 49'000, .resident_tiles = 4},
    .select = {.group_items = 256, .max_chunks = 32},
    .sort = {.min_merge_items = 128,
             .max_merge_items = 512,
             .long_merge_items = 256,
             .radix_tile_bytes = 48 << 10,
             .histogram_items = 512,
             .histogram_groups_per_unit = 4},
    .bins =
        {.group_items = 512, .local_bytes = 48 << 10, .resident_groups = 4, .copies = 32, .hashed_copies = 4},
    .fft = {.tile_bytes = 8 << 10,
            .row_tile_bytes = 128 << 10,
            .column_tile_bytes = 128 << 10,
            .lone_line_bytes = 32 << 10,
            .column_bytes = 128,
            .min_column_bytes = 32,
            .min_split_bytes = 128},
};

/// AMD, Apple and Intel. Not measured: it is the row above, with tiles so small that several fit in a compute
/// unit with 64 KiB of local memory.
constexpr Tuning generic = [] {
  Tuning tuning = nvidia;
  tuning.scan.tile_bytes = 16 << 10;
  tuning.sort.radix_tile_bytes = 24 << 10;
  tuning.bins.local_bytes = 16 << 10;
  return tuning;
}();

}  // namespace

const Tuning& tuning_for(Device device) {
  // `check` imitates an NVIDIA GPU, so that the tests take that GPU's paths.
  const Target target = target_of(device);
  if (target == Target::cuda || target == Target::check) return nvidia;
  return device.description().starts_with("NVIDIA") ? nvidia : generic;
}

}  // namespace kiln::detail
