// Plans `parallel_for` and `parallel_reduce` for the CPU: the order of the axes, the strips, and the chunks.
//
// Nothing says how a body indexes its views, so a view with the shape of the range is taken to be indexed as
// the range is. A wrong guess costs only time.
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <optional>

#include "algorithms/cpu/reduction_walk.hpp"
#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/loops/chunks.hpp"
#include "kiln/loops/reduction.hpp"
#include "runtime/launch/block.hpp"

namespace kiln::detail {
namespace {

/// Several for each core, so that one slow chunk does not hold up the rest. However short they are, the body
/// may be long: the device finds out by timing whether other cores are worth waking.
constexpr Index chunks_per_core = 8;
/// Chunks meet at multiples of this, so that their vector loops have no tails.
constexpr Index chunk_alignment = 32;
/// A shorter loop stays in the cache in any order.
constexpr Index shortest_arranged = 2048;
/// The width of a strip, and the rows of a chunk, where some view is dense down the columns.
constexpr Index crossing_side = 64;

/// What the views of a loop say about its axes.
class Layouts {
 public:
  Layouts(const PendingLaunch& launch, std::span<const RangeAxis> axes, Index total) : axes_(axes) {
    if (axes.size() == 1 || total < shortest_arranged) return;
    std::span closure(static_cast<const std::byte*>(launch.closure), launch.kernel.argument_bytes);
    if (const CompiledKernel* compiled = launch.kernel.compiled) {
      // The views that a body reaches through references are among the copies of the host's data.
      std::optional<runtime::Block> copies;
      if (const HostData* data = runtime::block_data(launch.kernel))
        closure = {static_cast<const std::byte*>(copies.emplace(launch.kernel, launch.closure).data()),
                   data->block.bytes};
      for (const PointerSlot& slot : std::span(compiled->pointer_slots, compiled->pointer_slot_count))
        add_if_view(closure.subspan(slot.offset));
    } else {
      for (std::size_t offset = 0; offset < closure.size(); offset += alignof(void*))
        add_if_view(closure.subspan(offset));
    }
  }

  /// The axes from the outermost inward. The last axis stays innermost unless another is clearly better.
  void arrange(int* order) const {
    const auto rank = static_cast<int>(axes_.size());
    std::iota(order, order + rank, 0);
    int inner = rank - 1;
    for (int axis = rank - 2; axis >= 0; --axis) {
      if (axes_[axis].extent >= shortest_run && touched_[axis] * 4 < touched_[inner] * 3) inner = axis;
    }
    std::rotate(order + inner, order + inner + 1, order + rank);
    if (inner != rank - 1)
      std::sort(order, order + rank - 1,
                [&](int a, int b) { return std::pair(-distance_[a], a) < std::pair(-distance_[b], b); });
    if (const int other = crossing(inner); other >= 0) {
      int* const place = std::find(order, order + rank, other);
      std::rotate(place, place + 1, order + rank - 1);
    }
  }

  /// An axis along which a view is dense that leaps along `inner`; -1 if there is none.
  int crossing(int inner) const { return crossing_[inner] - 1; }
  /// Of one element of each view.
  Index element_bytes() const { return element_bytes_; }

 private:
  void add_if_view(std::span<const std::byte> bytes) {
    const std::size_t rank = axes_.size();
    constexpr std::size_t header = sizeof(void*) + sizeof(ViewTag);
    if (bytes.size() < header + 2 * rank * sizeof(Index)) return;
    ViewTag tag;
    std::memcpy(&tag, bytes.data() + sizeof(void*), sizeof tag);
    if (tag.rank() != std::ssize(axes_)) return;
    Index shape[2 * max_rank];
    std::memcpy(shape, bytes.data() + header, 2 * rank * sizeof(Index));
    Index* const strides = shape + rank;
    std::uint64_t checksum = 0;
    for (std::size_t axis = 0; axis < rank; ++axis)
      checksum = ViewTag::add(ViewTag::add(checksum, shape[axis]), strides[axis]);
    if (!tag.has_checksum(checksum)) return;
    if (!covers(shape)) {
      // It may be indexed the other way round, as in a transposition.
      std::reverse(shape, strides);
      std::reverse(strides, strides + rank);
    }
    if (covers(shape)) add_view(strides, static_cast<Index>(tag.element_bytes()));
  }

  bool covers(const Index* shape) const {
    // The faces of a grid are one more or one fewer than its cells.
    return std::equal(axes_.begin(), axes_.end(), shape,
                      [](const RangeAxis& axis, Index extent) { return extent >= axis.extent - 1; });
  }

