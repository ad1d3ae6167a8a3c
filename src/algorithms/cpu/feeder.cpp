// A buffer is filled again only when it lacks what a block needs, so a broadcast row is copied, or computed,
// once for many blocks.
#include "algorithms/cpu/feeder.hpp"

#include <algorithm>
#include <bit>

#include "runtime/support.hpp"

namespace kiln::detail {
namespace {

constexpr Index buffered_bytes = 16384;
constexpr Index most_buffered = 2048;

/// Blocks are followed by their operands.
template <class Header>
auto* operands_after(Header* header) {
  static_assert(sizeof(Blocks<1>) == sizeof(BlocksHeader) + sizeof(BlockOperand));
  return reinterpret_cast<std::conditional_t<std::is_const_v<Header>, const BlockOperand, BlockOperand>*>(
      header + 1);
}

}  // namespace

Buffering::Buffering(std::span<const BlockOperand> operands, int level, int row_level) {
  const auto moves = [&](const BlockOperand& operand) { return operand.strides[row_level] != 0; };
  for (const BlockOperand& operand : operands) {
    if (operand.element_bytes != 0 && operand.strides[level] != operand.element_bytes) {
      bytes += operand.element_bytes;
      (moves(operand) ? per_row : shared) = true;
    }
    if (operand.part_operands == 0) continue;
    bytes += operand.part_bytes;
    (std::ranges::any_of(std::span(&operand, operand.part_operands), moves) ? per_row : shared_part) = true;
  }
  shared |= shared_part;
}

Index Buffering::capacity() const {
  const auto fitting = static_cast<std::uint64_t>(buffered_bytes / std::max<Index>(bytes, 1));
  return std::clamp<Index>(static_cast<Index>(std::bit_floor(fitting)), 1, most_buffered);
}

/// Calls `place` with each operand's number, the offsets of its three buffers, and their end.
template <class Place>
void Feeder::lay_out(const FeedPlan& plan, std::span<const BlockOperand> operands, const Place& place) {
  std::size_t end = 0;
  const auto take = [&](std::size_t bytes) {
    // A type's alignment divides its size. The gap keeps the buffers from competing for cache sets.
    const std::size_t alignment = std::clamp<std::size_t>(bytes & -bytes, 64, cpu_arena_alignment);
    const std::size_t start = (end + 64 + alignment - 1) & -alignment;
    end = start + bytes * plan.capacity;
    return start;
  };
  for (int k = 0; k < plan.operands; ++k) {
    const std::size_t own = take(operands[k].element_bytes);
    const std::size_t computed = take(operands[k].part_bytes);
    const std::size_t result = take(operands[k].part_bytes);
    place(k, own, computed, result, end);
  }
}

std::size_t Feeder::scratch_bytes(const FeedPlan& plan, std::span<const BlockOperand> operands) {
  std::size_t bytes = 0;
  lay_out(plan, operands, [&](int, std::size_t, std::size_t, std::size_t, std::size_t end) { bytes = end; });
  return runtime::round_up(bytes, cpu_arena_alignment);
}

Feeder::Feeder(const Walker& walker, const FeedPlan& plan)
    : walker_(walker),
      sources_(plan.sources),
      whole_(operands_after(static_cast<const BlocksHeader*>(walker.original)), plan.operands),
      current_(operands_after(static_cast<BlocksHeader*>(walker.arguments))) {
  std::byte* const memory = walker.scratch;
  lay_out(plan, whole_, [&](int k, std::size_t own, std::size_t computed, std::size_t result, std::size_t) {
    buffers_[k] = {{memory + own, {}}, memory + computed, {memory + result, {}}, {}};
  });
}

bool Feeder::Rows::are_dense(Index bytes, bool flat) const {
  return (stride == bytes || count == 1) && (!flat || rows == 1 || row_stride == count * bytes);
}

bool Feeder::Rows::covers(const Rows& other) const {
  return offset == other.offset && stride == other.stride && row_stride == other.row_stride &&
         count == other.count && rows >= other.rows;
}

Feeder::Rows Feeder::rows_of(int k, const Index* at, const Patch& patch) const {
  const Index stride = whole_[k].strides[patch.level];
  const Index row_stride = whole_[k].strides[patch.row_level] * patch.row_gap;
  return {at[k] + patch.first_row * row_stride + patch.first_column * stride,
          patch.rows == 1 ? 0 : row_stride, stride, patch.rows, patch.count};
}

void Feeder::present(int k, std::byte* start, const Rows& rows, Index bytes, bool flat,
                     Buffer& buffer) const {
  BlockOperand& operand = current_[k];
  if (rows.are_dense(bytes, flat)) {
    operand.data = start + rows.offset;
    operand.row_bytes = rows.row_stride;
    return;
  }
  Rows wanted = rows;
  if (rows.row_stride == 0 && !flat) wanted.rows = 1;
  if (!buffer.held.covers(wanted)) {
    copy_patch({buffer.data, rows.count * bytes, bytes}, {start + rows.offset, rows.row_stride, rows.stride},
               wanted.rows, rows.count, bytes);
    buffer.held = wanted;
  }
  operand.data = buffer.data;
  operand.row_bytes = wanted.rows == 1 ? 0 : rows.count * bytes;
}

void Feeder::present_source(int k, const Rows& rows, bool flat) {
  const BlockOperand& whole = whole_[k];
  if (whole.element_bytes != 0)
    return present(k, whole.data, rows, whole.element_bytes, flat, buffers_[k].operand);
  current_[k].first = whole.first + rows.offset;
  current_[k].step = rows.stride;
  current_[k].row_step = rows.row_stride;
}

void Feeder::feed_part(int first, const Index* at, const Patch& patch) {
  const int last = first + static_cast<int>(whole_[first].part_operands);
  bool moves_down = false;
  bool moves_along = false;
  for (int k = first; k < last; ++k) {
    const Rows rows = rows_of(k, at, patch);
    moves_down |= rows.row_stride != 0;
    moves_along |= rows.stride != 0;
  }
  // Only the elements that differ are computed. Those of a column make one row.
  const Index rows = moves_down && moves_along ? patch.rows : 1;
  const Index count = moves_along ? patch.count : moves_down ? patch.rows : 1;
  bool is_known = true;
  for (int k = first; k < last; ++k) {
    const Rows given = rows_of(k, at, patch);
    const Rows needed = {given.offset, rows == 1 ? 0 : given.row_stride,
                         moves_along ? given.stride : given.row_stride, rows, count};
    is_known &= buffers_[k].in_part.covers(needed);
    buffers_[k].in_part = needed;
  }

  Buffers& own = buffers_[first];
  if (!is_known) {
    for (int k = first; k < last; ++k) present_source(k, buffers_[k].in_part, patch.flat);
    Block& part = block();
    part.step = static_cast<BlockStep>(static_cast<int>(BlockStep::part) + first);
    part.rows = patch.flat ? 1 : rows;
    part.count = patch.flat ? rows * count : count;
    part.to = own.computed;
    part.to_row_step = count;
    walker_.run();
    own.result.held = {};
  }
  const Index bytes = whole_[first].part_bytes;
  const Rows result = {0, moves_down ? (moves_along ? count : 1) * bytes : 0, moves_along ? bytes : 0,
                       patch.rows, patch.count};
  present(first, own.computed, result, bytes, patch.flat, own.result);
}

void Feeder::feed(const Index* at, const Patch& patch) {
  for (int k = 0; k < sources_;) {
    if (whole_[k].part_operands == 0) {
      present_source(k, rows_of(k, at, patch), patch.flat);
      ++k;
    } else {
      feed_part(k, at, patch);
      k += static_cast<int>(whole_[k].part_operands);
    }
  }
  block().rows = patch.flat ? 1 : patch.rows;
  block().count = patch.flat ? patch.rows * patch.count : patch.count;
}

void Feeder::aim(const Index* at, const Patch& patch) {
  for (int k = sources_; k < std::ssize(whole_); ++k) {
    const BlockOperand& whole = whole_[k];
    const Rows rows = rows_of(k, at, patch);
    // A destination with no address is one that nobody wants.
    const bool direct = whole.data != nullptr && rows.are_dense(whole.element_bytes, patch.flat);
    current_[k].data = direct ? whole.data + rows.offset : buffers_[k].operand.data;
    current_[k].row_bytes = direct ? rows.row_stride : patch.count * whole.element_bytes;
  }
}

void Feeder::deliver(const Index* at, const Patch& patch) const {
  for (int k = sources_; k < std::ssize(whole_); ++k) {
    const BlockOperand& whole = whole_[k];
    std::byte* const buffer = buffers_[k].operand.data;
    if (current_[k].data != buffer || whole.data == nullptr) continue;
    const Rows rows = rows_of(k, at, patch);
    copy_patch({whole.data + rows.offset, rows.row_stride, rows.stride},
               {buffer, current_[k].row_bytes, whole.element_bytes}, patch.rows, patch.count,
               whole.element_bytes);
  }
}

}  // namespace kiln::detail
