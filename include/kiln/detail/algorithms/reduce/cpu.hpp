// How a CPU reads the terms of an array's reduction, and its body that runs across the outputs.
#pragma once

#include <cstdint>
#include <limits>

#include "kiln/detail/algorithms/reduce/plan.hpp"
#include "kiln/loops/reduction/cpu.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// The terms of a `CpuReduction`. A split is some consecutive batches, each of which is a run along one axis.
template <class Base>
struct RunTerms : Base {
  using T = typename Base::T;
  using At = typename Base::At;
  using Base::plan, Base::rule;

  static constexpr bool has_keys = requires(const T& term) { rule.op.kiln_key(term); };
  static constexpr Index depth = has_keys ? 2048 : block_terms<T>;

  T reduce_split(Index output, Index split) const {
    const Index first = split * plan.split_batches;
    const Cursor cursor{this->reduced,
                        this->kept.batch(output).first,
                        first,
                        lesser(first + plan.split_batches, this->reduced.batches()),
                        {{}, this->reader.template mostly_unit<Base::target>(this->reduced.step), 0}};
    if constexpr (has_keys) {
      return pick_least_key(cursor);
    } else {
      return detail::reduce_runs<T>(cursor, [&](const At& at) { return this->term_at(at); }, rule.op);
    }
  }

 private:
  struct Run {
    At first, step;
    Index count;

    At operator[](Index k) const { return first.advanced(k, step); }
  };

  /// Walks the batches from `next` up to `end`. `rest` is what is left of the current one.
  struct Cursor {
    const Sweep<Base::target + 1>& batches;
    At output;
    Index next, end;
    Run rest;

    bool empty() const { return rest.count == 0 && next == end; }
    Run take(Index most) {
      if (rest.count == 0) {
        const auto batch = batches.batch(next++);
        rest = {output.advanced(1, batch.first), rest.step, batch.size};
      }
      const Run run{rest.first, rest.step, lesser(most, rest.count)};
      rest = {run[run.count], rest.step, rest.count - run.count};
      return run;
    }
  };

  /// For an operator that picks the first term with the least integer key. Finding that key and then its
  /// place vectorizes far better than comparing pairs does, and most runs need only the first step.
  T pick_least_key(Cursor cursor) const {
    using Key = decltype(rule.op.kiln_key(std::declval<T>()));
    Key keys[depth];
    Key least_so_far = std::numeric_limits<Key>::max();
    Partial<T> best;
    do {
      const Run run = cursor.take(depth);
      Key least = std::numeric_limits<Key>::max();
      for (Index k = 0; k < run.count; ++k) {
        const Key key = keys[k] = rule.op.kiln_key(this->term_at(run[k]));
        least = key < least ? key : least;
      }
      if (least > least_so_far) continue;
      least_so_far = least;
      // The place comes from the stored keys, so it is in the run even if a term differs when computed again.
      best.add(this->term_at(run[first_of(least, keys, run.count)]), rule.op);
    } while (!cursor.empty());
    return best.value();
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

/// A group has a run of outputs that lie side by side, and adds one term to each of them at a time.
template <class Base>
struct ColumnReduction : Base {
  using T = typename Base::T;
  using At = typename Base::At;
  using Base::kept, Base::plan, Base::reduced, Base::rule;

  static constexpr Index depth = fitting<T>(8192, 2048);

  void operator()() const {
    const Item<2> item = current_item_2d();
    const Index split = item.group(0);
    const auto run = kept.batch(item.group(1));
    Slots<T, depth> totals;
    reduce_split(run, split, totals.values);
    const T* result = totals.values;
    if (plan.splits > 1) {
      T* const partials = static_cast<T*>(plan.partials) + item.group(1) * plan.splits * plan.width;
      T* const own = partials + split * plan.width;
      for_each_independent(run.size, [&](Index k) { own[k] = totals.values[k]; });
      if (!is_last_to_arrive(plan.finished[item.group(1)], plan.splits)) return;
      for (Index count = plan.splits; count > 1; count -= count / 2) {
        for_each_rolled(count / 2, [&](Index k) {
          add_row(partials + k * plan.width, partials + (count - count / 2 + k) * plan.width, run.size);
        });
      }
      result = partials;
    }
    for_each_independent(run.size,
                         [&](Index k) { this->store(run.first.advanced(k, kept.step), result[k]); });
  }

 private:
  /// Terms are added to fresh accumulators this many at a time, which bounds rounding errors.
  static constexpr Index terms_in_a_row = 64;

  void add_row(T* sum, const T* more, Index count) const {
    for_each_independent(count, [&](Index k) { sum[k] = detail::combine(rule.op, sum[k], more[k]); });
  }

  void reduce_split(const Batch<Base::target + 1>& run, Index split, T* totals) const {
    const At step = this->reader.template mostly_unit<Base::target>(kept.step);
    const Index first = split * plan.split_batches;
    const Index terms = lesser(plan.split_batches, plan.terms - first);
    Slots<T, depth> recent;
    for_each_rolled(terms, [&](Index number) {
      const At at = run.first.advanced(1, reduced.batch(first + number).first);
      const auto term = [&](Index k) { return this->term_at(at.advanced(k, step)); };
      T* const sum = number < terms_in_a_row ? totals : recent.values;
      if (number % terms_in_a_row == 0) {
        for_each_independent(run.size, [&](Index k) { sum[k] = term(k); });
      } else {
        for_each_independent(run.size, [&](Index k) { sum[k] = this->in_order(sum[k], term(k)); });
      }
      const bool ends_row = (number + 1) % terms_in_a_row == 0 || number + 1 == terms;
      if (number >= terms_in_a_row && ends_row) add_row(totals, recent.values, run.size);
    });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
