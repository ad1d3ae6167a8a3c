// Reduces an array or an expression over some of its axes.
#pragma once

#include <cstdint>

#include "kiln/detail/algorithms/reduce/cpu.hpp"
#include "kiln/detail/algorithms/reduce/gpu.hpp"
#include "kiln/detail/expression/parts.hpp"

namespace kiln::detail {

/// Which axes a reduction removes, and the shape that is left.
template <int KeptRank>
struct Removal {
  std::uint32_t axes = ~0U;
  Shape<KeptRank> kept;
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
  using T = typename R::Total;
  using Terms = ArrayTerms<FormulaOf<E>, R, Out>;
  const auto operands = detail::operands_of(source);
  if (wants_cpu_body(submission.queue())) {
    using Body = CpuReduction<BlockTerms<FormulaOf<E>, R, Out>>;
    Body body{{{}, detail::formula_of(source), rule}};
    Body::Parts::list(body.blocks.operands);
    return start_cpu_reduction({submission, descriptor<Body, cpu_body>, &body, submission.operation()},
                               body.blocks.to_fill(), operands, source.shape(), removal.axes, outputs,
                               Body::layout, Body::result_bytes());
  }
  // Every GPU body derives from `Terms` and adds no data, so one closure serves them all.
  Terms terms{{detail::formula_of(source), operands}, rule};
  ReductionRequest request{submission,
                           operands,
                           source.shape(),
                           removal.axes,
                           outputs,
                           &terms,
                           terms.plan,
                           terms.kept.to_fill(),
                           terms.reduced.to_fill(),
                           sizeof(StagedTerm<Terms>),
                           sizeof(Partial<T>)};
  request.max_items = max_segmented_items<T>;
  request.along = body_of<GpuReduction<BatchTerms<Terms>>, gpu_body>();
  request.along.pack = BatchTerms<Terms>::pack;
  if constexpr (KeptRank > 0) request.across = body_of<ItemReduction<Terms>, gpu_body>();
  if constexpr (KeptRank > 0 && sizeof(StagedTerm<Terms>) <= 8)
    request.staged = body_of<StagedReduction<Terms>, gpu_body>();
  start_array_reduction(request);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
