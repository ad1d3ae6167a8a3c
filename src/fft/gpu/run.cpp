// Launches the passes of a step on a GPU, each over the lines of the arrays at hand.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "algorithms/layout.hpp"
#include "algorithms/sharing.hpp"
#include "algorithms/space.hpp"
#include "fft/gpu/plan.hpp"
#include "fft/step.hpp"

namespace kiln::detail::fourier {
namespace {

/// The other axes of the arrays, and the digits of a long line.
constexpr std::size_t max_axes = max_rank + 8;
/// Beyond this many lines, their number makes no difference to a plan.
constexpr Index many_lines = 1 << 19;
constexpr Index max_launch_lines = INT32_MAX;

/// A pass that reads this one's result takes its tiles in the opposite order, and so starts with what is
/// still in the cache.
constinit thread_local struct {
  const void* result = nullptr;
  bool goes_back = false;
} last_pass;

/// An array of a step, in units that a kernel reads or writes.
struct Lined {
  void* data;
  /// Along each axis of the step's shape.
  Index strides[max_rank];

  static Lined of(const Operand& operand, std::size_t rank) {
    Lined lined{operand.data, {}};
    for (std::size_t axis = 0; axis < rank; ++axis) lined.strides[axis] = stride_along(operand, axis, rank);
    return lined;
  }
};

/// The lines of a pass: nested loops, with a stride for the result, the position and each source.
class PassLines {
 public:
  /// Starts with the step's other axes.
  PassLines(const Step& step, const Lined& result, std::span<const Lined> sources)
      : count_(first_source_operand + sources.size()) {
    for (; rank_ < step.input.shape.size(); ++rank_) {
      extents_[rank_] = std::cmp_equal(rank_, step.axis) ? 1 : step.input.shape[rank_];
      strides_[result_operand][rank_] = result.strides[rank_];
      strides_[position_operand][rank_] = 0;
      for (std::size_t k = 0; k < sources.size(); ++k)
        strides_[first_source_operand + k][rank_] = sources[k].strides[rank_];
    }
    along_[result_operand] = result.strides[step.axis];
    for (std::size_t k = 0; k < sources.size(); ++k)
      along_[first_source_operand + k] = sources[k].strides[step.axis];
  }

  /// Adds a loop along the step's axis, whose steps are so many indices long.
  void add_digit(Index extent, Index in_result, Index in_position, Index in_sources) {
    extents_[rank_] = extent;
    strides_[result_operand][rank_] = in_result * along_[result_operand];
    strides_[position_operand][rank_] = in_position;
    for (std::size_t k = first_source_operand; k < count_; ++k) strides_[k][rank_] = in_sources * along_[k];
    ++rank_;
  }

  /// In the order of one operand's memory. It refers to this.
  Space in_order_of(int operand) {
    for (std::size_t k = 0; k < count_; ++k) {
      operands_[k] = Operand({extents_, rank_}, {strides_[k], rank_});
      operands_[k].element_bytes = 1;
    }
    Space space({operands_, count_}, {extents_, rank_});
    space.arrange(operand, operand + 1);
    // Where the operand is broadcast, its order says nothing.
    for (int left = space.rank() - 1; left > 0 && space.stride(0, operand) == 0; --left)
      space.move(0, space.rank() - 1);
    return space;
  }

  Index along(int operand) const { return along_[operand]; }
  int count() const { return static_cast<int>(count_); }

