// Sorting, merging and splitting the axes of an operation.
#include "algorithms/space.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "kiln/detail/algorithms/packs.hpp"
#include "runtime/process/float_environment.hpp"

namespace kiln::detail {
namespace {

/// Neighbours that read this many neighbouring elements use whole cache lines.
constexpr Index coalesced_items = 32;
/// An axis whose batches are this well used is taken without looking further.
constexpr double good_use = 0.85;
/// A CPU spends longer finding a shorter run than walking it.
constexpr Index shortest_run = 12;

/// From 0 to 1. Short batches are slower.
double share_in_whole_batches(Index extent, Index gap, Index depth) {
  const Index rest = extent % (gap * depth);
  const Index in_short_batches = rest - std::max<Index>(rest - gap * (depth - 1), 0) * depth;
  return 1 - static_cast<double>(in_short_batches) / static_cast<double>(extent);
}

}  // namespace

Index stride_along(const Operand& operand, std::size_t axis, std::size_t rank) {
  const std::size_t missing = rank - operand.shape.size();
  return axis < missing || operand.shape[axis - missing] == 1 ? 0 : operand.strides[axis - missing];
}

Index round_up_to_power_of_two(Index value) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

int bits_for(Index count) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1))); }

Space::Space(std::span<const Operand> operands, std::span<const Index> shape, AxisSet axes)
    : operands_(operands), count_(static_cast<int>(operands.size())) {
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if ((axes >> axis & 1) == 0 || shape[axis] == 1) continue;
    Level& level = levels_[rank_++];
    level.extent = shape[axis];
    for (int k = 0; k < count_; ++k) level.strides[k] = stride_along(operands[k], axis, shape.size());
  }
  if (rank_ == 0) {
    levels_[rank_++].extent = 1;
    std::fill_n(levels_[0].strides, count_, 1);
  }
}

Space Space::in_order_of_last(std::span<const Operand> operands) {
  Space space(operands, operands.back().shape);
  const auto count = static_cast<int>(operands.size());
  space.arrange(count - 1, count);
  return space;
}

Index Space::size() const {
  Index product = 1;
  for (int level = 0; level < rank_; ++level) product *= extent(level);
  return product;
}

Index Space::distance(int level, int first, int last) const {
  Index bytes = 0;
  for (int k = first; k < last; ++k) {
    bytes += std::abs(stride(level, k)) * static_cast<Index>(operands_[k].element_bytes);
  }
  return bytes;
}

int Space::densest_level(int operand) const {
  int best = 0;
  if (operands_[operand].buffer == nullptr) return best;
  for (int level = 1; level < rank_; ++level) {
    const Index step = std::abs(stride(level, operand));
    if (step != 0 && step < std::abs(stride(best, operand))) best = level;
  }
  return best;
}

void Space::arrange(int first, int last) {
  for (int level = 1; level < rank_; ++level) {
    int place = level;
    while (place > 0 && distance(place - 1, first, last) > distance(level, first, last)) --place;
    move(level, place);
  }
  merge();
}

void Space::merge() {
  int kept = 0;
  for (int level = 1; level < rank_; ++level) {
    Level& inner = levels_[kept];
    const bool continues =
        std::equal(inner.strides, inner.strides + count_, levels_[level].strides,
                   [&](Index inner_stride, Index stride) { return stride == inner_stride * inner.extent; });
    if (continues) {
      inner.extent *= extent(level);
    } else if (++kept != level) {
      levels_[kept] = levels_[level];
    }
  }
  rank_ = kept + 1;
}

void Space::split_elements(Index element_bytes, Index unit) {
  for (int level = 0; level < rank_; ++level) {
    for (int k = 0; k < count_; ++k) levels_[level].strides[k] *= element_bytes;
  }
  if (element_bytes == unit) return;
  insert(0);
  levels_[0].extent = element_bytes / unit;
  std::fill_n(levels_[0].strides, count_, unit);
  merge();
}

bool Space::can_pack(Index size, int operands) const {
  bool can = size > 1 && extent(0) % size == 0 && steps_by_packs(size, operands, 1);
  for (int k = 0; k < operands; ++k)
    can = can && stride(0, k) == 1 && reinterpret_cast<std::uintptr_t>(operands_[k].data) % pack_bytes == 0;
  return can;
}

