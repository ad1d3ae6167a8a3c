// The CPU bodies that find the element of a given rank in each row, and divide the row at it. A task has a
// row, or a split of one.
#pragma once

#include "kiln/detail/algorithms/nth/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T>
struct TaskSearch : NthSearch<T> {
  using Base = NthSearch<T>;
  using Key = KeyOf<T>;
  using Base::plan;

  void operator()() const {
    const auto work = this->work_of(current_item().group(0));
    Nth<Key> nth = plan.first_pass == 0 ? Nth<Key>{} : this->found[work.search];
    std::uint32_t own_counts[(1 << NthPlan::max_digit_bits) + 1];
    for (int pass = plan.first_pass; pass < plan.end_pass; ++pass) {
      const KeyRange<Key> range = this->range_of(nth, pass);
      if (plan.step == NthStep::count) {
        Key& least = this->least_of(work.search, work.split);
        Key& beyond = this->beyond_of(work.search, work.split);
        const bool has_none = pass > 0 && least > range.low + range.span;
        beyond = has_none ? least : count(work, range, this->counts_of(work.search, work.split));
        if (pass == 0) least = beyond;
        return;
      }
      const auto count_in = [&](int bin) -> Index {
        return plan.step == NthStep::pick ? this->count_in_copies(work.search, bin) : own_counts[bin];
      };
      if (plan.step == NthStep::pick) {
        Key past = ~Key{0};
        for (Index split = 0; split < plan.splits; ++split)
          past = minimum(past, range.past(this->beyond_of(work.search, split)));
        nth.next = range.from_past(past);
      } else {
        for (int bin = 0; bin <= plan.bins(); ++bin) own_counts[bin] = 0;
        nth.next = count(work, range, own_counts);
      }
      if (pass == 0) nth.place = this->place_of(work.target, count_in(plan.bins()));
      Index start = nth.before;
      for (int bin = 0; bin < plan.bins() && start <= nth.place.rank + 1; ++bin) {
        const Index count = count_in(bin);
        if (start + count > nth.place.rank) Base::consider(nth, nth.place.rank, range, bin, start, count);
        start += count;
      }
    }
    this->found[work.search] = nth;
  }

 private:
  /// Gives the nearest key past the range. Each block is first looked through in vectors, since after the
  /// first passes most have no key that is left.
  Key count(const typename Base::Work& work, const KeyRange<Key> range, std::uint32_t* counts) const {
    constexpr Index block = 64;
    Key past = ~Key{0};
    std::uint32_t nans = 0;
    for (Index first = 0; first < work.count; first += block) {
      const Index size = lesser(block, work.count - first);
      Key offsets[block];
      Key nearest = ~Key{0};
      for (Index k = 0; k < size; ++k) {
        const Key key = this->key_of(work.keys[first + k]);
        offsets[k] = key - range.low;
        nearest = minimum(nearest, offsets[k]);
        past = minimum(past, range.past(key));
        nans += Base::is_nan_key(key) ? 1 : 0;
      }
      if (nearest > range.span) continue;
      Index left = 0;
      for (Index k = 0; k < size; ++k) {
        const Key offset = offsets[left] = offsets[k];
        left += offset <= range.span ? 1 : 0;
      }
      for (Index k = 0; k < left; ++k) ++counts[offsets[k] >> range.shift];
    }
    counts[plan.bins()] = nans;
    return range.from_past(past);
  }
};

template <class T>
struct TaskDivision : NthDivision<T> {
  using NthDivision<T>::plan;

  void operator()() const {
    Index row = current_item().group(0);
    const Index split = plan.by_split.take(row);
    const Index begin = split * plan.share, end = lesser(begin + plan.share, plan.rows.length);
    const auto nth = this->found[row];
    Tally tally{};
    if (plan.step == NthStep::count) {
      const T* const line = this->keys + row * plan.rows.length;
      for (Index i = this->can_skip(nth, row, split) ? end : begin; i < end; ++i)
        tally = tally + Tally{this->key_of(line[i]) < nth.key, this->key_of(line[i]) == nth.key};
      this->tally_of(row, split) = tally;
      return;
    }
    for (Index other = 0; other < split; ++other) tally = tally + this->tally_of(row, other);
    if (plan.splits == 1 || this->keeps_any(nth, tally, this->tally_of(row, split)))
      this->copy_alone(row, begin, end, tally);
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
