// Reduces an array or an expression over some of its axes.
#pragma once

#include <cstddef>
#include <span>

#include "kiln/arrays/expression.hpp"
#include "kiln/detail/algorithms/reduce/cpu.hpp"
#include "kiln/detail/algorithms/reduce/gpu.hpp"

namespace kiln::detail {

/// Which axes a reduction removes, and the shape that is left.
template <int KeptRank>
struct Removal {
  std::uint32_t axes = ~0U;
  Shape<KeptRank> kept;
};

/// Where a reduction writes: arrays with the given strides, or else the host's memory.
struct Outputs {
  void* data[2] = {};
  std::span<const Index> strides{};
  std::span<std::byte> on_host{};
  std::size_t second_offset = 0;
};

/// Whether there are outputs with no terms. Throws if the rule has no result for those.
template <class E, int KeptRank, class R>
bool lacks_terms(const char* operation, const E& source, const Removal<KeptRank>& removal, const R& rule) {
  bool lacks = false;
  for (int axis = 0; axis < E::rank; ++axis)
    lacks |= (removal.axes >> axis & 1) != 0 && source.shape()[axis] == 0;
  if (lacks && !rule.init.present()) refuse_empty_reduction(operation, source.shape());
  return lacks;
}

inline namespace KILN_DETAIL_MODE {

template <class Body, KernelTraits traits>
ReductionBody body_of() {
  return {&descriptor<Body, traits>, Body::depth};
}

/// The source is not empty.
template <class Out, class E, int KeptRank, class R>
void run_rule(const Submission& submission, const E& source, const Removal<KeptRank>& removal, const R& rule,
              const Outputs& outputs) {
  using Closure = Reducing<FormulaOf<E>, R, Out>;
  const auto operands = detail::operands_of(source);
  Closure closure{{detail::formula_of(source), operands}, rule};
  closure.plan.outputs[0] = outputs.data[0];
  closure.plan.outputs[1] = outputs.data[1];
  ReductionKernels kernels{&closure, closure.plan, closure.kept.to_fill(), closure.reduced.to_fill()};
  if (wants_cpu_body(submission.queue())) {
    kernels.partial_bytes = sizeof(typename R::Total);
    kernels.along = body_of<RunReduction<Closure>, cpu_body>();
    if constexpr (KeptRank > 0) kernels.across = body_of<ColumnReduction<Closure>, cpu_body>();
  } else {
    kernels.partial_bytes = sizeof(typename R::Total) + sizeof(bool);
    kernels.max_items = LaneReduction<Closure>::max_items;
    kernels.along = body_of<LaneReduction<Closure>, lean_gpu_body>();
    if constexpr (KeptRank > 0) kernels.across = body_of<ItemReduction<Closure>, lean_gpu_body>();
    if constexpr (KeptRank > 0 && sizeof(typename R::Total) <= 8) {
      kernels.staged = body_of<StagedReduction<Closure>, lean_gpu_body>();
      kernels.staged_bytes = sizeof(typename R::Total);
    }
  }
  start_reducing({submission, operands, source.shape(), removal.axes, outputs.strides, outputs.on_host,
                  outputs.second_offset},
                 kernels);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
