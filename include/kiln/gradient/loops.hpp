// What `parallel_reduce` and `parallel_scan` do while a gradient is taken.
#pragma once

#include <concepts>
#include <cstdint>
#include <vector>

#include "kiln/arrays/array.hpp"
#include "kiln/gradient/step.hpp"
#include "kiln/gradient/totals.hpp"
#include "kiln/kernel/wrappers.hpp"
#include "kiln/loops/parallel_for.hpp"
#include "kiln/loops/parallel_reduce.hpp"
#include "kiln/loops/parallel_scan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// An integer has no derivative, so it may go to the host. The step is never finished, which cuts off any
/// array that the body writes.
template <std::integral T>
Step permit_for_total(LoopRules /*rules*/, const Submission& submission, const Partial<T>& /*init*/) {
  return Step(submission.operation());
}

/// The two sweeps of a scan over a tree, from Blelloch, "Prefix sums and their applications", 1990.
template <class T, class Op>
struct JoinPairs {
  Op op;

  void operator()(Index k, const View<T, 1>& pairs, const View<const T, 1>& terms) const {
    pairs(k) = detail::combine(op, terms(2 * k), terms(2 * k + 1));
  }
};

template <class T, class Op>
struct SplitPairs {
  Op op;

  /// Each of `before` and `before_pair` has a last element for the total.
  void operator()(Index k, const View<T, 1>& before, const View<const T, 1>& before_pair,
                  const View<const T, 1>& terms) const {
    before(k) = k % 2 == 0 ? before_pair(k / 2) : detail::combine(op, before_pair(k / 2), terms(k - 1));
  }
};

/// Groups of the scan's own kernels wait for each other, which no derivative can follow. Plain loops do not.
template <class R, class T, class Op, class Value, class Use, class... A>
T scan_on_tape(LoopRules /*rules*/, Submission& submission, const R& range, const T& init, const Op& op,
               const Value& value, const Use& use, const A&... arguments) {
  static_cast<void>(detail::adapt_all(submission, arguments...));
  const Index count = count_items(submission.operation(), range.axes());
  if (count == 0) return init;
  const Queue& queue = submission.queue();
  const Index begin = range.axes()[0].begin, step = range.axes()[0].step;
  const auto evaluate = [=](Index k, const View<T, 1>& terms, const auto&... arrived) {
    terms(k) = static_cast<T>(value(Index{begin + k * step}, arrived...));
  };
  const auto deliver = [=](Index k, const View<const T, 1>& before, const auto&... arrived) {
    use(Index{begin + k * step}, T(before(k)), arrived...);
  };

  std::vector<Array<T>> levels{Array<T>(count, queue.device())};
  kiln::parallel_for(queue, count, detail::differentiable(evaluate), levels.back(), arguments...);
  while (levels.back().size() > 1) {
    const Array<T> terms = levels.back();
    const Array<T>& pairs = levels.emplace_back(terms.size() / 2, queue.device());
    kiln::parallel_for(queue, pairs.size(), detail::differentiable(JoinPairs<T, Op>{op}), pairs, terms);
  }
  Array<T> before(1, queue.device());
  fill_bytes(queue, before.buffer(), 0, &init, sizeof(T), 1);
  for (; !levels.empty(); levels.pop_back()) {
    const Array<T> finer(levels.back().size() + 1, queue.device());
    kiln::parallel_for(queue, finer.size(), detail::differentiable(SplitPairs<T, Op>{op}), finer, before,
                       levels.back());
    before = finer;
  }
  kiln::parallel_for(queue, count, detail::differentiable(deliver), before, arguments...);

  if (detail::is_differentiated(before)) withhold_total();
  const Pause pause;
  return before.get(queue, count);
}

template <class T>
[[gnu::always_inline]] inline T total_for_host(LoopRules /*rules*/, const T& total) {
  const std::uint64_t withheld = is_any_tape_live() ? take_withheld_total() : 0;
  return withheld != 0 && use_withheld_total(withheld) ? zero<T>() : total;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
