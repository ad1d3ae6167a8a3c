// Choosing a reduction's body, and sharing its work out, by the layout of its arrays.
#include "kiln/detail/algorithms/reduce/plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string>

#include "algorithms/sharing.hpp"
#include "algorithms/space.hpp"
#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

// On a CPU. None of these depends on the number of threads, so neither does a result.

/// The terms of one group: enough to be worth another core.
constexpr Index smallest_task = 32768;
/// Outputs are split until there are this many groups.
constexpr Index enough_tasks = 256;
/// Runs along the reduced axes, or across the outputs, that are shorter than this vectorize too poorly.
constexpr Index shortest_run_along = 24;
constexpr Index shortest_run_across = 8;
/// Outputs that lie far apart are taken this many at a time, so that their lines stay in the cache.
constexpr Index strided_run = 256;
/// A body across the outputs keeps rounding errors small for this many terms.
constexpr Index most_terms_across = 4096;

// On a GPU.

/// One item may take a whole output of this many terms, if they lie side by side, or else apart.
constexpr Index most_adjacent_terms = 8;
constexpr Index most_distant_terms = 32;
/// What an item reads of outputs whose terms lie side by side.
constexpr Index most_adjacent_bytes = 48;
/// Outputs of so many adjacent terms pass through local memory, if they fill the device.
constexpr Index fewest_staged_terms = 5;
constexpr Index most_staged_terms = 512;
/// How many times over to fill the device, so that slow compute units get less to do.
constexpr Index waves = 4;
/// Up to this many batches for each item take less time than a second meeting of the groups.
constexpr Index rounds_before_splitting = 4;
/// An item keeps rounding errors small for this many batches.
constexpr Index most_rounds = 4096;
/// The last group reads the totals of all splits, alone.
constexpr Index most_splits_for_lane = 32;

/// At least 1.
Index power_of_two_within(Index room) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(room, 1))));
}

/// The sources, and then the outputs as an operand that stands still along the reduced axes.
class Operands {
 public:
  explicit Operands(const ReductionRequest& request) : count_(request.sources.size() + 1) {
    std::size_t kept = 0;
    for (std::size_t axis = 0; axis < request.shape.size(); ++axis) {
      strides_[axis] = (request.axes >> axis & 1) != 0 ? 0 : request.output_strides[kept++];
    }
    std::ranges::copy(request.sources, list_);
    list_[count_ - 1] = {request.shape, std::span(strides_).first(request.shape.size())};
  }

  std::span<const Operand> all() const { return {list_, count_}; }

 private:
  std::size_t count_;
  Index strides_[max_rank] = {};
  Operand list_[max_operands];
};

class Planner {
 public:
  Planner(const ReductionRequest& request, const ReductionKernels& kernels)
      : request_(request),
        kernels_(kernels),
        plan_(kernels.plan),
        operands_(request),
        kept_(operands_.all(), request.shape, ~request.axes),
        reduced_(operands_.all(), request.shape, request.axes) {
    const auto sources = static_cast<int>(request.sources.size());
    kept_.arrange(0, sources);
    reduced_.arrange(0, sources);
    outputs_ = kept_.size();
    plan_.terms = reduced_.size();
    terms_adjacent_ = outputs_ == 1 ||
                      (plan_.terms > 1 && reduced_.distance(0, 0, sources) <= kept_.distance(0, 0, sources));
  }

  void start() {
    if (wants_cpu_body(queue())) {
      prefers_columns() ? plan_columns() : plan_runs();
    } else if (!plan_staged()) {
      prefers_items() ? plan_items() : plan_lanes();
    }
    ScratchLease scratch(queue());
    provide_memory(scratch);
    launch(plan_.splits);
    if (plan_.phase == Phase::partials) {
      plan_.phase = Phase::total;
      launch(1);
    }
    if (!request_.host_result.empty()) {
      scratch.read_result(request_.host_result.data(), request_.host_result.size());
    }
  }

 private:
  const Queue& queue() const { return request_.submission.queue(); }
  Index compute_units() const { return queue().device().limits().compute_units; }
  const KernelInfo& info() const { return kernel_info(queue().device(), *kernel_, kernels_.closure); }

  /// At least 1.
  Index term_bytes() const {
    Index bytes = 0;
    for (const Operand& source : request_.sources) bytes += static_cast<Index>(source.element_bytes);
    return std::max<Index>(bytes, 1);
  }

  static void fill_singly(Space& space, SweepToFill sweep) {
    space.batch(0, 1, 1, sweep);
    space.fill(sweep.nest);
  }

  bool prefers_columns() const {
    if (kernels_.across.kernel == nullptr) return false;
    const Index along = reduced_.extent(reduced_.level_for_runs());
    const Index across = kept_.extent(kept_.level_for_runs());
    return terms_adjacent_ ? along < shortest_run_along && across > along
                           : kept_.extent(0) >= shortest_run_across || along < across / 4;
  }

