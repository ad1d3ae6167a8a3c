// What the bodies of a reduction over some axes of an expression share.
//
// The axes are the kept ones, which number the outputs, and the reduced ones. A body runs "along" the reduced
// axes or "across" the outputs, whichever reads memory in order. Where there are too few outputs to fill the
// device, several groups split each; the last of them to finish combines their totals in a fixed order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kiln/detail/expression/formula.hpp"
#include "kiln/loops/reduction.hpp"

namespace kiln {

/// The result of `findmin` or `findmax`.
template <class Value, class Where = Index>
struct Found {
  Value value;
  Where index;
};

namespace detail {

/// What the host decides about a reduction. Dimension x of the launch has the outputs, and y the splits.
struct ReductionPlan {
  /// The second array is for the indices of `Found`. Either may then be null.
  void* outputs[2] = {};
  /// Null, or where to tell the host that its result is ready.
  std::uint32_t* flag = nullptr;
  /// How many terms each output has.
  Index terms = 0;

  Index splits = 1;
  void* partials = nullptr;
  /// For each place along x, how many of its splits are done.
  std::uint32_t* finished = nullptr;
  Phase phase = Phase::both;

  /// The outputs of one group.
  Index width = 1;
  /// On a CPU, the batches of one split.
  Index share = 0;
  /// On a GPU, the items that share an output: a power of two. Either they or the outputs count fastest.
  std::uint32_t lanes = 1;
  bool lanes_first = true;
  SmallDivisor fastest;

  /// One item of each group calls this after the group has stored its totals. The last to do so sees them
  /// all.
  bool is_last() const {
    return Meeting{.groups = splits, .finished = finished + kiln_group_id(0)}.is_last();
  }
};

template <class Out, class Value>
void store_output(const ReductionPlan& plan, Index offset, const Value& value, Out* /*type*/) {
  static_cast<Out*>(plan.outputs[0])[offset] = detail::convert<Out>(value);
}

/// As `Out`, says that values and indices go to separate arrays.
struct ValuesAndIndices;

template <class Value>
void store_output(const ReductionPlan& plan, Index offset, const Found<Value>& found,
                  ValuesAndIndices* /*type*/) {
  if (plan.outputs[0] != nullptr) static_cast<Value*>(plan.outputs[0])[offset] = found.value;
  if (plan.outputs[1] != nullptr) static_cast<Index*>(plan.outputs[1])[offset] = found.index;
}

struct KeepTotal {
  template <class T>
  T operator()(const T& total, Index /*terms*/) const {
    return total;
  }
};

/// Terms are combined as `T` by `op`, after `init` if there is one. `finish(total, terms)` gives the result.
template <class T, class Op, class Finish = KeepTotal>
struct Rule {
  static_assert(PlainData<T>,
                "kiln: an accumulator is plain data: trivially destructible and not polymorphic");
  static_assert(check_callable<Op>() && std::is_invocable_v<const Op&, const T&, const T&>,
                "kiln: a reduction's operator takes two values of the accumulator's type");
  using Total = T;
  using Result = std::invoke_result_t<const Finish&, const T&, Index>;

  Partial<T> init;
  Op op;
  Finish finish = {};

  /// For a `later` that comes from further along the same axis, which some operators can use.
  T in_order(const T& earlier, const T& later) const {
    if constexpr (requires { op.kiln_in_order(earlier, later); }) {
      return op.kiln_in_order(earlier, later);
    } else {
      return combine(op, earlier, later);
    }
  }
};

/// The closure of every body. The operand after the formula's is the output.
template <class Formula, class R, class Out>
struct Reducing {
  using T = typename R::Total;
  using Fetched = typename Formula::Fetched;
  static constexpr int target = Formula::operands;
  static constexpr std::size_t term_bytes = Formula::bytes;
  /// Whether the terms are `Found`s, whose index is the formula's last operand.
  static constexpr bool locates = std::is_same_v<Out, ValuesAndIndices>;
  using At = Offsets<target + 1>;

  Reader<Formula> reader;
  R rule;
  ReductionPlan plan{};
  Sweep<target + 1> kept{}, reduced{};

  T term(const Fetched& fetched) const { return detail::convert<T>(reader.compute(fetched)); }
  T term_at(const At& at) const { return detail::convert<T>(reader(at)); }

  void publish(Index offset, const T& total) const {
    detail::store_output(plan, offset, rule.finish(rule.init.followed_by(total, rule.op), plan.terms),
                         static_cast<Out*>(nullptr));
  }
  void tell_host() const {
    if (plan.flag != nullptr) kiln::atomic_store(*plan.flag, 1, Order::release, Scope::system);
  }
};

/// One body, and the most elements that it takes in a batch.
struct ReductionBody {
  KernelDescriptor* kernel = nullptr;
  Index depth = 1;
};

/// A reduction of at least one term to each of at least one output.
struct ReductionRequest {
  const Submission& submission;
  std::span<const Operand> sources;
  std::span<const Index> shape;
  /// A bit for each reduced axis.
  std::uint32_t axes;
  /// The strides of the outputs along the kept axes.
  std::span<const Index> output_strides;
  /// If not empty, the one result goes here, with the second output at the given offset.
  std::span<std::byte> host_result;
  std::size_t second_offset;
};

/// The parts of a closure that the host fills in, and the bodies that may run it.
struct ReductionKernels {
  const void* closure;
  ReductionPlan& plan;
  SweepToFill kept, reduced;
  std::size_t partial_bytes = 0;
  Index max_items = 1;
  /// There is no body across the outputs if there can be only one.
  ReductionBody along{}, across{};
  /// On a GPU, where there is a body across the outputs and a total, of these bytes, is a small value.
  ReductionBody staged{};
  std::size_t staged_bytes = 0;
};

#pragma GCC visibility push(default)

/// Queues the reduction, and waits if its result is for the host.
void start_reducing(const ReductionRequest& request, const ReductionKernels& kernels);

/// A bit for each of `axes`, with the extents of the others in `kept`. Throws if one is bad or repeated.
std::uint32_t split_axes(const char* operation, std::span<const Index> shape, std::span<const Index> axes,
                         std::span<Index> kept);

[[noreturn]] void refuse_empty_reduction(const char* operation, std::span<const Index> shape);

#pragma GCC visibility pop

}  // namespace detail
}  // namespace kiln
