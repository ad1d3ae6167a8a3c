// Plans an array's reduction for the CPU, by the layout of its arrays. Nothing here depends on the number of
// threads, so neither does a result.
#include "kiln/detail/algorithms/reduce/cpu.hpp"

#include <algorithm>

#include "algorithms/cpu/reduction_walk.hpp"

namespace kiln::detail {
namespace {

/// The terms of one group: enough to be worth another core.
constexpr Index smallest_task = 32768;
/// Outputs are split until there are this many groups.
constexpr Index enough_tasks = 256;
/// Rows along the reduced axes, or across the outputs, that are shorter than this vectorize too poorly.
constexpr Index shortest_row_along = 16;
constexpr Index shortest_row_across = 8;
/// Elements that lie far apart are taken this many at a time, so that their lines stay in the cache.
constexpr Index strided_row = 256;
/// Shorter rows are not worth a block each.
constexpr Index shortest_alone = 256;

class Planner {
 public:
  Planner(BlocksToFill blocks, std::span<const Operand> sources, std::span<const Index> shape,
          std::uint32_t axes, std::span<const Index> output_strides, TotalLayout layout)
      : sources_(blocks.operands.first(sources.size())) {
    const auto count = static_cast<int>(sources.size());
    plan.feed = {count, static_cast<int>(blocks.operands.size())};
    plan.layout = layout;

    // The outputs are operands that stand still along the reduced axes.
    Index strides[max_rank] = {};
    for (std::size_t axis = 0, kept = 0; axis < shape.size(); ++axis) {
      if ((axes >> axis & 1) == 0) strides[axis] = output_strides[kept++];
    }
    Operand all[max_operands];
    std::fill_n(std::ranges::copy(sources, all).out, plan.feed.operands - count,
                Operand(shape, std::span(strides).first(shape.size())));
    Space kept(std::span(all, plan.feed.operands), shape, ~axes);
    Space reduced(std::span(all, plan.feed.operands), shape, axes);
    kept.arrange(0, count);
    reduced.arrange(0, count);
    terms_adjacent_ = kept.size() == 1 ||
                      (reduced.size() > 1 && reduced.distance(0, 0, count) <= kept.distance(0, 0, count));

    const Index along = reduced.extent(reduced.level_for_runs());
    const Index across = kept.extent(kept.level_for_runs());
    const bool goes_across = terms_adjacent_ ? along < shortest_row_along && across > along
                                             : kept.extent(0) >= shortest_row_across || along < across / 4;
    Space& inner = goes_across ? kept : reduced;
    is_turned_ = inner.level_for_runs() != 0;
    inner.move(inner.level_for_runs(), 0);
    plan.reduced = kept.rank();
    plan.rank = kept.rank() + reduced.rank();
    take_levels(kept, 0, plan.extents, blocks.operands);
    take_levels(reduced, plan.reduced, plan.extents, blocks.operands);
    goes_across ? plan_across() : plan_along();
  }

  ReductionWalkPlan plan;

 private:
  void plan_across() {
    plan.course = Course::across;
    const Index longest = terms_adjacent_ || is_turned_ ? strided_row : INT64_MAX;
    plan.width = std::min({plan.extents[0], longest, most_lanes(plan.layout)});
    plan.piece_columns = terms_in_a_row;
    limit_blocks(Buffering(sources_, 0, plan.reduced), plan.width);
    // So many terms to a split keep its totals within a hundredth of the input.
    Index term_bytes = 0;
    for (const BlockOperand& source : sources_) term_bytes += source.element_bytes;
    share_out(100 * plan.layout.word_bytes * plan.layout.words / std::max<Index>(term_bytes, 1), INT64_MAX);
  }

  void plan_along() {
    const int level = plan.reduced;
    const Index length = plan.extents[level];
    const bool has_rows = level + 1 < plan.rank;
    const Buffering by_outputs(sources_, level, 0);
    const Buffering by_rows(sources_, level, has_rows ? level + 1 : level);
    Index lanes = most_lanes_along(plan.layout);
    if (plan.extents[0] > 1 && !has_rows && (length < shortest_alone || by_outputs.shared_part)) {
      plan.course = Course::along_each;
    } else if (has_rows && (length < shortest_alone || is_turned_ || by_rows.shared_part)) {
      plan.piece_rows = terms_in_a_row;
    } else if (plan.extents[0] > 1) {
      // Combining the lanes of an output should take less time than filling them.
      while (lanes > 32 && lanes * 8 > length) lanes /= 2;
    }
    plan.choose_lanes(is_turned_ ? std::min(length, strided_row) : length, lanes);
    plan.piece_columns = plan.piece_rows > 1 ? std::max(plan.run, shortest_alone)
                         : plan.layout.picks ? plan.run * 4
                                             : plan.run * terms_in_a_row;

    // Outputs that interleave are read one after another, so a split has to fit in the cache.
    const Index interleaved = terms_adjacent_ ? 1 : plan.extents[0];
    Index terms = 1;
    for (int each = level; each < plan.rank; ++each) terms *= plan.extents[each];
    const Index wanted =
        std::max({interleaved, smallest_task / terms, by_outputs.shared_part ? terms_in_a_row : 1});
    plan.width =
        std::min({plan.extents[0], wanted, std::max(most_lanes(plan.layout) / plan.lanes, Index{1})});
    limit_blocks(by_outputs, plan.run);
    share_out(1, interleaved > 1 ? 2 * smallest_task / plan.width : INT64_MAX);
  }

  void limit_blocks(const Buffering& buffering, Index row_length) {
    plan.feed.capacity = plan.width;
    if (buffering.bytes == 0) return;
    plan.block_terms = plan.feed.capacity = std::max({buffering.capacity(), row_length, plan.width});
  }

  /// Gives each split from `fewest` to `most` of the terms of an output, as near as whole pieces come.
  void share_out(Index fewest, Index most) {
    plan.complete();
    const Index piece_terms = divide_up(plan.terms, plan.pieces);
    const Index wanted = std::max({divide_up(plan.terms, divide_up(enough_tasks, plan.tiles)),
                                   divide_up(smallest_task, plan.width), fewest});
    plan.split_pieces = std::min(divide_up(std::min(wanted, most), piece_terms), plan.pieces);
    plan.share = std::max<Index>(smallest_task / (plan.width * plan.terms), 1);
  }

  std::span<const BlockOperand> sources_;
  /// Whether the terms of an output lie closer together than the first terms of neighbouring outputs.
  bool terms_adjacent_ = true;
  /// Whether the rows run along a long level in place of the densest.
  bool is_turned_ = false;
};

}  // namespace

void start_cpu_reduction(const PendingLaunch& launch, BlocksToFill blocks, std::span<const Operand> sources,
                         std::span<const Index> shape, std::uint32_t axes, const Outputs& outputs,
                         TotalLayout layout, Index result_bytes) {
  describe_operands(blocks.operands, sources);
  const std::span results = blocks.operands.subspan(sources.size());
  results[0].data = static_cast<std::byte*>(outputs.data[0]);
  results[0].element_bytes = result_bytes;
  if (results.size() == 2) {
    results[1].data = static_cast<std::byte*>(outputs.data[1]);
    results[1].element_bytes = sizeof(Index);
    // The host gets a `Found`.
    results[1].first = divide_up(result_bytes, sizeof(Index)) * Index{sizeof(Index)};
  }
  Planner planner(blocks, sources, shape, axes, outputs.strides, layout);
  start_walk(launch, blocks, planner.plan, 0, outputs.on_host);
}

}  // namespace kiln::detail