  /// Splits the `batches` of each output, which cost `cost` terms each for the outputs of one group.
  void split_for_cores(Index batches, Index cost, Index fewest, Index most) {
    const Index wanted = std::max(
        {divide_up(batches, divide_up(enough_tasks, groups_)), divide_up(smallest_task, cost), fewest});
    plan_.share = std::min(wanted, most);
    plan_.splits = divide_up(batches, plan_.share);
  }

  void plan_runs() {
    kernel_ = kernels_.along.kernel;
    const Index interleaved = terms_adjacent_ ? 1 : kept_.extent(0);
    plan_.width = std::min(outputs_, std::max(interleaved, smallest_task / plan_.terms));
    groups_ = divide_up(outputs_, plan_.width);
    fill_singly(kept_, kernels_.kept);
    const int level = reduced_.level_for_runs();
    reduced_.batch(level, 1, level == 0 ? kernels_.along.depth : std::min(strided_run, kernels_.along.depth),
                   kernels_.reduced);
    reduced_.fill(kernels_.reduced.nest);
    const Index batches = reduced_.size();
    // Outputs that interleave are read one after another, so a split has to fit in the cache.
    const Index cost = plan_.width * divide_up(plan_.terms, batches);
    split_for_cores(batches, cost, 1, interleaved > 1 ? divide_up(2 * smallest_task, cost) : batches);
  }

  void plan_columns() {
    kernel_ = kernels_.across.kernel;
    const int level = kept_.level_for_runs();
    const Index longest = terms_adjacent_ || level != 0 ? strided_run : kernels_.across.depth;
    plan_.width = std::min({kept_.extent(level), longest, kernels_.across.depth});
    kept_.batch(level, 1, plan_.width, kernels_.kept);
    kept_.fill(kernels_.kept.nest);
    groups_ = kept_.size();
    fill_singly(reduced_, kernels_.reduced);
    // So many terms to a split keep its totals within a hundredth of the input.
    const Index fewest = 100 * static_cast<Index>(kernels_.partial_bytes) / term_bytes();
    split_for_cores(plan_.terms, plan_.width, fewest, most_terms_across);
  }

  /// Returns false, with nothing planned, if that body does not suit or does not fit.
  bool plan_staged() {
    const ReductionBody& body = kernels_.staged;
    const Index terms = plan_.terms;
    if (body.kernel == nullptr || !terms_adjacent_ || terms < fewest_staged_terms ||
        terms > most_staged_terms ||
        outputs_ * terms < compute_units() * preferred_group_items * body.depth) {
      return false;
    }
    // The steps within a batch have 32 bits.
    for (int level = 0; level < kept_.rank(); ++level) {
      for (int source = 0; source < std::ssize(request_.sources); ++source) {
        if (std::abs(kept_.stride(level, source)) > INT32_MAX / (preferred_group_items * body.depth))
          return false;
      }
    }
    const KernelInfo& kernel = kernel_info(queue().device(), *body.kernel, kernels_.closure);
    const Index batch_bytes = (terms | 1) * body.depth * static_cast<Index>(kernels_.staged_bytes);
    const Index most_batches =
        std::min({std::max<Index>(preferred_group_items / terms, 1), Index{kernel.max_group_items} / terms,
                  static_cast<Index>(kernel.max_dynamic_local_bytes) / batch_bytes});
    if (most_batches == 0) return false;

    kernel_ = body.kernel;
    plan_.width = power_of_two_within(most_batches);
    plan_.fastest = SmallDivisor(terms);
    items_ = plan_.width * terms;
    local_bytes_ = static_cast<std::size_t>(plan_.width * batch_bytes);
    kept_.batch_for_items(plan_.width, body.depth, kernels_.kept);
    groups_ = divide_up(kept_.size(), plan_.width);
    fill_singly(reduced_, kernels_.reduced);
    return true;
  }

  bool prefers_items() const {
    if (kernels_.across.kernel == nullptr) return false;
    if (terms_adjacent_ || outputs_ < compute_units() * preferred_group_items)
      return plan_.terms <= most_adjacent_terms;
    return plan_.terms <= most_distant_terms;
  }

  void plan_items() {
    kernel_ = kernels_.across.kernel;
    items_ = std::min<Index>(preferred_group_items, info().max_group_items);
    Index depth = outputs_ / (compute_units() * preferred_group_items);
    // Each line must stay in the cache until the last of its terms has been read.
    if (terms_adjacent_)
      depth = std::min(depth, std::max<Index>(most_adjacent_bytes / (plan_.terms * term_bytes()), 2));
    depth = std::clamp<Index>(depth, 1, kernels_.across.depth);
    kept_.batch_for_items(items_, depth, kernels_.kept);
    groups_ = divide_up(kept_.size(), items_);
    fill_singly(reduced_, kernels_.reduced);
  }

