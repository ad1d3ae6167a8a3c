// The GPU bodies of a reduction. They need no subgroups, and no group waits for another.
#pragma once

#include <cstdint>

#include "kiln/arrays/engine/reducing.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Several items share each output, and meet in local memory.
template <class Base>
struct LaneReduction : Base {
  using T = typename Base::T;
  using At = typename Base::At;
  using Base::kept, Base::plan, Base::reduced, Base::rule;

  static constexpr Index depth = batch_depth(Base::term_bytes / 2);
  static constexpr Index max_items = fitting<T>(8192, 256);

  void operator()() const {
    const Seat seat = flat_seat();
    std::uint32_t slow = seat.index;
    const std::uint32_t fast = plan.fastest.take(slow);
    const std::uint32_t lane = plan.lanes_first ? fast : slow;
    const Index output = kiln_group_id(0) * plan.width + (plan.lanes_first ? slow : fast);
    const bool live = output < kept.batches();
    const At first = kept.batch(output).first;
    const Local<T, max_items> values(seat);
    const Local<bool, max_items> present(seat);
    const Meet meet{values, present, seat.index, lane};
    auto* const partials = static_cast<Partial<T>*>(plan.partials);

    Partial<T> own;
    if (plan.phase != Phase::total) {
      if (live) own = reduce_batches(first, kiln_group_id(1) * plan.lanes + lane);
      merge_lanes(meet, own);
    }
    if (plan.splits > 1) {
      if (plan.phase != Phase::total) {
        if (live && lane == 0) partials[output * plan.splits + kiln_group_id(1)] = own;
        if (plan.phase == Phase::partials) return;
        kiln_barrier();
        if (!broadcast_group(seat, seat.index == 0 && plan.is_last(), 0)) return;
      }
      own = live ? reduce_partials(partials + output * plan.splits, lane) : Partial<T>();
      merge_lanes(meet, own);
    }
    if (live && lane == 0) {
      this->publish(first.of[Base::target], own.value());
      this->tell_host();
    }
  }

 private:
  /// An item adds this many batches one after another, and then starts afresh, which bounds rounding errors.
  static constexpr std::uint32_t batches_in_a_row = 32;

  struct Meet {
    Local<T, max_items> values;
    Local<bool, max_items> present;
    std::uint32_t slot, lane;
  };

  void absorb(Partial<T>& total, const Partial<T>& more) const {
    if (more.present()) total.add(more.value(), rule.op);
  }

  Partial<T> reduce_batches(const At& first, Index number) const {
    Partial<T> total;
    Partial<T> recent;
#pragma GCC unroll 1
    for (std::uint32_t round = 1; number < reduced.batches(); number += plan.splits * plan.lanes, ++round) {
      const auto batch = reduced.batch(number);
      if (batch.size > 0) {
        recent.add(reduce_batch(first.advanced(1, batch.first), static_cast<int>(batch.size)), rule.op);
      }
      if (round % batches_in_a_row == 0) absorb(total, std::exchange(recent, {}));
    }
    absorb(total, recent);
    return total;
  }

  T reduce_batch(const At& at, int size) const {
    Slots<typename Base::Fetched, depth> fetched;
    unroll<depth>([&](int k) {
      if (k == 0 || k < size) fetched.values[k] = this->reader.fetch(at.advanced(k, reduced.step));
    });
    T total = this->term(fetched.values[0]);
    unroll<depth - 1>([&](int k) {
      if (k + 1 < size) total = rule.in_order(total, this->term(fetched.values[k + 1]));
    });
    return total;
  }

  Partial<T> reduce_partials(const Partial<T>* partials, Index split) const {
    constexpr Index together = fitting<T>(64, 4);
    Partial<T> total;
#pragma GCC unroll 1
    for (; split < plan.splits; split += together * plan.lanes) {
      Partial<T> loaded[together];
      unroll<together>(
          [&](Index k) { loaded[k] = partials[lesser(split + k * plan.lanes, plan.splits - 1)]; });
      unroll<together>([&](Index k) {
        if (split + k * plan.lanes < plan.splits) absorb(total, loaded[k]);
      });
    }
    return total;
  }

  /// Leaves the total of each output with its first lane.
  void merge_lanes(const Meet& meet, Partial<T>& own) const {
    const auto apart = static_cast<std::uint32_t>(plan.lanes_first ? 1 : plan.width);
    for (std::uint32_t half = plan.lanes / 2; half > 0; half /= 2) {
      if (meet.lane >= half && meet.lane < 2 * half) {
        meet.values(meet.slot) = own.value();
        meet.present(meet.slot) = own.present();
      }
      kiln_barrier();
      const std::uint32_t other = meet.slot + half * apart;
      if (meet.lane < half && meet.present(other)) own.add(meet.values(other), rule.op);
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
    const auto size = static_cast<int>(batch.size);
    const auto each = [&](const auto& f) {
      unroll<depth>([&](int k) {
        if (k < size) f(k);
      });
    };
    Slots<T, depth> totals;
    for_each_rolled(plan.terms, [&](Index term) {
      const auto at = batch.first.advanced(1, reduced.batch(term).first);
      Slots<typename Base::Fetched, depth> fetched;
      each([&](int k) { fetched.values[k] = this->reader.fetch(at.advanced(k, kept.step)); });
      each([&](int k) {
        const T value = this->term(fetched.values[k]);
        totals.values[k] = term == 0 ? value : rule.in_order(totals.values[k], value);
      });
    });
    each(
        [&](int k) { this->publish(batch.first.advanced(k, kept.step).of[Base::target], totals.values[k]); });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
