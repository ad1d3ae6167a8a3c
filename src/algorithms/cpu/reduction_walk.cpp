// The totals that wait to be combined form a stack, with one storey for each set bit of their count.
#include "algorithms/cpu/reduction_walk.hpp"

#include <algorithm>
#include <bit>

#include "kiln/detail/algorithms/reduce/cpu.hpp"
#include "kiln/group/reduce.hpp"
#include "kiln/runtime/scratch.hpp"

namespace kiln::detail {
namespace {

Index floor_to_power_of_two(Index value) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(value, 1))));
}

Index lanes_in(const TotalLayout& layout, Index bytes, Index most) {
  return std::min(floor_to_power_of_two(bytes / (layout.word_bytes * layout.words)), most);
}

class ReductionWalk {
 public:
  explicit ReductionWalk(const Walker& walker)
      : walker_(walker),
        plan_(load_plan<ReductionWalkPlan>(walker.original)),
        feeder_(walker, plan_.feed),
        block_(feeder_.block()),
        lanes_{walker.scratch + plan_.lanes_offset, plan_.pitch},
        partials_(static_cast<std::byte*>(block_.to)),
        finished_(block_.done) {
    block_.terms = plan_.terms;
    block_.done = &done_;
  }

  void run_group(Index group) {
    done_ = 1;
    const Index split = take_digit(group, plan_.splits);
    for (Index tile = group * plan_.share; tile < std::min((group + 1) * plan_.share, plan_.tiles); ++tile)
      run_tile(tile, split);
  }

 private:
  /// Totals, with an array for each word.
  struct Totals {
    std::byte* data;
    Index pitch;
  };

  Totals from(Totals totals, Index lane) const {
    return {totals.data + lane * plan_.layout.word_bytes, totals.pitch};
  }

  /// After a failure the totals are not whole, so nothing more is run for the group.
  void run(BlockStep step, Totals totals, Index row_step) {
    if (done_ == 0) return;
    done_ = 0;
    block_.step = step;
    block_.to = totals.data;
    block_.pitch = totals.pitch;
    block_.to_row_step = row_step;
    walker_.run();
  }

  void merge(Totals totals, Index rows, Index count, Index row_step) {
    if (rows == 1) return;
    block_.rows = rows;
    block_.count = count;
    run(BlockStep::merge, totals, row_step);
  }

  void run_tile(Index tile, Index split) {
    Index at[max_operands];
    std::fill_n(at, plan_.feed.operands, 0);
    Index rest = tile;
    const Index first = take_digit(rest, plan_.tiles_across) * plan_.width;
    const Index outputs = std::min(plan_.width, plan_.extents[0] - first);
    move_along(at, feeder_.operands(), 0, first);
    for (int level = 1; level < plan_.reduced; ++level)
      move_along(at, feeder_.operands(), level, take_digit(rest, plan_.extents[level]));

    if (plan_.course == Course::along_one) {
      for (Index output = 0; output < outputs; ++output) add_split(at, output, 1, split);
    } else {
      add_split(at, 0, outputs, split);
    }
    Totals totals = fold(outputs);
    if (done_ == 0 || (plan_.splits > 1 && !gather_splits(totals, tile, split, outputs))) return;

    const Patch results{.level = 0, .row_level = 0, .rows = 1, .count = outputs};
    feeder_.aim(at, results);
    block_.count = outputs;
    run(BlockStep::finish, totals, 0);
    if (done_ != 0) feeder_.deliver(at, results);
  }

  /// Leaves the totals of the lanes of some outputs in the lowest storey.
  void add_split(const Index* tile, Index first_output, Index outputs, Index split) {
    const Totals base = from(lanes_, first_output * plan_.lanes);
    Index height = 0;
    const auto merge_top = [&] {
      merge(from(base, --height * plan_.storey), 2, outputs * plan_.lanes, plan_.storey);
    };
    std::uint64_t stacked = 0;
    in_a_row_ = 0;
    const Index end = std::min((split + 1) * plan_.split_pieces, plan_.pieces);
    for (Index piece = split * plan_.split_pieces; piece < end && done_ != 0; ++piece) {
      if (in_a_row_ >= terms_in_a_row) {
        for (std::uint64_t carries = stacked++; (carries & 1) != 0; carries >>= 1) merge_top();
        ++height;
        in_a_row_ = 0;
      }
      top_ = from(base, height * plan_.storey);
      add_piece(tile, first_output, outputs, piece);
    }
    while (height > 0) merge_top();
  }

