// The CPU and the GPU body of a reduction. Each group leaves a partial result, and the last one to finish
// combines them in a fixed order, so one launch gives the same bits every time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/detail/abi/mode.hpp"
#include "kiln/group/reduce.hpp"
#include "kiln/kernel/atomic.hpp"
#include "kiln/loops/accumulator.hpp"
#include "kiln/loops/loop_space.hpp"
#include "kiln/runtime/scratch.hpp"

namespace kiln::detail {

/// A device whose fences cannot pass data between groups reduces in two launches.
enum class Phase : std::uint32_t { both, partials, total };

/// Where the groups of a reduction meet.
struct Meeting {
  Index groups = 0;
  void* partials = nullptr;
  std::uint32_t* finished = nullptr;
  void* result = nullptr;
  /// Null, or where to tell the host that the result is ready.
  std::uint32_t* flag = nullptr;
  Phase phase = Phase::both;

  /// One item of each group calls this after storing its partial result. The last to do so sees them all.
  bool is_last() const {
    if (kiln::atomic_add(*finished, 1, Order::acq_rel) + Index{1} != groups) return false;
    kiln::atomic_store(*finished, 0);
    return true;
  }

  template <class T>
  void publish(const T& value) const {
    *static_cast<T*>(result) = value;
    if (flag != nullptr) kiln::atomic_store(*flag, 1, Order::release, Scope::system);
  }
};

/// Where a reduction leaves its result: in the memory of its device, or in the host's after a wait.
struct Outcome {
  void* address;
  bool on_host;
};

#pragma GCC visibility push(default)

/// Chunks that are the same for any number of threads, and multiples of `block` unless that makes too few.
ChunkPlan plan_reduction_chunks(const Submission& submission, std::span<const RangeAxis> axes, Index block);

/// How many groups of `items` share the tiles of a reduction.
Index count_reduction_groups(const PendingLaunch& launch, Index tiles, Index items);

/// Completes `meeting`, which is part of the closure, and queues the reduction.
void start_reduction(const PendingLaunch& launch, Meeting& meeting, const Geometry& geometry,
                     std::size_t value_bytes, Outcome outcome);

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

template <class T, class Op, class F, class Pack>
struct Terms {
  Meeting meeting;
  Partial<T> init;
  Op op;
  F body;
  Pack arguments;

  T* partials() const { return static_cast<T*>(meeting.partials); }
  void publish(const T& total) const { meeting.publish(init.followed_by(total, op)); }
};

template <int Rank, bool stepped, class T, class Op, class F, class Pack>
struct ChunkReduction {
  /// Iterations go round this many accumulators, so the loop vectorizes without being reassociated.
  static constexpr Index lanes = fitting<T>(2048, 512);
  /// Each accumulator takes 32 values in a row; from there on they are combined pairwise.
  static constexpr Index block = 32 * lanes;

  std::array<RangeAxis, Rank> axes;
  ChunkPlan plan;
  Terms<T, Op, F, Pack> terms;

  KILN_DETAIL_CHUNK void operator()() const {
    const Index chunk = kiln_group_id(0);
    const T total = reduce_chunk(chunk);
    if (terms.meeting.groups == 1) return terms.publish(total);
    terms.partials()[chunk] = total;
    if (terms.meeting.is_last())
      terms.publish(detail::fold_in_place(terms.partials(), terms.meeting.groups, terms.op));
  }

 private:
  T reduce_chunk(Index chunk) const {
    Hoisted<ChunkReduction> self = *this;
    return self.terms.arguments.deliver({0, 1}, [&](const auto&... arrived) {
      const auto term = [&](const Position<Rank>& position) -> T {
        return detail::iterate<has_plugin>(position, detail::own_copy(self.terms.body),
                                           detail::own_copy(arrived)...);
      };
      ChunkCursor<Rank, stepped> cursor(self.axes, plan, chunk);
      Cascade<T> blocks;
      do {
        blocks.add(self.reduce_block(cursor, term), terms.op);
      } while (cursor.remaining() > 0);
      return blocks.total(terms.op);
    });
  }

  template <class Term>
  T reduce_block(ChunkCursor<Rank, stepped>& cursor, const Term& term) const {
    alignas(64) alignas(T) Slots<T, lanes> sums;  // or each vector straddles two cache lines
    const Index count = lesser(block, cursor.remaining());
    Index done = 0;
    do {
      const Index lane = done & (lanes - 1);
      const auto run = cursor.take(lanes - lane);
      T* const sum = sums.values + lane;
      if (done < lanes) {
        for_each_independent(run.count, [&](Index k) { sum[k] = term(run[k]); });
      } else {
        for_each_independent(run.count,
                             [&](Index k) { sum[k] = detail::combine(terms.op, sum[k], term(run[k])); });
      }
      done += run.count;
    } while (done < count);
    return detail::fold_in_place(sums.values, lesser(count, lanes), terms.op);
  }
};

template <int Rank, bool stepped, class T, class Op, class F, class Pack>
struct TileReduction {
  /// Values that an item loads before it combines any.
  static constexpr Index depth = fitting<T>(128, 8);

