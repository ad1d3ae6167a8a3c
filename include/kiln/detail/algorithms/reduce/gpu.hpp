// The GPU bodies of a reduction. They need no subgroups, and no group waits for another.
//
// A load under a condition makes an item wait for it. So where a batch is short, its last element is read
// again in the place of each that is missing, and the extra results are dropped.
#pragma once

#include <bit>
#include <cstdint>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/detail/algorithms/reduce/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Several items share each output, and meet in local memory.
template <class Base>
struct LaneReduction : Base {
  using T = typename Base::T;
  using At = typename Base::At;
  using Base::kept, Base::plan, Base::reduced, Base::rule;

  static constexpr Index depth =
      batch_depth((Base::term_bytes - (Base::locates ? Coordinate::bytes : 0)) / 2);
  static constexpr Index max_items = fitting<T>(8192, 256);

  void operator()() const {
    const Seat seat = flat_seat();
    std::uint32_t slow = seat.index;
    const std::uint32_t fast = plan.fastest.take(slow);
    const std::uint32_t lane = plan.lanes_first ? fast : slow;
    const Index output = kiln_group_id(0) * plan.width + (plan.lanes_first ? slow : fast);
    const bool live = output < kept.batches();
    const Local<T, max_items> values(seat);
    const Local<bool, max_items> present(seat);
    const Local<bool> goes_on(seat);
    const Totals neighbours{values.data() + seat.index, present.data() + seat.index};

    // One loop for the terms and for the totals of the splits, since some compilers copy all that follows a
    // barrier under a condition.
    Running own;
    bool has_result = false;
    KILN_DETAIL_UNROLL(1)
    for (bool of_terms = plan.phase != Phase::total, more = true; more; of_terms = false) {
      own.present = false;
      if (live && of_terms) add_batches(own, kept.batch(output).first, kiln_group_id(1) * plan.lanes + lane);
      if (live && !of_terms) add_splits(own, splits_of(output), lane);
      merge_lanes(own, neighbours, lane);
      const bool is_split = of_terms && plan.splits > 1;
      if (is_split && live && lane == 0) splits_of(output).set(kiln_group_id(1), own);
      kiln_barrier();
      if (seat.index == 0) goes_on() = is_split && plan.phase == Phase::both && plan.is_last();
      kiln_barrier();
      more = goes_on();
      has_result = !is_split;
    }
    if (has_result && live && lane == 0) {
      this->publish(kept.batch(output).first.of[Base::target], own.value);
      this->tell_host();
    }
  }

 private:
  /// An item adds this many batches one after another, and then starts afresh, which bounds rounding errors.
  static constexpr std::uint32_t batches_in_a_row = 32;
  /// The loads in flight for the totals of other items or splits.
  static constexpr int few = lesser(depth, 4);

  /// The operand that gives a `Found` its index.
  static constexpr int index = Base::target - 1;

  /// Their indices count from 0, since small constants take no registers.
  struct Terms {
    Slots<typename Base::Fetched, depth> fetched;
    int size = 0;
    Index first_index = 0;
  };

  /// The combination of no terms or more.
  struct Running {
    T value = zero<T>();
    bool present = false;
  };

  /// Many of those, in memory.
  struct Totals {
    T* values;
    bool* present;

    void set(Index k, const Running& total) const {
      values[k] = total.value;
      present[k] = total.present;
    }
  };

  Totals splits_of(Index output) const {
    T* const values = static_cast<T*>(plan.partials);
    return {values + output * plan.splits,
            reinterpret_cast<bool*>(values + kept.batches() * plan.splits) + output * plan.splits};
  }

  void add(Running& total, const T& value) const {
    if (total.present) {
      total.value = detail::combine(rule.op, total.value, value);
    } else {
      total.value = value;
    }
    total.present = true;
  }

