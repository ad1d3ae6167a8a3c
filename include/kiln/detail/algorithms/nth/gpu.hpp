// The GPU bodies that find the element of a given rank in each row, and divide the row at it. A group has a
// row, or a split of one.
#pragma once

#include "kiln/detail/algorithms/deferred.hpp"
#include "kiln/detail/algorithms/nth/plan.hpp"
#include "kiln/group/rank.hpp"
#include "kiln/group/reduce.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Calls `visit(i, value, exists)` for the elements `own`, `own + step` and so on, and for a few past the
/// end. All callers with an `own` below `step` make as many calls. It loads several before it visits any.
template <class T, class Visit>
void visit_striped(const T* values, Index count, int own, int step, const Visit& visit) {
  constexpr int depth = 8;
  KILN_DETAIL_UNROLL(1)
  for (Index first = 0; first < count; first += depth * step) {
    const auto left = static_cast<int>(lesser(count - first, depth * step));
    Slots<T, depth> loaded;
    unroll<depth>([&](int k) {
      loaded.values[k] = (values + first)[static_cast<unsigned>(lesser32(own + k * step, left - 1))];
    });
    unroll<depth>([&](int k) { visit(first + own + k * step, loaded.values[k], own + k * step < left); });
  }
}

template <class T>
struct GroupSearch : NthSearch<T> {
  using Base = NthSearch<T>;
  using Key = KeyOf<T>;
  using Base::plan;

  void operator()() const {
    const Item<1> item = current_item();
    const auto own = static_cast<int>(item.local(0));
    const auto work = this->work_of(item.group(0));
    auto* const counts = dynamic_local<std::uint32_t>(item);
    const Local<Nth<Key>> state(item);
    if (own == 0) state() = plan.first_pass == 0 ? Nth<Key>{} : this->found[work.search];

    KILN_DETAIL_UNROLL(1)
    for (int pass = plan.first_pass; pass < plan.end_pass; ++pass) {
      for (int bin = own; bin <= plan.bins(); bin += static_cast<int>(item.group_size())) counts[bin] = 0;
      item.barrier();
      const KeyRange<Key> range = this->range_of(state(), pass);
      Key past = plan.step == NthStep::pick ? nearest_of_splits(item, work.search, range)
                                            : count(item, work, range, pass, counts);
      if (plan.step != NthStep::all || range.shift == 0) past = kiln::group_reduce(item, past, minimum);
      item.barrier();
      if (plan.step == NthStep::count) {
        publish(item, work, counts, range.from_past(past));
      } else {
        pick(item, work, range, pass, counts, range.from_past(past), state());
      }
    }
    if (own == 0 && plan.step != NthStep::count) this->found[work.search] = state();
  }

 private:
  /// Gives the least distance past the range of the caller's keys.
  Key count(const Item<1>& item, const typename Base::Work& work, const KeyRange<Key>& range, int pass,
            std::uint32_t* counts) const {
    if (plan.step == NthStep::count && pass > 0) {
      // In a search for the first few keys, most splits have none that are left.
      const Key least = this->least_of(work.search, work.split);
      if (least > range.low + range.span) return range.past(least);
    }
    Key past = ~Key{0};
    std::uint32_t nans = 0;
    detail::visit_striped(work.keys, work.count, static_cast<int>(item.local(0)),
                          static_cast<int>(item.group_size()), [&](Index /*i*/, const T& value, bool exists) {
                            const Key key = this->key_of(value), offset = key - range.low;
                            past = minimum(past, range.past(key));
                            nans += exists && Base::is_nan_key(key) ? 1 : 0;
                            if (exists & (offset <= range.span))
                              kiln::atomic_add(counts[static_cast<std::uint32_t>(offset >> range.shift)], 1,
                                               Order::relaxed, Scope::group);
                          });
    if (nans > 0) kiln::atomic_add(counts[plan.bins()], nans, Order::relaxed, Scope::group);
    return past;
  }

  void publish(const Item<1>& item, const typename Base::Work& work, const std::uint32_t* counts,
               Key nearest) const {
    std::uint32_t* const totals =
        this->counts_of(work.search, plan.copies > 1 ? work.split % plan.copies : 0);
    for (auto bin = static_cast<int>(item.local(0)); bin <= plan.bins();
         bin += static_cast<int>(item.group_size())) {
      if (counts[bin] != 0) kiln::atomic_add(totals[bin], counts[bin]);
    }
    if (item.local(0) != 0) return;
    if (plan.first_pass == 0) this->least_of(work.search, work.split) = nearest;
    this->beyond_of(work.search, work.split) = nearest;
  }

  Key nearest_of_splits(const Item<1>& item, Index search, const KeyRange<Key>& range) const {
    Key past = ~Key{0};
    for (Index split = item.local(0); split < plan.splits && range.shift == 0; split += item.group_size())
      past = minimum(past, range.past(this->beyond_of(search, split)));
    return past;
  }

  /// Each item looks through some neighbouring bins. The size of the group is a power of two.
  void pick(const Item<1>& item, const typename Base::Work& work, const KeyRange<Key>& range, int pass,
            const std::uint32_t* counts, Key beyond, Nth<Key>& nth) const {
    const auto count_in = [&](int bin) -> Index {
      return plan.step == NthStep::pick ? this->count_in_copies(work.search, bin) : counts[bin];
    };
    const int share =
        maximum(plan.bins() >> std::countr_zero(static_cast<std::uint32_t>(item.group_size())), 1);
    const int first = static_cast<int>(item.local(0)) * share, end = lesser32(first + share, plan.bins());
    Deferred<Index, T> total = 0;
    for (int bin = first; bin < end; ++bin) total += count_in(bin);
    if (item.local(0) == 0) {
      if (pass == 0) nth.place = this->place_of(work.target, count_in(plan.bins()));
      nth.next = beyond;
    }
    const Index before = nth.before;
    Index start = kiln::group_exclusive_scan(item, total, before);
    const Index rank = nth.place.rank;
    if (start <= rank + 1 && rank < start + total) {
      KILN_DETAIL_UNROLL(1)
      for (int bin = first; bin < end; ++bin) {
        const Index count = count_in(bin);
        Base::consider(nth, rank, range, bin, start, count);
        start += count;
      }
    }
    item.barrier();
  }
};