 private:
  std::size_t count_, rank_ = 0;
  Index extents_[max_axes], strides_[max_operands][max_axes], along_[max_operands];
  Operand operands_[max_operands];
};

/// How many lines of the space lie nearer to each other than an operand's elements do along a line.
Index count_across(const Space& space, int operand, Index along) {
  Index across = 1;
  for (int level = 0; level < space.rank() && std::abs(space.stride(level, operand)) < std::abs(along);
       ++level)
    across *= space.extent(level);
  return std::min(across, Access::wide);
}

template <class T>
class Launcher {
 public:
  Launcher(const Submission& submission, const Step& step, const Kernels& kernels)
      : submission_(submission),
        step_(step),
        kernels_(kernels),
        rank_(step.input.shape.size()),
        lead_(first_source_operand +
              static_cast<int>(&leading_operand(step.input) - step.input.operands.data())),
        result_(Lined::of(step.result, rank_)) {
    for (const Operand& operand : step.input.operands) sources_[source_count_++] = Lined::of(operand, rank_);
  }

  void run() {
    choose_plan();
    const GpuPlan<T>& plan = *plan_;
    const std::span<const Lined> sources(sources_, source_count_);
    if (plan.passes == 1) return run_pass(0, result_, sources, true);

    // The passes after the first work in place, so the result itself often has all the room that they need.
    const bool is_finished =
        plan.finishing != Finishing::single && !(plan.finishing == Finishing::packed && writes_pairs_);
    const bool works_in_result = !step_.is_in_place && (!is_finished || plan.finishing == Finishing::folded);
    Buffer first_room, second_room;
    Lined work = works_in_result ? result_ : allocate(first_room);
    run_transform(0, sources, work, is_finished ? work : result_, !is_finished);
    if (plan.convolves()) {
      const Lined filtered = std::exchange(work, allocate(second_room));
      run_transform(plan.passes, {&filtered, 1}, work, work, false);
    }
    if (is_finished) finish(work);
  }

 private:
  /// Whether real numbers can be taken for pairs of them.
  bool has_pairs(const Lined& array) const {
    bool has =
        step_.line.length % 2 == 0 && reinterpret_cast<std::uintptr_t>(array.data) % sizeof(Phasor<T>) == 0;
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      has &= std::cmp_equal(axis, step_.axis) ? array.strides[axis] == 1 : array.strides[axis] % 2 == 0;
    }
    return has;
  }
  void take_for_pairs(Lined& array) const {
    for (std::size_t axis = 0; axis < rank_; ++axis) array.strides[axis] /= 2;
    array.strides[step_.axis] = 1;
  }

  void choose_plan() {
    const LineTransform& line = step_.line;
    PassLines lines(step_, result_, {sources_, source_count_});
    Space space = lines.in_order_of(lead_);
    reads_columns_ = count_across(space, lead_, lines.along(lead_)) > 1;
    if (!reads_columns_) space = lines.in_order_of(result_operand);

    const Fused* const fused = step_.input.fused;
    const bool loads = step_.input.shape[step_.axis] == line.inputs() &&
                       (line.kind == LineKind::from_real ? fused == nullptr && has_pairs(sources_[0])
                                                         : fused != nullptr || step_.input.is_complex);
    const bool stores = line.kind != LineKind::to_real || has_pairs(result_);
    const auto access = [&](int operand, bool is_direct) {
      // Only an array's lines can be moved by a stage of their own.
      const bool is_even = space.rank() == 1 && (operand == result_operand || fused == nullptr);
      return Access{count_across(space, operand, lines.along(operand)), is_direct, is_even};
    };
    const Queue& queue = submission_.queue();
    const auto max_items = [&](KernelDescriptor& kernel) -> Index {
      return kernel_info(queue.device(), kernel, nullptr).max_group_items;
    };
    const auto find_plan = [&](Index items) {
      const GpuLayout layout{access(lead_, loads), access(result_operand, stores),
                             round_up_to_power_of_two(std::min(space.size(), many_lines)), items};
      plan_ = cached_plan<GpuPlan<T>>(queue.device(),
                                      {static_cast<Index>(line.kind), line.length, line.is_orthogonal,
                                       layout.in.code(), layout.out.code(), layout.lines, items},
                                      submission_.operation(), queue, line, layout);
    };
    const Index items = max_items(fused != nullptr ? *fused->kernel : kernels_.tiles);
    find_plan(items);
    if (plan_->passes > 1 && max_items(kernels_.tiles) < items) find_plan(max_items(kernels_.tiles));
    if (loads && plan_->reading == Reading::packed) take_for_pairs(sources_[0]);
    writes_pairs_ = stores && plan_->finishing == Finishing::packed;
    if (writes_pairs_) take_for_pairs(result_);
  }

