// What the loops that combine values do while a gradient is taken. The groups of their own kernels wait for
// each other, which no derivative can follow, so they run as plain loops instead.
#pragma once

#include <cstdint>
#include <vector>

#include "kiln/arrays/array.hpp"
#include "kiln/gradient/step.hpp"
#include "kiln/gradient/totals.hpp"
#include "kiln/kernel/wrappers.hpp"
#include "kiln/loops/parallel_for.hpp"
#include "kiln/loops/parallel_reduce.hpp"
#include "kiln/loops/parallel_scan.hpp"
#include "kiln/loops/reduce_into.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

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

/// The range is not empty.
template <class R, class T, class Op, class Value, class Use, class... A>
void run_as_plain_loops(Mode /*mode*/, LoopKind::Scan /*kind*/, Submission& submission, unsigned char* total,
                        const R& range, const T& init, const Op& op, const Value& value, const Use& use,
                        const A&... arguments) {
  const Index count = range.axes()[0].extent;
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
  copy_to_host(queue, total, before.buffer(), static_cast<std::size_t>(count) * sizeof(T), sizeof(T));
}

template <class T>
[[gnu::always_inline]] inline T total_for_host(Mode /*mode*/, const T& total) {
  const std::uint64_t withheld = is_any_tape_live() ? take_withheld_total() : 0;
  return withheld != 0 && use_withheld_total(withheld) ? zero<T>() : total;
}

template <class Axes, class Visit>
struct AtPosition;

template <std::size_t... axes, class Visit>
struct AtPosition<std::index_sequence<axes...>, Visit> {
  Visit visit;

  template <class... A>
  void operator()(decltype(Index{axes})... indices, const A&... arrived) const {
    visit(Position<sizeof...(axes)>(indices...), arrived...);
  }
};

/// A `parallel_for` that calls `visit(position, arguments...)`, and has derivatives.
template <class R, class Visit, class... A>
void for_each_position(const Queue& queue, const R& range, const Visit& visit, const A&... arguments) {
  using Body = AtPosition<std::make_index_sequence<RangeOf<R>::rank>, Visit>;
  kiln::parallel_for(queue, range, detail::differentiable(Body{visit}), arguments...);
}

/// `terms`, with runs of them combined: few enough that the adjoint can keep each partial total.
template <class T, class Op>
struct JoinRuns {
  static constexpr Index length = 8;
  Op op;

  /// Neighbouring iterations read neighbouring terms.
  void operator()(Index k, const View<T, 1>& totals, const View<const T, 1>& terms) const {
    T total = terms(k);
    unroll<length - 1>([&](Index run) {
      const Index place = k + (run + 1) * totals.size();
      if (place < terms.size()) total = detail::combine(op, total, terms(place));
    });
    totals(k) = total;
  }
};

/// A total for the host is refused if it is differentiated. It may not be, if it counts, or if the body only
/// writes derivatives to arrays.
template <class R, class T, class Op, class F, class... A>
void run_as_plain_loops(Mode /*mode*/, LoopKind::Reduce /*kind*/, Submission& submission,
                        const Outcome& outcome, const R& range, const Partial<T>& init, const Op& op,
                        const F& body, const A&... arguments) {
  constexpr int rank = RangeOf<R>::rank;
  const Queue& queue = submission.queue();
  const Index count = count_items(submission.operation(), range.axes());
  if (count == 0) return;
  Shape<rank> shape;
  for (int axis = 0; axis < rank; ++axis) shape[axis] = range.axes()[axis].extent;
  const auto evaluate = [body, axes = range.axes()](const Position<rank>& number, const View<T, rank>& terms,
                                                    const auto&... arrived) {
    Position<rank> position;
    unroll<rank>([&](int axis) {
      position[axis] = axes[axis].begin + number[axis] * (may_step<R> ? usually_one(axes[axis].step) : 1);
    });
    terms(number) = detail::iterate<false>(position, body, arrived...);
  };
  Array<T> terms(count + init.present(), queue.device());
  if (init.present()) {
    const T last = init.value();
    fill_bytes(queue, terms.buffer(), static_cast<std::size_t>(count) * sizeof(T), &last, sizeof(T), 1);
  }
  detail::for_each_position(queue, shape, evaluate, terms.slice(Slice{0, count}).reshape(shape),
                            arguments...);
  // This is refused here, where the message can name the body.
  if (outcome.on_host && detail::is_differentiated(terms))
    copy_to_host(queue, outcome.address, terms.buffer(), 0, sizeof(T));
  const auto join = detail::differentiable(JoinRuns<T, Op>{op});
  constexpr Index run = JoinRuns<T, Op>::length;
  while (terms.size() > (outcome.on_host ? 1 : run)) {
    const Array<T> totals(divide_up(terms.size(), run), queue.device());
    kiln::parallel_for(queue, totals.size(), join, submission(totals), terms);
    terms = totals;
  }
  if (outcome.on_host) return copy_to_host(queue, outcome.address, terms.buffer(), 0, sizeof(T));
  kiln::parallel_for(queue, Index{1}, join, View<T, 1>(static_cast<T*>(outcome.address), 1), terms);
}

/// A `parallel_reduce_into` that sums. The adjoint of an atomic addition is a plain read.
template <class R, class Totals, class T, class F, class... A>
  requires AddsNatively<T>
void run_as_plain_loops(Mode /*mode*/, LoopKind::Accumulate /*kind*/, Submission& submission, const R& range,
                        const Totals& totals, const T& identity, Plus op, const F& body,
                        const A&... arguments) {
  constexpr int rank = Totals::rank;
  // The totals are written last, so the body may read what they held.
  const Array<T, rank> sums(submission(totals).shape(), submission.queue().device());
  fill_bytes(submission.queue(), sums.buffer(), 0, &identity, sizeof(T),
             static_cast<std::size_t>(sums.size()));
  const auto add = [=](const auto& position, const View<T, rank>& sums, const auto&... arrived) {
    detail::iterate<false>(position, body, kiln::Accumulators<T, rank, Plus>(sums, op, true), arrived...);
  };
  detail::for_each_position(submission.queue(), range, add, sums, arguments...);
  const auto publish = [](const Position<rank>& position, const View<T, rank>& totals,
                          const View<const T, rank>& sums) { totals(position) = sums(position); };
  detail::for_each_position(submission.queue(), sums.shape(), publish, totals, sums);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
