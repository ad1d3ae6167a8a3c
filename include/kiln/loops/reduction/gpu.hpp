// The GPU body of a reduction. A segment of a group's items shares each output. No group waits for another.
#pragma once

#include "kiln/group/reduce.hpp"
#include "kiln/loops/reduction/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Combines `term(first)` to `term(first + count - 1)` as a tree in registers, leaving out those from `size`
/// on.
template <int count, int first = 0, class Term, class Op>
auto fold_tree(const Term& term, const Op& op, int size = count) {
  if constexpr (count == 1) {
    return term(first);
  } else {
    const auto earlier = detail::fold_tree<count / 2, first>(term, op, size);
    const auto both =
        detail::combine(op, earlier, detail::fold_tree<count / 2, first + count / 2>(term, op, size));
    return first + count / 2 < size ? decltype(both)(both) : decltype(both)(earlier);
  }
}

/// The largest group of a reduction that may have several outputs.
template <class T>
inline constexpr Index max_segmented_items = fitting<T>(8192, 256);

/// `Terms` also has `reduce_share(item, output, split, position)`, which returns the `Partial` total of the
/// item at that position in its segment.
template <class Terms>
struct GpuReduction : Terms {
  using T = typename Terms::T;
  using Terms::plan, Terms::rule;

  void operator()() const {
    const Item<1> item = current_item();
    const Index split = current_item_2d().group(0);
    Segment segment{static_cast<int>(item.local(0)), static_cast<int>(item.group_size())};
    const Index output = Terms::one_output ? 0 : find_output(item, segment);
    const bool has_output = Terms::one_output || output < plan.outputs;
    const bool leads = has_output && segment.position == 0;

    bool of_terms = plan.phase != Phase::total;
    Partial<T> total;
    if (has_output && of_terms) total = this->reduce_share(item, output, split, segment.position);
    // The last group goes round again, for the partial results. Written out twice, the kernel would be much
    // longer.
    KILN_DETAIL_UNROLL(1)
    for (;; of_terms = false) {
      if (has_output && !of_terms) total = reduce_partials(partials_of(output), segment);
      total = reduce_items(item, segment, total);
      if (!of_terms || plan.splits == 1) break;
      if (leads) partials_of(output)[split] = total;
      if (plan.phase == Phase::partials) return;
      if (!kiln::is_last_group(item, plan.finished[item.group(0)], plan.splits)) return;
    }
    if (!leads) return;
    this->publish(output, total.value());
    plan.tell_host();
  }

 private:
  Partial<T>* partials_of(Index output) const {
    return static_cast<Partial<T>*>(plan.partials) + output * plan.splits;
  }

  /// Also narrows `segment`, from the whole group to the items that share that output.
  Index find_output(const Item<1>& item, Segment& segment) const {
    auto slow = static_cast<std::uint32_t>(item.local(0));
    const std::uint32_t fast = plan.fastest.take(slow);
    segment = {static_cast<int>(plan.adjacent_items ? fast : slow), static_cast<int>(plan.segment_items),
               plan.adjacent_items ? 1 : static_cast<int>(plan.width)};
    return item.group(0) * plan.width + (plan.adjacent_items ? slow : fast);
  }

  Partial<T> reduce_items(const Item<1>& item, const Segment& segment, const Partial<T>& own) const {
    if constexpr (Terms::one_output) {
      return kiln::group_reduce(item, own, SkippingAbsent(rule.op));
    } else {
      const Local<Partial<T>, max_segmented_items<T>> scratch(item);
      return kiln::group_reduce_segments(item, scratch.data(), segment, own, SkippingAbsent(rule.op));
    }
  }

  Partial<T> reduce_partials(const Partial<T>* partials, const Segment& segment) const {
    // A whole group shares the partial results of a lone output, so an item seldom has more than one.
    constexpr int loads = Terms::one_output ? 1 : loads_in_flight<T>;
    Partial<T> total;
    KILN_DETAIL_UNROLL(1)
    for (Index first = segment.position; first < plan.splits; first += loads * segment.size) {
      total = detail::combine_strided<loads, Index>(total, partials, first, segment.size, plan.splits - 1,
                                                    SkippingAbsent(rule.op));
    }
    return total;
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