  /// Room for the complex lines, whose axes lie in the order of the result's.
  Lined allocate(Buffer& room) const {
    int order[max_rank];
    std::iota(order, order + rank_, 0);
    std::sort(order, order + rank_,
              [&](int a, int b) { return std::abs(result_.strides[a]) < std::abs(result_.strides[b]); });
    Lined lined{};
    Index size = 1;
    for (const int axis : std::span(order, rank_)) {
      lined.strides[axis] = size;
      size *= axis == step_.axis ? plan_->padded : step_.input.shape[axis];
    }
    room = Buffer::allocate(submission_.queue().device(),
                            count_bytes(submission_.operation(), {&size, 1}, sizeof(Phasor<T>)));
    lined.data = room.data();
    return lined;
  }

  void run_transform(std::size_t first, std::span<const Lined> sources, const Lined& work, const Lined& last,
                     bool is_result) {
    run_pass(first, work, sources, false);
    for (std::size_t k = 1; k < plan_->passes; ++k) {
      const bool is_last = k + 1 == plan_->passes;
      run_pass(first + k, is_last ? last : work, {&work, 1}, is_last && is_result);
    }
  }

  Finisher<T> finisher() const {
    Finisher<T> finisher = plan_->common.finisher;
    finisher.out = static_cast<T*>(result_.data);
    finisher.stride = result_.strides[step_.axis];
    finisher.scale = step_.scales<T>(plan_->finishing);
    finisher.finishing = plan_->finishing;
    finisher.is_complex = step_.line.has_complex_outputs();
    return finisher;
  }

  void describe_gathering(Pass<T>& pass, const TilePlan& tile) const {
    Gathering<T>& gathering = pass.gathering;
    gathering.pieces = tile.gathering;
    gathering.reading = plan_->reading;
    gathering.other_start = gathering.tile_length = static_cast<std::uint32_t>(tile.length);
    gathering.inputs = static_cast<std::uint32_t>(step_.input.shape[step_.axis]);
    const bool is_whole = step_.input.shape[step_.axis] == step_.line.inputs();
    gathering.pads = !is_whole || gathering.reading == Reading::chirp || gathering.reading == Reading::taps;
    gathering.folds_array =
        is_whole && gathering.reading == Reading::folded && plan_->passes == 1 && step_.input.is_complex;
    gathering.has_real_ends = step_.line.kind == LineKind::to_real;
    gathering.gap = tile.gap;
    gathering.per_gap = tile.per_gap;
    if (gathering.reading == Reading::packed) {
      gathering.first_scale = gathering.second_scale = 2;
      gathering.second_start = 1;
    } else if (gathering.reading == Reading::folded) {
      gathering.second_start = gathering.length;
      gathering.second_scale = UINT32_MAX;
      if (plan_->passes > 1) gathering.other_start = nowhere;
    } else if (gathering.reading != Reading::taps) {
      gathering.other_start = tile.gathering.count;
      gathering.second_start = tile.gathering.count * pass.position_step;
    }
  }

  /// What the steps of a digit are worth in an index before the transform, and after it.
  Index weight_before(std::size_t digit) const { return plan_->padded / weight_after(digit + 1); }
  Index weight_after(std::size_t digit) const {
    Index weight = 1;
    for (std::size_t k = 0; k < digit; ++k) weight *= plan_->tiles[k].length;
    return weight;
  }