  void add_view(const Index* strides, Index element_bytes) {
    element_bytes_ += element_bytes;
    Index steps[max_rank];
    int dense = -1;
    for (int axis = 0; axis < std::ssize(axes_); ++axis) {
      steps[axis] = axes_[axis].extent == 1 ? 0 : std::abs(strides[axis] * axes_[axis].step) * element_bytes;
      touched_[axis] +=
          axes_[axis].extent == 1 ? cache_line_bytes : std::min<Index>(steps[axis], cache_line_bytes);
      distance_[axis] += steps[axis];
      if (steps[axis] != 0 && steps[axis] < cache_line_bytes && (dense < 0 || steps[axis] < steps[dense]))
        dense = axis;
    }
    for (int axis = 0; axis < std::ssize(axes_); ++axis) {
      if (dense >= 0 && steps[axis] >= cache_line_bytes) crossing_[axis] = dense + 1;
    }
  }

  std::span<const RangeAxis> axes_;
  /// For one step along each axis: the new bytes of cache that the views touch, and how far they move.
  Index touched_[max_rank] = {}, distance_[max_rank] = {};
  int crossing_[max_rank] = {};
  Index element_bytes_ = 0;
};

void fill_order(OrderToFill to, const int* order, std::span<const RangeAxis> axes) {
  const auto last = static_cast<int>(axes.size()) - 1;
  for (int level = 0; level <= last; ++level) {
    const int axis = order[level];
    to.shifts[axis] = level - axis + 1;
    to.steps[axis] = (level == last ? axes[axis].step : 0) + (axis == last ? 0 : 1);
  }
}

/// Of one core's second-level cache.
Index cache_bytes() {
#if defined(_SC_LEVEL2_CACHE_SIZE)
  static const Index known = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (known > 0) return std::clamp<Index>(known, Index{256} << 10, Index{2} << 20);
#endif
  return Index{1} << 20;
}

/// A stencil reads each row, or each plane, again for the next few. Strips keep those in the cache, and cost
/// a body that has no use for that nothing, because they are still long.
void block_for_stencils(std::span<const RangeAxis> levels, Index element_bytes, Index* strips) {
  constexpr Index kept_planes = 6;
  const Index most = cache_bytes() / (kept_planes * std::clamp<Index>(element_bytes, 8, 32));
  const auto cut = [](Index extent, Index longest) { return divide_up(extent, divide_up(extent, longest)); };
  const std::size_t last = levels.size() - 1;
  if (levels[last - 1].extent < kept_planes) return;
  constexpr Index fewest_rows = 8;
  const bool has_planes = last >= 2 && levels[last - 2].extent >= kept_planes;
  strips[0] = divide_up(cut(strips[0], has_planes ? std::max<Index>(most / fewest_rows, 2048) : 2 * most),
                        chunk_alignment) *
              chunk_alignment;
  strips[0] = std::min(strips[0], levels[last].extent);
  if (has_planes) strips[1] = cut(strips[1], std::max(most / strips[0], fewest_rows));
}

/// A short range is still cut up, in case its body is long, but each chunk costs as much as a few hundred
/// simple iterations. So their number grows as a square root, up to 32.
Index short_chunk(Index total) {
  const auto root = Index{1} << std::bit_width(static_cast<std::uint64_t>(total)) / 2;
  return static_cast<Index>(std::bit_ceil(
      static_cast<std::uint64_t>(std::max({4 * root, std::min<Index>(total / 16, 1024), total / 32}))));
}

}  // namespace

void start_chunks(const PendingLaunch& launch, std::span<const RangeAxis> axes, std::span<RangeAxis> levels,
                  OrderToFill order, ChunkPlan& plan) {
  const char* operation = launch.submission.operation();
  const Index total = count_items(operation, axes);
  const Index given = axes[0].group_size != 0 ? count_group_items(operation, axes, max_group_items) : 0;
  if (total == 0) return;
  const std::size_t last = axes.size() - 1;
  const Layouts layouts(launch, axes, total);
  int nesting[max_rank];
  layouts.arrange(nesting);
  fill_order(order, nesting, axes);
  for (std::size_t level = 0; level <= last; ++level) levels[level] = axes[nesting[level]];

  Index strips[2] = {1, 1};
  const bool crossing = layouts.crossing(nesting[last]) >= 0;
  if (last > 0) {
    plan.strips[0] = levels[last].extent;
    plan.strips[1] = levels[last - 1].extent;
    if (crossing) {
      plan.strips[0] = std::min(plan.strips[0], crossing_side);
    } else if (total >= shortest_arranged) {
      block_for_stencils(levels, layouts.element_bytes(), plan.strips);
    }
    for (const std::size_t back : {0, 1})
      strips[back] = divide_up(levels[last - back].extent, plan.strips[back]);
  }
  const Index strip_count = strips[0] * strips[1];
  const Index in_strip = strip_count == 1 ? total
                                          : total / levels[last].extent / levels[last - 1].extent *
                                                plan.strips[0] * plan.strips[1];

  // All strips of a chunk go to one core, so each core has the same memory as in a loop with no strips.
  const Index cores = launch.submission.queue().device().limits().compute_units;
  const Index chunks = cores * divide_up(chunks_per_core, strip_count);
  if (given != 0) {
    plan.size = given;
  } else if (crossing && strip_count > 1) {
    plan.size = crossing_side * crossing_side;
  } else if (cores == 1 || total < cores * chunk_alignment) {
    plan.size = divide_up(in_strip, cores);
  } else {
    // Whole rows, where there are many, have no short loops at their ends.
    const bool has_rows = last > 0 && in_strip / plan.strips[0] >= chunks * chunks_per_core;
    const Index unit = has_rows ? plan.strips[0] : chunk_alignment;
    plan.size = divide_up(in_strip, chunks * unit) * unit;
  }
  const Index count = divide_up(in_strip, plan.size);
  launch.start({.groups = {last == 0 ? count : strips[0], strips[1], last == 0 ? 1 : count},
                .iterations_per_item = plan.size});
}

bool start_cpu_loop_reduction(const PendingLaunch& launch, std::span<const RangeAxis> axes,
                              BlocksToFill blocks, OrderToFill order, TotalLayout layout, Outcome outcome) {
  constexpr Index most_splits = 1024;
  const char* operation = launch.submission.operation();
  const Index total = count_items(operation, axes);
  if (total == 0) return false;
  const auto rank = static_cast<int>(axes.size());
  int nesting[max_rank];
  Layouts(launch, axes, total).arrange(nesting);
  // Short rows would keep the lanes waiting for their own totals.
  bool is_turned = false;
  for (int level = rank - 2; level >= 0 && axes[nesting[rank - 1]].extent < shortest_run; --level) {
    if (total < shortest_arranged || axes[nesting[level]].extent <= 2 * axes[nesting[rank - 1]].extent)
      continue;
    std::rotate(nesting + level, nesting + level + 1, nesting + rank);
    is_turned = true;
  }
  fill_order(order, nesting, axes);

  // Each axis is a coordinate, and all are reduced.
  ReductionWalkPlan plan{.feed = {rank, rank + 1}, .layout = layout, .rank = rank + 1};
  for (int level = 1; level <= rank; ++level) {
    const int axis = nesting[rank - level];
    plan.extents[level] = axes[axis].extent;
    blocks.operands[axis].first = axes[axis].begin;
    blocks.operands[axis].strides[level] = axes[axis].step;
  }
  const Index result_bytes = layout.word_bytes * layout.words;
  blocks.operands[rank].data = outcome.on_host ? nullptr : static_cast<std::byte*>(outcome.address);
  blocks.operands[rank].element_bytes = result_bytes;

  // Every split updates one shared counter, which is worth it only for a couple of pieces.
  const Index lanes = most_lanes_along(layout);
  const Index unit = axes[0].group_size != 0 ? count_group_items(operation, axes, max_group_items)
                                             : std::min(2 * terms_in_a_row * lanes, short_chunk(total));
  const Index length = std::min(plan.extents[1], unit);
  const bool takes_rows = rank > 1 && (is_turned || plan.extents[1] <= 2 * lanes);
  // Combining the lanes should take less time than filling them.
  plan.choose_lanes(std::min(length, std::max<Index>((takes_rows ? unit : length) / 4, 32)), lanes);
  plan.piece_columns = std::min(length, is_turned ? lanes : terms_in_a_row * plan.lanes);
  plan.piece_rows = takes_rows ? std::clamp<Index>(unit / plan.piece_columns, 1, terms_in_a_row) : 1;
  plan.complete();
  const Index piece_terms = divide_up(total, plan.pieces);
  plan.split_pieces = std::max(divide_up(plan.pieces, most_splits), unit / piece_terms);
  start_walk(launch, blocks, plan, plan.split_pieces * piece_terms,
             {static_cast<std::byte*>(outcome.address),
              outcome.on_host ? static_cast<std::size_t>(result_bytes) : 0});
  return true;
}

}  // namespace kiln::detail
