// The CPU body of a reduction. Its loops vectorize without being reassociated, so the result is the same for
// any instruction set and any number of threads.
#pragma once

#include "kiln/group/reduce.hpp"
#include "kiln/loops/accumulator.hpp"
#include "kiln/loops/reduction/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Consecutive terms go round this many accumulators.
template <class T>
inline constexpr Index accumulator_count = fitting<T>(1024, 256);
/// Each takes 32 terms in a row. Such blocks are then combined pairwise, which keeps rounding errors small.
template <class T>
inline constexpr Index block_terms = 32 * accumulator_count<T>;

/// Combines `term(run[k])` over the runs that `cursor.take(most)` gives until `cursor.empty()`; at least one.
template <class T, class Cursor, class Term, class Op>
T reduce_runs(Cursor cursor, const Term& term, const Op& op) {
  constexpr Index count = accumulator_count<T>;
  Cascade<T> blocks;
  do {
    alignas(64) alignas(T) Slots<T, count> sums;  // or each vector straddles two cache lines
    Index done = 0;
    do {
      const auto run = cursor.take(count - (done & (count - 1)));
      T* const sum = sums.values + (done & (count - 1));
      if (done < count) {
        for_each_independent(run.count, [&](Index k) { sum[k] = term(run[k]); });
      } else {
        for_each_independent(run.count, [&](Index k) { sum[k] = detail::combine(op, sum[k], term(run[k])); });
      }
      done += run.count;
    } while (done < block_terms<T> && !cursor.empty());
    blocks.add(detail::fold_in_place(sums.values, lesser(done, count), op), op);
  } while (!cursor.empty());
  return blocks.total(op);
}

/// `Terms` also has `reduce_split(output, split)`, which returns the total of that split.
template <class Terms>
struct CpuReduction : Terms {
  using T = typename Terms::T;
  using Terms::plan, Terms::rule;

  KILN_DETAIL_CHUNK void operator()() const {
    const Item<2> item = current_item_2d();
    const Index split = item.group(0);
    const Index first = Terms::one_output ? 0 : item.group(1) * plan.width;
    const Index outputs = Terms::one_output ? 1 : lesser(plan.width, plan.outputs - first);
    const auto partials_of = [&](Index k) {
      return static_cast<T*>(plan.partials) + (first + k) * plan.splits;
    };
    for_each_rolled(outputs, [&](Index k) {
      const T total = this->reduce_split(first + k, split);
      if (plan.splits == 1) return this->publish(first + k, total);
      partials_of(k)[split] = total;
    });
    if (plan.splits > 1) {
      if (!is_last_to_arrive(plan.finished[item.group(1)], plan.splits)) return;
      for_each_rolled(outputs, [&](Index k) {
        this->publish(first + k, detail::fold_in_place(partials_of(k), plan.splits, rule.op));
      });
    }
    plan.tell_host();
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