  void run_pass(std::size_t number, const Lined& to, std::span<const Lined> from, bool is_result) const {
    const TilePlan& tile = plan_->tiles[number];
    const std::size_t own = number % plan_->passes;
    const bool is_last = own + 1 == plan_->passes;
    const auto in_sources = [&](std::size_t digit) {
      return own == 0 ? weight_before(digit) : weight_after(digit);
    };
    const auto in_position = [&](std::size_t digit) {
      return is_last ? weight_after(digit) : digit >= own ? weight_before(digit) : 0;
    };
    PassLines lines(step_, to, from);
    for (std::size_t digit = 0; digit < plan_->passes; ++digit) {
      if (digit != own)
        lines.add_digit(plan_->tiles[digit].length, weight_after(digit), in_position(digit),
                        in_sources(digit));
    }
    const int source = number == 0 ? lead_ : first_source_operand;
    const Space space = lines.in_order_of(own == 0 && (reads_columns_ || !is_last) ? source : result_operand);

    const Fused* fused = number == 0 ? step_.input.fused : nullptr;
    TileArguments<T, ArraySource<T>> plain{{}, {static_cast<const T*>(from[0].data), step_.input.is_complex}};
    Pass<T>& pass = fused != nullptr ? *static_cast<Pass<T>*>(fused->closure) : plain.pass;
    pass = plan_->common;
    pass.tasks += tile.first_task;
    pass.tile_lines = static_cast<std::uint32_t>(tile.lines);
    pass.stage_count = static_cast<std::uint32_t>(tile.stages.size());
    std::ranges::copy(tile.stages, pass.stages);
    pass.sign = number == 0 && step_.conjugates ? -1 : 1;
    pass.position_step = static_cast<std::uint32_t>(in_position(own));
    pass.turn_scale = static_cast<std::uint32_t>(weight_after(own));
    pass.finishing = tile.finishing;
    if (is_result) pass.finisher = finisher();
    pass.is_scaled = pass.finisher.scale.re != 1 || pass.finisher.scale.im != 1;
    pass.finisher.out = static_cast<T*>(to.data);
    pass.finisher.stride = weight_after(own) * lines.along(result_operand);
    pass.load_stride = in_sources(own) * lines.along(first_source_operand);
    const auto step_of = [&](const Stage& stage, Index stride, int operand) {
      return stage.radix != 0 ? stage.index_step * stride
                              : space.stride(0, operand) * (Index{1} << stage.line_shift);
    };
    pass.load_step = step_of(tile.stages.front(), pass.load_stride, first_source_operand);
    pass.store_step = step_of(tile.stages.back(), pass.finisher.stride, result_operand);
    if (tile.gathering.count != 0) describe_gathering(pass, tile);
    Index* const steps = fused != nullptr ? fused->steps : plain.steps.of;
    for (std::size_t k = 0; k < from.size(); ++k) steps[k] = from[k].strides[step_.axis];

    const PendingLaunch launch{submission_, fused != nullptr ? *fused->kernel : kernels_.tiles, &pass,
                               submission_.operation()};
    const LineNestToFill nest = fused != nullptr ? *fused->lines : plain.lines.to_fill();
    Index origin[max_operands] = {};
    const void* const read = number == 0 ? leading_operand(step_.input).data : from[0].data;
    last_pass = {to.data, read == last_pass.result && !last_pass.goes_back};
    launch_lines(launch, pass, tile, space, space.rank() - 1, lines.count(), nest, origin);
  }

