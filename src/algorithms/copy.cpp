// Plans copies between arrays of any two layouts.
#include <algorithm>
#include <cstdlib>

#include "algorithms/layout.hpp"
#include "algorithms/sharing.hpp"
#include "algorithms/space.hpp"
#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/copy/cpu.hpp"
#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/expression/repacking.hpp"
#include "runtime/queue/observer.hpp"

namespace kiln::detail {
namespace {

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

/// Makes `space` count tiles of `columns` along `crossing` and `rows` along the first level, and locates
/// them.
void cut_tiles(Space& space, int crossing, Index columns, Index rows, Nest<4>& origins) {
  space.add_coordinate(crossing);
  space.add_coordinate(0);
  space.split(crossing, 1, columns);
  space.split(0, 1, rows);
  space.fill(origins.to_fill());
}

template <class Unit>
bool transpose_as(const Submission& submission, const Operand& to, const Operand& from, Space& space,
                  int crossing) {
  constexpr Index unit = sizeof(Unit);
  Transposer<Unit> transposer{.from = static_cast<const std::byte*>(from.data),
                              .to = static_cast<std::byte*>(to.data),
                              .rows = space.extent(0),
                              .columns = space.extent(crossing),
                              .from_pitch = space.stride(0, 0) * unit,
                              .to_pitch = space.stride(crossing, 1) * unit};
  if (std::min(transposer.rows, transposer.columns) < transposer.side) return false;
  const Index shares = count_shares(submission.queue(), space.size());
  cut_tiles(space, crossing, transposer.tile_side, transposer.tile_side, transposer.origins);
  transposer.share = divide_up(space.size(), shares);
  run_tasks(submission, divide_up(space.size(), transposer.share), transposer);
  note_overwritten(*to.buffer, to.elements());
  return true;
}

}  // namespace

bool transpose_on_cpu(const Submission& submission, const Operand& to, const Operand& from) {
  const Operand operands[] = {from, to};
  Space space = Space::in_order_of_last(operands);
  const int crossing = space.densest_level(0);
  if (crossing == 0 || space.stride(crossing, 0) != 1 || space.stride(0, 1) != 1) return false;
  switch (to.element_bytes) {
    case 1:
      return transpose_as<std::uint8_t>(submission, to, from, space, crossing);
    case 2:
      return transpose_as<std::uint16_t>(submission, to, from, space, crossing);
    case 4:
      return transpose_as<std::uint32_t>(submission, to, from, space, crossing);
    case 8:
      return transpose_as<std::uint64_t>(submission, to, from, space, crossing);
    default:
      return false;
  }
}

bool start_in_tiles(const PendingLaunch& launch, std::span<const Operand> operands, Tiles& tiles,
                    Index depth) {
  Space space = Space::in_order_of_last(operands);
  const int crossing = space.densest_level(0);
  if (crossing == 0) return false;
  const Index items = std::min(items_for(launch), max_tile_copy_items);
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
  cut_tiles(space, crossing, read, written, tiles.origins);
  launch.start(flat_geometry(space.size(), items));
  note_overwritten(*operands.back().buffer, operands.back().elements());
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
  Space space = Space::in_order_of_last(operands);
  space.split_elements(static_cast<Index>(to.element_bytes), closure.whole_words ? 4 : 1);
  Submission submission(operation, &queue);
  use_operands(submission, {&from, 1});
  use_destination(submission, to);
  const PendingLaunch launch{submission, repacking, &closure, operation};
  const Index items = items_for(launch);
  if (wants_cpu_body(queue)) {
    space.batch_for_cores(space.densest_level(0), 256, closure.sweep.to_fill());
  } else {
    space.batch_for_items(items, 8, closure.sweep.to_fill());
  }
  const auto start = [&] { launch.start(flat_geometry(divide_up(space.size(), items), items)); };
  if (!runtime::is_observed()) return start();
  runtime::observer.load()->copy(operation, {*to.buffer, to.elements()}, {*from.buffer, from.elements()},
                                 start);
}

}  // namespace kiln::detail