  /// A batch is added in the round after it is fetched. Were it added at once, a GPU's assembler would save
  /// registers by putting half of the loads off.
  void add_batches(Running& total, const At& first, Index number) const {
    Running recent;
    Terms terms;
    // g++ cannot tell that they are fetched before they are read, and warns.
    if constexpr (!has_plugin) __builtin_memset(static_cast<void*>(&terms.fetched), 0, sizeof(terms.fetched));
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t round = 1; terms.size > 0 || number < reduced.batches();
         number += plan.splits * plan.lanes, ++round) {
      const auto batch = reduced.batch(number);
      if (terms.size > 0) add_terms(recent, terms);
      if (number >= reduced.batches()) break;
      if (round % batches_in_a_row == 0 && std::exchange(recent.present, false)) add(total, recent.value);
      const At at = first.advanced(1, batch.first);
      terms.size = static_cast<int>(batch.size);
      if (terms.size > 0) fetch_terms(terms, at);
    }
    if (recent.present) add(total, recent.value);
  }

  void fetch_terms(Terms& terms, const At& first) const {
    if constexpr (Base::locates) terms.first_index = first.of[index];
    unroll<depth>([&](int k) {
      At at = first.advanced(static_cast<std::uint32_t>(lesser32(k, terms.size - 1)), reduced.step);
      if constexpr (Base::locates) at.of[index] = k;
      this->reader.fetch(terms.fetched.values[k], at);
    });
  }

  void add_terms(Running& total, const Terms& terms) const {
    T sum = fold<0, depth>(terms.fetched.values, terms.size);
    if constexpr (Base::locates) sum.index = terms.first_index + sum.index * reduced.step.of[index];
    add(total, sum);
  }

  /// Of those terms that come before `size`, as the first does.
  template <int first, int count>
  T fold(const typename Base::Fetched* fetched, int size) const {
    if constexpr (count == 1) {
      return this->term(fetched[first]);
    } else {
      const T earlier = fold<first, count / 2>(fetched, size);
      const T both = rule.in_order(earlier, fold<first + count / 2, count / 2>(fetched, size));
      // A repeated term never wins against its first copy.
      return Base::locates || first + count / 2 < size ? T(both) : T(earlier);
    }
  }

  /// Adds up to `count` of `totals`, `step` apart, from `first` up to and including `last`.
  template <int count, class Place>
  void add_totals(Running& total, const Totals& totals, Place first, Place step, Place last) const {
    Running loaded[count];
    unroll<count>([&](Place k) {
      const Place wanted = first + k * step;
      const Place place = wanted < last ? wanted : last;
      loaded[k].value = totals.values[place];
      loaded[k].present = totals.present[place] & (place == wanted);
    });
    unroll<count>([&](int k) {
      if (loaded[k].present) add(total, loaded[k].value);
    });
  }

  void add_splits(Running& total, const Totals& splits, Index first) const {
    KILN_DETAIL_UNROLL(1)
    for (; first < plan.splits; first += few * plan.lanes)
      add_totals<few, Index>(total, splits, first, plan.lanes, plan.splits - 1);
  }

  /// Leaves the total of each output with its first lane. `neighbours` starts at the item's own slot.
  void merge_lanes(Running& own, const Totals& neighbours, std::uint32_t lane) const {
    const auto apart = static_cast<std::uint32_t>(plan.lanes_first ? 1 : plan.width);
    constexpr int joined = few == 4 ? 4 : 2;
    KILN_DETAIL_UNROLL(1)
    for (std::uint32_t count = plan.lanes; count > 1;) {
      const std::uint32_t left = (count + joined - 1) / joined;
      if (lane >= left && lane < count) neighbours.set(0, own);
      kiln_barrier();
      if (lane < left) {
        add_totals<joined - 1>(own, neighbours, left * apart, left * apart, (count - left) * apart);
      }
      count = left;
    }
  }
};

/// Each item has a batch of outputs to itself, which suits outputs of few terms.
template <class Base>
struct ItemReduction : Base {
  using T = typename Base::T;
  using Base::kept, Base::plan, Base::reduced, Base::rule;

  static constexpr Index depth = fitting<T>(64, lesser(batch_depth(Base::term_bytes), 4));