bool Space::steps_by_packs(Index size, int operands, int first) const {
  return std::all_of(levels_ + first, levels_ + rank_, [&](const Level& level) {
    return level.extent == 1 ||
           std::all_of(level.strides, level.strides + operands, [&](Index step) { return step % size == 0; });
  });
}

void Space::pack(Index size) {
  levels_[0].extent /= size;
  for (int k = 0; k < count_; ++k) levels_[0].strides[k] *= size;
}

void Space::add_coordinate(int level) {
  for (int each = 0; each < rank_; ++each) levels_[each].strides[count_] = each == level ? 1 : 0;
  ++count_;
}

void Space::insert(int level) {
  std::copy_backward(levels_ + level, levels_ + rank_, levels_ + rank_ + 1);
  ++rank_;
}

void Space::split(int level, Index inner, Index block) {
  insert(level);
  Level& blocks = levels_[level + 1];
  blocks.extent = divide_up(blocks.extent, block);
  for (int k = 0; k < count_; ++k) blocks.strides[k] *= block;
  levels_[level].extent = inner;
}

void Space::move(int level, int to) {
  if (to < level) std::rotate(levels_ + to, levels_ + level, levels_ + level + 1);
  if (to > level) std::rotate(levels_ + level, levels_ + level + 1, levels_ + to + 1);
}

void Space::fill(NestToFill nest) const {
  std::ptrdiff_t others = 0;
  for (int level = 0; level < rank_; ++level) {
    const auto steps = static_cast<std::uint64_t>(extent(level));
    if (steps == 1) continue;
    const bool first =
        others == 0 && nest.levels.first_bits == 0 && std::has_single_bit(steps) && steps < INT32_MAX;
    if (first) {
      nest.levels.first_bits = std::countr_zero(steps);
    } else {
      nest.extents[others++] = Divisor(extent(level));
    }
    std::copy_n(levels_[level].strides, count_, nest.strides + others * count_);
  }
  nest.levels.others = std::max(static_cast<int>(others), 1);
  nest.levels.size = size();
}

void Space::batch(int level, Index gap, Index depth, SweepToFill sweep) {
  sweep.batching = {extent(level), depth, std::countr_zero(static_cast<std::uint64_t>(gap))};
  for (int k = 0; k < count_; ++k) sweep.step[k] = stride(level, k) * gap;
  add_coordinate(level);
  split(level, gap, gap * depth);
}

void Space::batch_for_items(Index items, Index depth, SweepToFill sweep) {
  const runtime::DefaultFloatEnvironment floats;
  struct Choice {
    int level = 0;
    Index gap = 1;
    double use = -1;
  } best;
  Index below = 1;
  for (int level = 0; level < rank_ && best.use < good_use; below *= extent(level++)) {
    const Index gap =
        round_up_to_power_of_two(std::min(divide_up(items, below), divide_up(extent(level), depth)));
    const Index together = std::min(items, coalesced_items);
    const double use = share_in_whole_batches(extent(level), gap, depth) *
                       static_cast<double>(std::min(below * gap, together)) / static_cast<double>(together);
    if (use > best.use) best = {level, gap, use};
  }
  batch(best.level, best.gap, depth, sweep);
  fill(sweep.nest);
}

void Space::batch_for_cores(int crossing, Index longest, SweepToFill sweep) {
  // Runs that interleave in memory are this short, so that each finds the lines of the last in the cache.
  constexpr Index interleaved_run = 256;
  constexpr Index crossing_run = 128;
  const int level = level_for_runs();
  if (level != 0) {
    batch(level, 1, interleaved_run, sweep);
  } else if (crossing != 0) {
    batch(0, 1, crossing_run, sweep);
    move(crossing + 1, 0);
  } else {
    batch(0, 1, longest, sweep);
  }
  fill(sweep.nest);
}

int Space::level_for_runs() const {
  int best = 0;
  for (int level = 1; level < rank_ && extent(best) < shortest_run; ++level) {
    if (extent(level) > 2 * extent(best)) best = level;
  }
  return best;
}

}  // namespace kiln::detail
