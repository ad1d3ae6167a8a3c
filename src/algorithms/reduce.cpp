// Chooses the GPU body of an array's reduction, and shares its work out, by the layout of its arrays.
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

/// An item keeps rounding errors small for this many batches.
constexpr Index most_rounds = 4096;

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
      strides_[axis] = (request.axes >> axis & 1) != 0 ? 0 : request.outputs.strides[kept++];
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
  explicit Planner(const ReductionRequest& request)
      : request_(request),
        plan_(request.plan),
        operands_(request),
        kept_(operands_.all(), request.shape, ~request.axes),
        reduced_(operands_.all(), request.shape, request.axes) {
    const auto sources = static_cast<int>(request.sources.size());
    kept_.arrange(0, sources);
    reduced_.arrange(0, sources);
    plan_.outputs = kept_.size();
    plan_.terms = reduced_.size();
    terms_adjacent_ = plan_.outputs == 1 ||
                      (plan_.terms > 1 && reduced_.distance(0, 0, sources) <= kept_.distance(0, 0, sources));
  }

  void start() {
    if (!plan_staged()) prefers_items() ? plan_items() : plan_segments();
    Geometry geometry = flat_geometry(groups_, items_);
    geometry.dynamic_local_bytes = local_bytes_;
    const Outputs& outputs = request_.outputs;
    plan_.indices = static_cast<Index*>(outputs.data[1]);
    const bool on_host = !outputs.on_host.empty();
    start_reduction(launch(), plan_, geometry, {on_host ? outputs.on_host.data() : outputs.data[0], on_host},
                    request_.partial_bytes, outputs.on_host.size());
  }

 private:
  const Queue& queue() const { return request_.submission.queue(); }
  Index compute_units() const { return queue().device().limits().compute_units; }
  PendingLaunch launch() const {
    return {request_.submission, *kernel_, request_.closure, request_.submission.operation()};
  }
  /// The items that give each compute unit one group.
  Index filling_items() const { return compute_units() * tuning().stream.group_items; }
  const Tuning& tuning() const { return tuning_for(queue().device()); }

  /// At least 1.
  Index term_bytes() const {
    Index bytes = 0;
    for (const Operand& source : request_.sources) bytes += static_cast<Index>(source.element_bytes);
    return std::max<Index>(bytes, 1);
  }

  /// Makes each element a batch of its own.
  static void fill_singly(Space& space, SweepToFill sweep) {
    space.batch(0, 1, 1, sweep);
    space.fill(sweep.nest);
  }

  /// For `StagedReduction`; the functions below are for `ItemReduction` and `GpuReduction`.
  /// Returns false, with nothing planned, if that body does not suit or does not fit.
  bool plan_staged() {
    const ReductionBody& body = request_.staged;
    const Index terms = plan_.terms;
    if (body.kernel == nullptr || !terms_adjacent_ || terms < tuning().reduce.min_staged_terms ||
        terms > tuning().reduce.max_staged_terms || plan_.outputs * terms < filling_items() * body.depth) {
      return false;
    }
    // The steps within a batch have 32 bits.
    for (int level = 0; level < kept_.rank(); ++level) {
      for (int source = 0; source < std::ssize(request_.sources); ++source) {
        if (std::abs(kept_.stride(level, source)) > INT32_MAX / (tuning().stream.group_items * body.depth))
          return false;
      }
    }
    const KernelInfo& kernel = kernel_info(queue().device(), *body.kernel, request_.closure);
    const Index batch_bytes = (terms | 1) * body.depth * static_cast<Index>(request_.staged_bytes);
    const Index most_batches = std::min({std::max<Index>(tuning().stream.group_items / terms, 1),
                                         Index{kernel.max_group_items} / terms,
                                         static_cast<Index>(kernel.max_dynamic_local_bytes) / batch_bytes});
    if (most_batches == 0) return false;

    kernel_ = body.kernel;
    plan_.width = power_of_two_within(most_batches);
    plan_.fastest = SmallDivisor(terms);
    items_ = plan_.width * terms;
    local_bytes_ = static_cast<std::size_t>(plan_.width * batch_bytes);
    kept_.batch_for_items(plan_.width, body.depth, request_.kept);
    groups_ = divide_up(kept_.size(), plan_.width);
    fill_singly(reduced_, request_.reduced);
    return true;
  }

  bool prefers_items() const {
    if (request_.across.kernel == nullptr) return false;
    if (terms_adjacent_ || plan_.outputs < filling_items())
      return plan_.terms <= tuning().reduce.max_adjacent_terms;
    return plan_.terms <= tuning().reduce.max_distant_terms;
  }

  void plan_items() {
    kernel_ = request_.across.kernel;
    items_ = items_for(launch());
    Index depth = plan_.outputs / (filling_items());
    // Each line must stay in the cache until the last of its terms has been read.
    if (terms_adjacent_)
      depth = std::min(depth,
                       std::max<Index>(tuning().reduce.max_adjacent_bytes / (plan_.terms * term_bytes()), 2));
    depth = std::clamp<Index>(depth, 1, request_.across.depth);
    kept_.batch_for_items(items_, depth, request_.kept);
    groups_ = divide_up(kept_.size(), items_);
    fill_singly(reduced_, request_.reduced);
  }

  void plan_segments() {
    kernel_ = request_.along.kernel;
    const Index most_items = std::min(items_for(launch()), request_.max_items);
    const Index wave = count_resident_groups(launch(), most_items);
    const auto sources = static_cast<int>(request_.sources.size());
    const Index pack = request_.along.pack;
    const bool is_packed =
        terms_adjacent_ && reduced_.can_pack(pack, sources) && kept_.steps_by_packs(pack, sources, 0);
    const Index segment = choose_segment(most_items, wave * most_items);
    plan_.segment_items = static_cast<std::uint32_t>(segment);
    plan_.adjacent_items = terms_adjacent_;
    plan_.width = std::min(plan_.outputs, most_items / segment);
    // Whole rows of outputs, so that a group reads memory without a break.
    if (!terms_adjacent_ && kept_.extent(0) < plan_.width) plan_.width -= plan_.width % kept_.extent(0);
    plan_.fastest = SmallDivisor(terms_adjacent_ ? segment : plan_.width);
    items_ = segment * plan_.width;
    groups_ = divide_up(plan_.outputs, plan_.width);
    fill_singly(kept_, request_.kept);
    if (is_packed) reduced_.pack(pack);
    const Index depth = request_.along.depth / (is_packed ? pack : 1);
    reduced_.batch_for_items(segment, std::min(depth, divide_up(reduced_.size(), segment)), request_.reduced);
    request_.reduced.batching.is_packed = is_packed;
    plan_.splits = choose_splits(divide_up(reduced_.size(), segment), wave);
  }

  /// The items that share an output: a power of two.
  Index choose_segment(Index most_items, Index wave_items) const {
    const ReduceTuning& tuned = tuning().reduce;
    const Index useful = round_up_to_power_of_two(divide_up(plan_.terms, request_.along.depth));
    if (!terms_adjacent_) {
      // A group takes 16 neighbouring outputs. It takes 64 if there is plenty of work, and 8 if that gives
      // idle compute units some without splitting the outputs.
      const bool is_small =
          plan_.outputs < 16 * compute_units() && useful <= most_items / 8 * tuned.rounds_before_splitting;
      // Few outputs have many splits, and the last group of each 64 would take long over their partial
      // results.
      const Index most_columns = plan_.outputs > 512 || kept_.extent(0) % 32 != 0 ? 64
                                 : request_.sources[0].element_bytes > 4          ? 16
                                                                                  : 32;
      const Index columns = plan_.outputs * useful >= tuned.waves * wave_items ? most_columns
                            : is_small                                         ? 8
                                                                               : 16;
      return std::min(useful, power_of_two_within(most_items / std::min(kept_.extent(0), columns)));
    }
    // An item takes four batches, which spreads the cost of starting it, if that leaves a segment enough
    // items to read whole sectors, and the device enough to fill it.
    const Index filling = round_up_to_power_of_two(divide_up(tuned.waves * wave_items, plan_.outputs));
    return std::min(
        {useful, std::max(filling, std::clamp<Index>(useful / 4, 4, 32)), power_of_two_within(most_items)});
  }

  /// `rounds` is how many batches each item would take without splits. There are enough splits to give every
  /// compute unit two groups, and more to fill the device if each item still has several rounds.
  Index choose_splits(Index rounds, Index wave) const {
    const ReduceTuning& tuned = tuning().reduce;
    if (rounds <= tuned.rounds_before_splitting) return 1;
    const Index to_start = std::min(rounds, 2 * compute_units() / groups_);
    const bool fills_one_wave = wave % groups_ <= wave / 8;
    const Index to_fill =
        std::min({rounds / tuned.rounds_before_splitting, (fills_one_wave ? 1 : tuned.waves) * wave / groups_,
                  std::max(tuned.max_partials_per_item * plan_.segment_items, wave / groups_)});
    const Index splits = std::max({to_start, to_fill, divide_up(rounds, most_rounds)});
    return divide_up(rounds, divide_up(rounds, splits));
  }

  const ReductionRequest& request_;
  AxesPlan& plan_;
  Operands operands_;
  Space kept_, reduced_;
  /// Whether the terms of an output lie closer together than the first terms of neighbouring outputs.
  bool terms_adjacent_ = true;
  KernelDescriptor* kernel_ = nullptr;
  Index groups_ = 1;
  Index items_ = 1;
  std::size_t local_bytes_ = 0;
};

}  // namespace

void start_array_reduction(const ReductionRequest& request) { Planner(request).start(); }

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