  void operator()() const {
    const Index number = kiln_group_id(0) * kiln_local_size(0) + kiln_local_id(0);
    if (number >= kept.batches()) return;
    const auto batch = kept.batch(number);
    if (batch.size <= 0) return;
    const auto output = [&](Index k) { return batch.first.advanced(lesser(k, batch.size - 1), kept.step); };
    Slots<T, depth> totals;
    Slots<typename Base::Fetched, depth> fetched;
    const auto fetch = [&](Index term) {
      const auto along = reduced.batch(term).first;
      unroll<depth>([&](Index k) { this->reader.fetch(fetched.values[k], output(k).advanced(1, along)); });
    };
    fetch(0);
    unroll<depth>([&](Index k) { totals.values[k] = this->term(fetched.values[k]); });
    for_each_rolled(plan.terms - 1, [&](Index done) {
      fetch(done + 1);
      unroll<depth>([&](Index k) {
        totals.values[k] = rule.in_order(totals.values[k], this->term(fetched.values[k]));
      });
    });
    unroll<depth>([&](Index k) {
      if (k < batch.size) this->publish(output(k).of[Base::target], totals.values[k]);
    });
  }
};

/// For short outputs whose terms lie side by side. A group loads them into local memory with an item for each
/// term, so that loads coalesce, and then an item combines the terms of each output.
template <class Base>
struct StagedReduction : Base {
  using T = typename Base::T;
  using Base::kept, Base::plan, Base::reduced, Base::rule;

  static constexpr Index depth = fitting<T>(128, fitting<typename Base::Fetched>(128, 32));

  /// A group has `width` batches of outputs, a power of two. Their first outputs come first in local memory.
  void operator()() const {
    const Seat seat = flat_seat();
    const auto width = static_cast<std::uint32_t>(plan.width);
    const std::uint32_t pitch = plan.fastest.value() | 1;
    T* const local = static_cast<T*>(kiln_dynamic_local());

    std::uint32_t place = seat.index;
    const std::uint32_t term = plan.fastest.take(place);
    stage(batch_at(place), term, local + (place * pitch + term), width * pitch);
    kiln_barrier();

    // The items of a long output first combine `depth` terms or more each, in the place of the first.
    const auto terms = static_cast<int>(plan.terms);
    const auto batch = batch_at(seat.index & (width - 1));
    const auto first = static_cast<int>(seat.index >> std::countr_zero(width));
    const int parts = terms / depth;
    if (const int part = first / depth; parts > 1 && part < parts && first % depth < batch.size) {
      T* const own = local + ((seat.index & (width * depth - 1)) * pitch + part * depth);
      *own = total_of<1>(own, part + 1 < parts ? depth : terms - part * depth);
    }
    kiln_barrier();
    KILN_DETAIL_UNROLL(1)
    for (int output = seat.index, k = first; k < batch.size; output += seat.count, k += terms) {
      const T* const own = local + output * pitch;
      this->publish(batch.first.advanced(k, kept.step).of[Base::target],
                    parts > 1 ? total_of<depth>(own, parts) : total_of<1>(own, terms));
    }
  }

 private:
  auto batch_at(std::uint32_t place) const {
    const Index number = kiln_group_id(0) * plan.width + place;
    auto batch = kept.batch(number);
    if (number >= kept.batches()) batch.size = 0;
    return batch;
  }

  void stage(const Batch<Base::target + 1>& batch, std::uint32_t term, T* to, std::uint32_t apart) const {
    Slots<typename Base::Fetched, depth> fetched;
    if constexpr (!has_plugin) __builtin_memset(static_cast<void*>(&fetched), 0, sizeof(fetched));
    if (batch.size > 0) {
      const auto first = batch.first.advanced(1, reduced.batch(term).first);
      const auto last = static_cast<int>(batch.size) - 1;
      unroll<depth>([&](int k) {
        auto at = first;
        unroll<Base::target>([&](int operand) {
          at.of[operand] += Index{lesser32(k, last) * static_cast<int>(kept.step.of[operand])};
        });
        this->reader.fetch(fetched.values[k], at);
      });
    }
    // Without it an assembler saves registers by starting the last loads only when the first have arrived.
    kiln_barrier();
    if (batch.size > 0)
      unroll<depth>([&](std::uint32_t k) { to[k * apart] = this->term(fetched.values[k]); });
  }

  template <int step>
  T total_of(const T* terms, int count) const {
    T total = terms[0];
    KILN_DETAIL_UNROLL(4)
    for (int k = 1; k < count; ++k) total = rule.in_order(total, terms[k * step]);
    return total;
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