  void add_piece(const Index* tile, Index first_output, Index outputs, Index piece) {
    const int level = plan_.reduced;
    Index at[max_operands];
    for (int k = 0; k < plan_.feed.sources; ++k) at[k] = tile[k];
    const auto sources = feeder_.operands().first(plan_.feed.sources);
    move_along(at, sources, 0, first_output);
    const Index across = take_digit(piece, plan_.pieces_across);
    const Index left = across * plan_.piece_columns;
    const Index columns =
        across + 1 == plan_.pieces_across ? plan_.extents[level] - left : plan_.piece_columns;
    move_along(at, sources, level, left);
    Index rows = 1;
    if (level + 1 < plan_.rank) {
      const Index top = take_digit(piece, plan_.pieces_down) * plan_.piece_rows;
      rows = std::min(plan_.piece_rows, plan_.extents[level + 1] - top);
      move_along(at, sources, level + 1, top);
    }
    for (int outer = level + 2; outer < plan_.rank; ++outer)
      move_along(at, sources, outer, take_digit(piece, plan_.extents[outer]));

    if (plan_.course == Course::across) return add(at, {0, level, columns, outputs}, 0);
    const Index run = plan_.run;
    Index column = 0;
    if (plan_.course == Course::along_one && rows == 1 && columns >= run) {
      add(at, {level, level, columns / run, run, run}, 0);
      column = columns / run * run;
    }
    for (; column < columns; column += run) {
      const Index count = std::min(run, columns - column);
      if (plan_.course == Course::along_each) {
        add(at, {level, 0, outputs, count, 1, 0, column}, plan_.lanes);
      } else {
        add(at, {level, rows == 1 ? level : level + 1, rows, count, 1, 0, column}, 0);
      }
    }
  }

  /// Adds a patch of terms to the top storey. Its rows go to lanes that are `row_step` apart.
  void add(const Index* at, Patch patch, Index row_step) {
    const Index rows = patch.rows;
    const Index most_rows = rows * patch.count <= plan_.block_terms ? rows : plan_.block_terms / patch.count;
    const bool picks = plan_.layout.picks && plan_.course != Course::across;
    for (; patch.first_row < rows && done_ != 0; patch.first_row += most_rows) {
      patch.rows = std::min(most_rows, rows - patch.first_row);
      feeder_.feed(at, patch);
      block_.empty_rows = in_a_row_ != 0 ? 0 : row_step != 0 ? rows : patch.first_row == 0 ? 1 : 0;
      run(picks ? BlockStep::pick : BlockStep::take, from(top_, patch.first_row * row_step), row_step);
    }
    in_a_row_ += row_step != 0 ? 1 : rows;
  }

  /// Combines the lanes of each output.
  Totals fold(Index outputs) {
    if (outputs == 1) {
      merge(lanes_, plan_.lanes, 1, 1);
      return lanes_;
    }
    // Each round combines neighbours, for all outputs at once, so its vectors are full to the last.
    Totals totals = lanes_;
    Totals spare = from(lanes_, plan_.storey);
    const Index word_bytes = plan_.layout.word_bytes;
    for (Index pairs = outputs * plan_.lanes / 2; pairs >= outputs; pairs /= 2) {
      for (Index word = 0; word < plan_.layout.words; ++word) {
        std::byte* const evens = spare.data + word * plan_.pitch;
        split_pairs(evens, evens + pairs * word_bytes, totals.data + word * plan_.pitch, pairs, word_bytes);
      }
      std::swap(totals, spare);
      merge(totals, 2, pairs, pairs);
    }
    return totals;
  }

  /// Hands in the totals of a split. If it is the last of its tile, they become those of all splits.
  bool gather_splits(Totals& totals, Index tile, Index split, Index outputs) {
    const auto [word_bytes, words, picks] = plan_.layout;
    const Index pitch = plan_.splits * plan_.width * word_bytes;
    const Totals all{partials_ + tile * words * pitch, pitch};
    for (Index word = 0; word < words; ++word) {
      std::copy_n(totals.data + word * totals.pitch, outputs * word_bytes,
                  from(all, split * outputs).data + word * pitch);
    }
    if (!is_last_to_arrive(finished_[tile], plan_.splits)) return false;
    totals = all;
    merge(totals, plan_.splits, outputs, outputs);
    return true;
  }