  void plan_lanes() {
    kernel_ = kernels_.along.kernel;
    const Index most_items =
        std::min<Index>({preferred_group_items, kernels_.max_items, info().max_group_items});
    const Index wave =
        count_resident_groups({request_.submission, *kernel_, kernels_.closure, nullptr}, most_items);
    const Index lanes = choose_lanes(most_items, wave * most_items);
    plan_.lanes = static_cast<std::uint32_t>(lanes);
    plan_.lanes_first = terms_adjacent_;
    plan_.width = std::min(outputs_, most_items / lanes);
    // Whole rows of outputs, so that a group reads memory without a break.
    if (!terms_adjacent_ && kept_.extent(0) < plan_.width) plan_.width -= plan_.width % kept_.extent(0);
    plan_.fastest = SmallDivisor(plan_.lanes_first ? lanes : plan_.width);
    items_ = lanes * plan_.width;
    groups_ = divide_up(outputs_, plan_.width);
    fill_singly(kept_, kernels_.kept);
    reduced_.batch_for_items(lanes, std::min(kernels_.along.depth, divide_up(plan_.terms, lanes)),
                             kernels_.reduced);
    plan_.splits = choose_splits(divide_up(reduced_.size(), lanes), wave);
  }

  Index choose_lanes(Index most_items, Index wave_items) const {
    const Index useful = round_up_to_power_of_two(divide_up(plan_.terms, kernels_.along.depth));
    if (!terms_adjacent_) {
      // Half as many columns give idle compute units work, where they need no splits.
      const bool is_small =
          outputs_ < 16 * compute_units() && useful <= most_items / 8 * rounds_before_splitting;
      const Index columns = outputs_ * useful >= waves * wave_items ? 64 : is_small ? 8 : 16;
      return std::min(useful, power_of_two_within(most_items / std::min(kept_.extent(0), columns)));
    }
    // A lane's fixed cost is spread over four batches if that leaves enough lanes to read whole sectors, and
    // enough items to fill the device.
    const Index filling = round_up_to_power_of_two(divide_up(waves * wave_items, outputs_));
    return std::min(
        {useful, std::max(filling, std::clamp<Index>(useful / 4, 4, 32)), power_of_two_within(most_items)});
  }

  Index choose_splits(Index rounds, Index wave) const {
    if (rounds <= rounds_before_splitting) return 1;
    const Index to_start = std::min(rounds, 2 * compute_units() / groups_);
    const bool fills_one_wave = wave % groups_ <= wave / 8;
    const Index to_fill =
        std::min({rounds / rounds_before_splitting, (fills_one_wave ? 1 : waves) * wave / groups_,
                  std::max(most_splits_for_lane * plan_.lanes, wave / groups_)});
    const Index splits = std::max({to_start, to_fill, divide_up(rounds, most_rounds)});
    return divide_up(rounds, divide_up(rounds, splits));
  }

  void provide_memory(ScratchLease& scratch) {
    if (!request_.host_result.empty()) {
      auto* result = static_cast<std::byte*>(scratch.result(request_.host_result.size()));
      plan_.outputs[0] = result;
      plan_.outputs[1] = result + request_.second_offset;
      plan_.flag = scratch.result_flag(Flagged::end);
    }
    if (plan_.splits == 1) return;
    plan_.partials = scratch.memory(static_cast<std::size_t>(groups_ * plan_.width * plan_.splits) *
                                    kernels_.partial_bytes);
    plan_.finished = scratch.counters(static_cast<std::size_t>(groups_));
    if (!wants_cpu_body(queue()) && !queue().device().capabilities().device_fences) {
      plan_.phase = Phase::partials;
    }
  }

  void launch(Index splits) const {
    Geometry geometry = flat_geometry(groups_, items_);
    geometry.groups[1] = splits;
    geometry.dynamic_local_bytes = local_bytes_;
    detail::launch(queue(), *kernel_, kernels_.closure, geometry, request_.submission.operation());
  }

  const ReductionRequest& request_;
  const ReductionKernels& kernels_;
  ReductionPlan& plan_;
  Operands operands_;
  Space kept_, reduced_;
  Index outputs_ = 0;
  /// Whether the terms of an output lie closer together than the first terms of neighbouring outputs.
  bool terms_adjacent_ = true;
  KernelDescriptor* kernel_ = nullptr;
  Index groups_ = 1;
  Index items_ = 1;
  std::size_t local_bytes_ = 0;
};

}  // namespace

void start_reducing(const ReductionRequest& request, const ReductionKernels& kernels) {
  Planner(request, kernels).start();
}

std::uint32_t split_axes(const char* operation, std::span<const Index> shape, std::span<const Index> axes,
                         std::span<Index> kept) {
  std::uint32_t removed = 0;
  for (const Index axis : axes) {
    check_axis(operation, axis, static_cast<int>(shape.size()));
    if ((removed >> axis & 1) != 0) refuse(operation, "axis " + std::to_string(axis) + " is named twice");
    removed |= 1U << axis;
  }
  std::size_t next = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if ((removed >> axis & 1) == 0) kept[next++] = shape[axis];
  }
  return removed;
}

void refuse_empty_reduction(const char* operation, std::span<const Index> shape) {
  refuse(operation, "the shape " + describe(shape) + " is empty along a reduced axis, so there is no result");
}

}  // namespace kiln::detail
