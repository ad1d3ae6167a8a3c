// Dealing out the elements of an expression or a copy, by their layout.
#include "kiln/detail/algorithms/map/elementwise.hpp"

#include <algorithm>
#include <cstdlib>

#include "algorithms/sharing.hpp"
#include "algorithms/space.hpp"
#include "arrays/layout.hpp"
#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/copy/copying.hpp"
#include "kiln/detail/algorithms/copy/repacking.hpp"

namespace kiln::detail {
namespace {

/// Items take whole batches once each compute unit has this many.
constexpr Index busy_items = 256;

/// Runs that interleave in memory are this short, so that each finds the lines of the last in the cache.
constexpr Index interleaved_run = 256;
constexpr Index crossing_run = 128;

Space arranged_for_last(std::span<const Operand> operands) {
  Space space(operands, operands.back().shape);
  const auto count = static_cast<int>(operands.size());
  space.arrange(count - 1, count);
  return space;
}

/// The level along which some source is denser than along the destination's first; 0 if there is none.
int crossing_level(const Space& space, std::size_t operands) {
  for (int source = 0; source + 1 < static_cast<int>(operands); ++source) {
    if (const int level = space.densest_level(source); level != 0) return level;
  }
  return 0;
}

/// Each batch is one run of an inner loop, of at most `longest` elements.
void batch_for_cores(Space& space, int crossing, Index longest, SweepToFill sweep) {
  const int level = space.level_for_runs();
  if (level != 0) {
    space.batch(level, 1, interleaved_run, sweep);
  } else if (crossing != 0) {
    space.batch(0, 1, crossing_run, sweep);
    space.move(crossing + 1, 0);
  } else {
    space.batch(0, 1, longest, sweep);
  }
  space.fill(sweep.nest);
}

/// The widest that a side may be if the offsets within a tile are to fit in 32 bits.
Index widest_side(const Space& space, int level) {
  const Index stride = std::max(std::abs(space.stride(level, 0)), std::abs(space.stride(level, 1)));
  return std::min(space.extent(level), (Index{1} << 30) / std::max<Index>(stride, 1));
}

/// At most `most`. A part of an axis is a multiple of 8 if it can be, so that it starts on a sector.
Index side_size(Index widest, Index most) {
  if (widest <= most) return widest;
  return most >= 32 ? most / 32 * 32 : most;
}

TileSide describe_side(const Space& space, int level, Index size) {
  return {space.extent(level), static_cast<std::uint32_t>(size),
          static_cast<std::uint32_t>((Index{1} << 32) / size + 1),
          static_cast<std::uint32_t>(space.stride(level, 0)),
          static_cast<std::uint32_t>(space.stride(level, 1))};
}

}  // namespace

void start_in_runs(const PendingLaunch& launch, std::span<const Operand> operands, SweepToFill sweep,
                   Index& share) {
  Space space = arranged_for_last(operands);
  const Index shares = count_shares(launch.submission.queue(), space.size());
  batch_for_cores(space, crossing_level(space, operands.size()), divide_up(space.size(), shares * 64) * 64,
                  sweep);
  share = std::max<Index>(space.size() / shares, 1);
  launch.start(flat_geometry(divide_up(space.size(), share), 1));
}

void start_in_batches(const PendingLaunch& launch, std::span<const Operand> operands, SweepToFill sweep,
                      Index depth) {
  Space space = arranged_for_last(operands);
  const Index items = items_for(launch);
  const Index units = launch.submission.queue().device().limits().compute_units;
  if (space.size() < units * busy_items * depth) depth = 1;
  const int crossing = crossing_level(space, operands.size());
  if (crossing != 0 && space.extent(0) >= 32 && space.extent(crossing) >= depth) {
    // Neighbours write neighbouring elements, and each reads a whole sector of the source that crosses them.
    space.batch(crossing, 1, depth, sweep);
    space.fill(sweep.nest);
  } else {
    space.batch_for_items(items, depth, sweep);
  }
  launch.start(flat_geometry(divide_up(space.size(), items), items));
}

bool start_in_tiles(const PendingLaunch& launch, std::span<const Operand> operands, Tiles& tiles,
                    Index depth) {
  Space space = arranged_for_last(operands);
  const int crossing = space.densest_level(0);
  if (crossing == 0) return false;
  const Index items = items_for(launch);
  const Index capacity = items * depth;
  const Index square = capacity >= 4096 ? 64 : 32;
  const Index widest_read = widest_side(space, crossing);
  const Index widest_written = widest_side(space, 0);
  if (widest_read < 2 || widest_written < 2) return false;
  // Rows that start within a cache line are written in longer pieces, which have fewer partial lines.
  const auto row_bytes = space.stride(crossing, 1) * static_cast<Index>(operands.back().element_bytes);
  const bool straddles = square == 64 && row_bytes % cache_line_bytes != 0;
  // A short side leaves its share of the tile to the other.
  Index written = side_size(widest_written, straddles ? 2 * square : square);
  const Index read = side_size(widest_read, capacity / written);
  if (read < 2) return false;
  written = side_size(widest_written, capacity / read);
  if (written < 2 || read * written < items) return false;

  tiles.read = describe_side(space, crossing, read);
  tiles.written = describe_side(space, 0, written);
  space.add_coordinate(crossing);
  space.add_coordinate(0);
  space.split(crossing, 1, read);
  space.split(0, 1, written);
  space.fill(tiles.origins.to_fill());
  launch.start(flat_geometry(space.size(), items));
  return true;
}

bool copy_if_contiguous(const Queue& queue, const Operand& to, const Operand& from) {
  if (!is_contiguous(to) || !is_contiguous(from) || count_of(to) != count_of(from)) return false;
  copy_bytes(queue, *to.buffer, byte_offset_of(to), *from.buffer, byte_offset_of(from), bytes_of(to));
  return true;
}

void repack(const char* operation, const Queue& queue, KernelDescriptor& repacking, const Operand& to,
            const Operand& from) {
  if (copy_if_contiguous(queue, to, from)) return;
  const std::uintptr_t alignment = reinterpret_cast<std::uintptr_t>(to.data) |
                                   reinterpret_cast<std::uintptr_t>(from.data) | to.element_bytes;
  Repacking closure{.from = static_cast<const unsigned char*>(from.data),
                    .to = static_cast<unsigned char*>(to.data),
                    .whole_words = alignment % 4 == 0,
                    .sweep = {}};
  const Operand operands[] = {from, to};
  Space space = arranged_for_last(operands);
  space.split_elements(static_cast<Index>(to.element_bytes), closure.whole_words ? 4 : 1);
  const Index items = std::min<Index>(preferred_group_items,
                                      kernel_info(queue.device(), repacking, &closure).max_group_items);
  if (wants_cpu_body(queue)) {
    batch_for_cores(space, space.densest_level(0), interleaved_run, closure.sweep.to_fill());
  } else {
    space.batch_for_items(items, 8, closure.sweep.to_fill());
  }
  launch(queue, repacking, &closure, flat_geometry(divide_up(space.size(), items), items), operation);
}

}  // namespace kiln::detail