  /// Launches the levels up to `outer`, from `origin` on, in as many parts as keep a line's number in 31
  /// bits.
  static void launch_lines(const PendingLaunch& launch, Pass<T>& pass, const TilePlan& tile,
                           const Space& space, int outer, int operands, const LineNestToFill& nest,
                           const Index* origin) {
    Index inner = 1;
    for (int level = 0; level < outer; ++level) {
      inner *= space.extent(level);
      nest.extents[level] = Divisor(space.extent(level));
      for (int k = 0; k < operands; ++k) nest.inner_strides[level * operands + k] = space.stride(level, k);
    }
    const Index part = std::max<Index>(max_launch_lines / inner, 1);
    for (Index first = 0; first < space.extent(outer); first += part) {
      Index start[max_operands];
      for (int k = 0; k < operands; ++k) start[k] = origin[k] + first * space.stride(outer, k);
      if (inner > max_launch_lines) {
        launch_lines(launch, pass, tile, space, outer - 1, operands, nest, start);
        continue;
      }
      nest.count = static_cast<std::uint32_t>(inner * std::min(part, space.extent(outer) - first));
      nest.inner_levels = outer;
      std::copy_n(start, operands, nest.origin);
      for (int k = 0; k < operands; ++k) nest.outer_strides[k] = space.stride(outer, k);
      const Index tiles = divide_up(nest.count, tile.lines);
      pass.first_tile = last_pass.goes_back ? static_cast<std::uint32_t>(tiles - 1) : 0;
      pass.tile_step = last_pass.goes_back ? UINT32_MAX : 1;
      start_groups(launch, tiles, tile.items, tile.local_bytes);
    }
  }

  void finish(const Lined& work) const {
    PassLines lines(step_, result_, {&work, 1});
    // The pieces are ordered by the strides of the first element of each, which the kernel then adds itself.
    lines.add_digit(plan_->finished_pieces, 0, 1, 0);
    Space space = lines.in_order_of(result_operand);
    int pieces = 0, place = 0;
    for (int level = 0; level < space.rank(); ++level) {
      if (space.stride(level, position_operand) != 0) {
        pieces = level;
      } else if (std::abs(space.stride(level, result_operand)) < std::abs(lines.along(result_operand))) {
        ++place;
      }
    }
    space.move(pieces, place);
    FinishingArguments<T> arguments{finisher(), static_cast<const Phasor<T>*>(work.data),
                                    work.strides[step_.axis]};
    space.fill(arguments.pieces.to_fill());
    const PendingLaunch launch{submission_, kernels_.finishing, &arguments, submission_.operation()};
    const Index items = items_for(launch);
    start_groups(launch, divide_up(space.size(), items), items, 0);
  }

  const Submission& submission_;
  const Step& step_;
  const Kernels& kernels_;
  std::size_t rank_;
  int lead_;
  Lined result_;
  Lined sources_[max_expression_operands];
  std::size_t source_count_ = 0;
  bool reads_columns_ = false, writes_pairs_ = false;
  std::shared_ptr<const GpuPlan<T>> plan_;
};

}  // namespace

template <class T>
void run_on_gpu(const Submission& submission, const Step& step, const Kernels& kernels) {
  Launcher<T>(submission, step, kernels).run();
}

template <class T>
void scale_on_gpu(const Submission& submission, const Operand& array, double scale, const Kernels& kernels) {
  const auto factor = static_cast<T>(scale);
  FinishingArguments<T> arguments{{}, static_cast<const Phasor<T>*>(array.data), 0};
  arguments.finisher.out = static_cast<T*>(array.data);
  arguments.finisher.scale = {factor, factor};
  arguments.pieces.levels.size = count_of(array);
  arguments.pieces.strides[1].of[result_operand] = arguments.pieces.strides[1].of[first_source_operand] = 1;
  const PendingLaunch launch{submission, kernels.finishing, &arguments, submission.operation()};
  const Index items = items_for(launch);
  start_groups(launch, divide_up(count_of(array), items), items, 0);
}

template void scale_on_gpu<float>(const Submission&, const Operand&, double, const Kernels&);
template void scale_on_gpu<double>(const Submission&, const Operand&, double, const Kernels&);
template void run_on_gpu<float>(const Submission&, const Step&, const Kernels&);
template void run_on_gpu<double>(const Submission&, const Step&, const Kernels&);

}  // namespace kiln::detail::fourier