/// For rows too short to pay for bins. A subgroup holds a row in its registers, and finds the key bit by bit.
template <class T>
struct SubgroupSearch : NthSearch<T> {
  using Base = NthSearch<T>;
  using Key = KeyOf<T>;
  using Base::plan;

  static constexpr int depth = 8, items = 128;

  void operator()() const {
    const Deferred<Item<1>, T> item = current_item();
    const auto subgroup = item.subgroup();
    const Index search = item.group(0) * subgroup.count() + subgroup.index();
    const Index searches = plan.rows.count * plan.targets.count;
    const auto work = this->work_of(lesser(search, searches - 1));
    const auto length = static_cast<int>(work.count);
    Key keys[depth];
    unroll<depth>([&](int k) {
      const int i = subgroup.lane() + k * subgroup.width();
      const Key key = this->key_of(work.keys[lesser32(i, length - 1)]);
      keys[k] = i < length ? key : Base::last_key;
    });
    const auto count_below = [&](Key bound) {
      int count = 0;
      const auto add = [&](int k) {
        count += subgroup_rank(subgroup, subgroup.ballot(keys[k] < bound)).count;
      };
      unroll<depth / 2>([&](int pair) {
        if (2 * pair * subgroup.width() < length) add(2 * pair), add(2 * pair + 1);
      });
      return count;
    };

    Nth<Key> nth{this->place_of(work.target, Floating<T> ? length - count_below(Base::last_key) : 0), 0, 0, 0,
                 Base::last_key};
    const auto rank = static_cast<int>(nth.place.rank);
    KILN_DETAIL_UNROLL(1)
    for (Key bit = Key{1} << (Base::key_bits - 1); bit != 0; bit >>= 1)
      nth.key |= count_below(nth.key | bit) <= rank ? bit : 0;
    nth.before = count_below(nth.key);
    nth.equal = (nth.key == Base::last_key ? length : count_below(nth.key + 1)) - nth.before;
    unroll<depth>([&](int k) { nth.next = keys[k] > nth.key ? minimum(nth.next, keys[k]) : nth.next; });
    nth.next = subgroup.reduce(nth.next, minimum);
    if (rank + 1 < nth.before + nth.equal) nth.next = nth.key;
    if (subgroup.lane() == 0 && search < searches) this->found[search] = nth;
  }
};

/// Each subgroup has a consecutive piece of the split, which it tallies and then copies.
template <class T>
struct GroupDivision : NthDivision<T> {
  using Key = KeyOf<T>;
  using NthDivision<T>::plan;

  void operator()() const {
    const Deferred<Item<1>, T> item = current_item();
    const auto subgroup = item.subgroup();
    Index row = item.group(0);
    const Index split = plan.by_split.take(row);
    const Nth<Key> nth = this->found[row];
    if (this->can_skip(nth, row, split)) {
      if (plan.step == NthStep::count && item.local(0) == 0) this->tally_of(row, split) = {};
      return;
    }
    const Index piece =
        ((plan.share - 1) >> std::countr_zero(static_cast<std::uint32_t>(subgroup.count())) | 31) + 1;
    const Index begin = split * plan.share + subgroup.index() * piece;
    const Index count = lesser(piece, lesser((split + 1) * plan.share, plan.rows.length) - begin);
    const auto visit = [&](const auto& step) {
      detail::visit_striped(this->keys + (row * plan.rows.length + begin), count, subgroup.lane(),
                            subgroup.size(), step);
    };

    int less = 0, equal = 0;
    visit([&](Index /*i*/, const T& value, bool exists) {
      less += exists && this->key_of(value) < nth.key ? 1 : 0;
      equal += exists && this->key_of(value) == nth.key ? 1 : 0;
    });
    const Tally own{subgroup.reduce(less), subgroup.reduce(equal)};
    Tally earlier{};
    for (Index other = item.local(0); other < split && plan.step == NthStep::pick; other += item.group_size())
      earlier = earlier + this->tally_of(row, other);
    if (plan.step == NthStep::pick) earlier = kiln::group_reduce(item, earlier);
    earlier =
        subgroup.broadcast(kiln::group_exclusive_scan(item, subgroup.lane() == 0 ? own : Tally{}, earlier));
    if (plan.step == NthStep::count) {
      if (item.local(0) + 1 == item.group_size()) this->tally_of(row, split) = earlier + own;
      return;
    }

    if (!this->keeps_any(nth, earlier, own)) return;
    const Key last_kept = this->ends_at(nth) ? nth.key : this->last_key;
    visit([&](Index i, const T& value, bool exists) {
      const Key key = this->key_of(value);
      if (!subgroup.any(exists & (key <= last_kept))) return;
      const LaneRank lower = subgroup_rank(subgroup, subgroup.ballot(exists & (key < nth.key)));
      const LaneRank same = subgroup_rank(subgroup, subgroup.ballot(exists & (key == nth.key)));
      if (exists) this->put(nth, row, begin + i, value, earlier + Tally{lower.before, same.before});
      earlier = earlier + Tally{lower.count, same.count};
    });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
