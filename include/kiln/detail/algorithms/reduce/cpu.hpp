// The CPU bodies of a reduction. Their loops vectorize without being reassociated, so that the result is the
// same for any instruction set and any number of threads.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/algorithms/reduce/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Finishes one output before it starts the next.
template <class Base>
struct RunReduction : Base {
  using T = typename Base::T;
  using At = typename Base::At;
  using Base::kept, Base::plan, Base::reduced, Base::rule;

  /// The terms of a run go round this many accumulators. Runs are combined pairwise.
  static constexpr Index lanes = fitting<T>(1024, 256);
  static constexpr bool has_keys = requires(const T& term) { rule.op.kiln_key(term); };
  static constexpr Index depth = has_keys ? 2048 : 32 * lanes;

  void operator()() const {
    const Index first = kiln_group_id(0) * plan.width;
    const Index outputs = lesser(plan.width, kept.batches() - first);
    T* const partials = static_cast<T*>(plan.partials);
    for_each_rolled(outputs, [&](Index k) {
      const At at = kept.batch(first + k).first;
      const T total = reduce_split(at);
      if (plan.splits == 1) return this->publish(at.of[Base::target], total);
      partials[(first + k) * plan.splits + kiln_group_id(1)] = total;
    });
    if (plan.splits > 1) {
      if (!plan.is_last()) return;
      for_each_rolled(outputs, [&](Index k) {
        this->publish(kept.batch(first + k).first.of[Base::target],
                      fold_in_place(partials + (first + k) * plan.splits, plan.splits, rule.op));
      });
    }
    this->tell_host();
  }

 private:
  /// Calls `f(term, count)` for each run of this group's split.
  template <class F>
  void for_each_run(const At& output, const F& f) const {
    const At step = this->reader.template mostly_unit<Base::target>(reduced.step);
    const Index first = kiln_group_id(1) * plan.share;
    for_each_rolled(lesser(plan.share, reduced.batches() - first), [&](Index number) {
      const auto run = reduced.batch(first + number);
      const At at = output.advanced(1, run.first);
      f([&](Index k) { return this->term_at(at.advanced(k, step)); }, run.size);
    });
  }

  T reduce_split(const At& output) const
    requires(!has_keys)
  {
    Cascade<T> runs;
    for_each_run(output, [&](const auto& term, Index count) { runs.add(reduce_run(term, count), rule.op); });
    return runs.total(rule.op);
  }

  template <class Term>
  T reduce_run(const Term& term, Index count) const {
    Slots<T, lanes> sums;
    T* const sum = sums.values;
    for_each_independent(lesser(count, lanes), [&](Index k) { sum[k] = term(k); });
    KILN_DETAIL_UNROLL(1)
    for (Index done = lanes; done < count; done += lanes) {
      for_each_independent(lesser(count - done, lanes),
                           [&](Index k) { sum[k] = rule.in_order(sum[k], term(done + k)); });
    }
    return fold_in_place(sum, lesser(count, lanes), rule.op);
  }

  /// For an operator that picks the first term with the least integer key: two plain minima vectorize far
  /// better than one of pairs, and most runs need only the first.
  T reduce_split(const At& output) const
    requires has_keys
  {
    using Key = decltype(rule.op.kiln_key(std::declval<T>()));
    Key keys[depth];
    Key least_so_far = std::numeric_limits<Key>::max();
    T best = zero<T>();
    bool found = false;
    for_each_run(output, [&](const auto& term, Index count) {
      Key least = std::numeric_limits<Key>::max();
      for (Index k = 0; k < count; ++k) {
        const Key key = keys[k] = rule.op.kiln_key(term(k));
        least = key < least ? key : least;
      }
      if (least > least_so_far) return;
      least_so_far = least;
      const T candidate = term(first_of(least, keys, count));
      best = std::exchange(found, true) ? rule.op(best, candidate) : candidate;
    });
    return best;
  }

  template <class Key>
  static Index first_of(Key least, const Key* keys, Index count) {
    std::uint32_t first = depth;
    for (std::uint32_t k = 0; k < static_cast<std::uint32_t>(count); ++k) {
      const std::uint32_t candidate = k | (keys[k] == least ? 0 : depth);
      first = candidate < first ? candidate : first;
    }
    return first;
  }
};

/// Adds one term to each of a run of outputs at a time.
template <class Base>
struct ColumnReduction : Base {
  using T = typename Base::T;
  using At = typename Base::At;
  using Base::kept, Base::plan, Base::reduced, Base::rule;

  static constexpr Index depth = fitting<T>(8192, 2048);

  void operator()() const {
    const auto run = kept.batch(kiln_group_id(0));
    Slots<T, depth> totals;
    reduce_split(run, totals.values);
    const T* result = totals.values;
    if (plan.splits > 1) {
      T* const partials = static_cast<T*>(plan.partials) + kiln_group_id(0) * plan.splits * plan.width;
      T* const own = partials + kiln_group_id(1) * plan.width;
      for_each_independent(run.size, [&](Index k) { own[k] = totals.values[k]; });
      if (!plan.is_last()) return;
      for (Index count = plan.splits; count > 1; count -= count / 2) {
        for_each_rolled(count / 2, [&](Index split) {
          add_row(partials + split * plan.width, partials + (count - count / 2 + split) * plan.width,
                  run.size);
        });
      }
      result = partials;
    }
    for_each_independent(run.size, [&](Index k) {
      this->publish(run.first.advanced(k, kept.step).of[Base::target], result[k]);
    });
  }

 private:
  /// Terms are added to fresh accumulators this many at a time, which bounds rounding errors.
  static constexpr Index terms_in_a_row = 64;

  void add_row(T* sum, const T* more, Index count) const {
    for_each_independent(count, [&](Index k) { sum[k] = combine(rule.op, sum[k], more[k]); });
  }

  void reduce_split(const Batch<Base::target + 1>& run, T* totals) const {
    const At step = this->reader.template mostly_unit<Base::target>(kept.step);
    const Index first = kiln_group_id(1) * plan.share;
    const Index terms = lesser(plan.share, plan.terms - first);
    Slots<T, depth> recent;
    for_each_rolled(terms, [&](Index number) {
      const At at = run.first.advanced(1, reduced.batch(first + number).first);
      const auto term = [&](Index k) { return this->term_at(at.advanced(k, step)); };
      T* const sum = number < terms_in_a_row ? totals : recent.values;
      if (number % terms_in_a_row == 0) {
        for_each_independent(run.size, [&](Index k) { sum[k] = term(k); });
      } else {
        for_each_independent(run.size, [&](Index k) { sum[k] = rule.in_order(sum[k], term(k)); });
      }
      const bool ends_row = (number + 1) % terms_in_a_row == 0 || number + 1 == terms;
      if (number >= terms_in_a_row && ends_row) add_row(totals, recent.values, run.size);
    });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