  const Walker& walker_;
  const ReductionWalkPlan plan_;
  Feeder feeder_;
  Block& block_;
  Totals lanes_;
  /// The totals of each split of each tile, and how many of a tile's splits are done.
  std::byte* partials_;
  std::uint32_t* finished_;
  /// The storey that takes terms, and how many each of its lanes has had.
  Totals top_{};
  Index in_a_row_ = 0;
  std::uint32_t done_ = 1;
};

void walk_reduction(const Walker& walker, Index first, Index last) {
  ReductionWalk walk(walker);
  for (Index group = first; group < last; ++group) walk.run_group(group);
}

}  // namespace

Index most_lanes_along(const TotalLayout& layout) {
  // A struct's words have an array each, so it takes as many lanes as a number to fill a vector.
  return std::max(lanes_in(layout, 1024, 256), layout.words > 1 ? 64 / layout.word_bytes : 1);
}

Index most_lanes(const TotalLayout& layout) { return lanes_in(layout, 8192, 2048); }

void ReductionWalkPlan::choose_lanes(Index length, Index most) {
  lanes = layout.picks ? 1 : std::min(floor_to_power_of_two(length), most);
  run = layout.picks ? std::min(length, longest_pick) : lanes;
}

void ReductionWalkPlan::complete() {
  tiles = tiles_across = divide_up(extents[0], width);
  for (int level = 1; level < reduced; ++level) tiles *= extents[level];
  // Each piece must fill every lane, so a shorter last one joins the one before it.
  pieces_across = std::max<Index>(divide_up(extents[reduced] - lanes + 1, piece_columns), 1);
  pieces_down = reduced + 1 < rank ? divide_up(extents[reduced + 1], piece_rows) : 1;
  pieces = pieces_across * pieces_down;
  for (int level = reduced + 2; level < rank; ++level) pieces *= extents[level];
  terms = 1;
  for (int level = reduced; level < rank; ++level) terms *= extents[level];
}

void start_walk(const PendingLaunch& launch, BlocksToFill blocks, ReductionWalkPlan& plan, Index iterations,
                std::span<std::byte> on_host) {
  const auto [word_bytes, words, picks] = plan.layout;
  plan.splits = divide_up(plan.pieces, plan.split_pieces);
  if (plan.splits > 1) plan.share = 1;
  // The gaps keep the storeys, and the arrays of words, from competing for cache sets.
  const Index line = std::max<Index>(64 / word_bytes, 1);
  plan.storey = (divide_up(plan.width * plan.lanes, line) | 1) * line;
  const Index storeys = std::bit_width(static_cast<std::uint64_t>(plan.split_pieces)) + 1;
  plan.pitch = (storeys | 1) * plan.storey * word_bytes;
  plan.lanes_offset = Feeder::scratch_bytes(plan.feed, blocks.operands);

  ScratchLease scratch(launch.submission.queue());
  if (!on_host.empty()) {
    auto* const result = static_cast<std::byte*>(scratch.result(on_host.size()));
    for (BlockOperand& out : blocks.operands.subspan(plan.feed.sources)) out.data = result + out.first;
  }
  if (plan.splits > 1) {
    // They are passed in pointers that the kernel uses, because a graph keeps alive only what those lead to.
    blocks.header.block.to = scratch.memory(plan.tiles * plan.width * plan.splits * words * word_bytes);
    blocks.header.block.done = scratch.counters(plan.tiles);
  }
  store_plan(blocks.header, plan);
  Geometry geometry = flat_geometry(divide_up(plan.tiles, plan.share) * plan.splits, 1);
  geometry.iterations_per_item = iterations;
  geometry.walk = {walk_reduction, plan.lanes_offset + words * plan.pitch};
  launch.start(geometry);
  if (!on_host.empty()) scratch.read_result(on_host.data(), on_host.size());
}

}  // namespace kiln::detail