  Tiling<Rank, stepped> tiling;
  Terms<T, Op, F, Pack> terms;

  void operator()() const {
    const Seat seat = flat_seat();
    const Meeting& meeting = terms.meeting;
    if (meeting.phase != Phase::total) {
      const T total = reduce_items(reduce_tiles(seat));
      if (meeting.groups == 1) {
        if (seat.index == 0) terms.publish(total);
        return;
      }
      if (seat.index == 0) terms.partials()[kiln_group_id(0)] = total;
      if (meeting.phase == Phase::partials) return;
      if (!group_broadcast(current_item(), seat.index == 0 && meeting.is_last())) return;
    }
    Partial<T> own;
    for (Index k = seat.index; k < meeting.groups; k += seat.count) own.add(terms.partials()[k], terms.op);
    const T total = reduce_items(own);
    if (seat.index == 0) terms.publish(total);
  }

 private:
  Partial<T> reduce_tiles(Seat seat) const {
    return terms.arguments.deliver(seat, [&](const auto&... arrived) {
      Partial<T> own;
      KILN_DETAIL_UNROLL(1)
      for (Index tile = kiln_group_id(0); tile < tiling.plan.tiles; tile += terms.meeting.groups) {
        const auto run = tiling.share(tile, seat.index);
        const auto term = [&](Index k) -> T {
          return detail::iterate<true>(run[k], detail::own_copy(terms.body), detail::own_copy(arrived)...);
        };
        if (run.count == depth) {
          Slots<T, depth> loaded;
          for_each_independent(depth, [&](Index k) { loaded.values[k] = term(k); });
          own.add(fold<0, depth>(loaded.values), terms.op);
        } else {
          for_each_rolled(run.count, [&](Index k) { own.add(term(k), terms.op); });
        }
      }
      return own;
    });
  }

  template <Index first, Index count>
  T fold(const T* values) const {
    if constexpr (count == 1) {
      return values[first];
    } else {
      return detail::combine(terms.op, fold<first, count / 2>(values),
                             fold<first + count / 2, count / 2>(values));
    }
  }

  /// Some item has a value.
  T reduce_items(const Partial<T>& own) const {
    const auto merge = [&](const Partial<T>& a, const Partial<T>& b) {
      return b.present() ? Partial<T>(a.followed_by(b.value(), terms.op)) : a;
    };
    return kiln::group_reduce(current_item(), own, merge).value();
  }
};

/// Queues the reduction of `init` and the values of `body`. If the range is empty it does nothing, and
/// returns false.
template <class T, RangeLike R, class Op, class F, class... A>
bool run_reduction(Submission& submission, Outcome outcome, const R& given, const Partial<T>& init,
                   const Op& op, const F& body, const A&... arguments) {
  static_assert(PlainData<T>,
                "kiln: an accumulator is plain data: trivially destructible and not polymorphic");
  static_assert(check_callable<Op>() && std::is_invocable_v<const Op&, const T&, const T&>,
                "kiln: a reduction's operator takes two values of the accumulator's type");
  constexpr int rank = RangeOf<R>::rank;
  const auto& range = detail::as_range(given);
  const char* label = label_or_default<F>(range.label());
  const Terms<T, Op, F, Arguments<A...>> terms{
      {}, init, op, body, detail::adapt_all(submission, arguments...)};
  if (wants_cpu_body(submission.queue())) {
    using Reduction = ChunkReduction<rank, may_step<R>, T, Op, F, Arguments<A...>>;
    Reduction reduction{range.axes(), plan_reduction_chunks(submission, range.axes(), Reduction::block),
                        terms};
    if (reduction.plan.total == 0) return false;
    const PendingLaunch launch{submission, descriptor<Reduction, cpu_body>, &reduction, label};
    start_reduction(launch, reduction.terms.meeting, reduction.plan.geometry(), sizeof(T), outcome);
  } else {
    using Reduction = TileReduction<rank, may_step<R>, T, Op, F, Arguments<A...>>;
    Reduction reduction{{range.axes()}, terms};
    const PendingLaunch launch{submission, descriptor<Reduction, gpu_body>, &reduction, label};
    auto& [axes, divisors, plan] = reduction.tiling;
    const Index items = plan_tiles(launch, axes, divisors, plan, Reduction::depth);
    if (items == 0) return false;
    const Geometry geometry = flat_geometry(count_reduction_groups(launch, plan.tiles, items), items);
    start_reduction(launch, reduction.terms.meeting, geometry, sizeof(T), outcome);
  }
  return true;
}

/// Waits for the reduction of `init` and the values of `body`, which is absent only if there are none at all.
template <class T, RangeLike R, class Op, class F, class... A>
Partial<T> reduce_to_host(Submission&& submission, const R& range, const Partial<T>& init, const Op& op,
                          const F& body, const A&... arguments) {
  unsigned char result[sizeof(T)];
  const bool ran = detail::run_reduction(submission, {result, true}, range, init, op, body, arguments...);
  return ran ? Partial<T>(from_bytes<T>(result)) : init;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
