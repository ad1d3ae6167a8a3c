// A loop whose iterations add to the elements of an array, whose length is known only at run time.
//
// Each worker runs many iterations, and adds to a copy of the array: on a GPU in local memory, if that holds
// one. A last launch combines the copies. Where there is no room for a copy for each worker, several share
// one, through atomics.
#pragma once

#include <concepts>
#include <type_traits>

#include "kiln/loops/parallel_for.hpp"
#include "kiln/loops/rules.hpp"
#include "kiln/loops/within.hpp"
#include "kiln/runtime/scratch.hpp"

namespace kiln {

/// What the body of `parallel_reduce_into` adds to. It cannot be read.
template <class T, int Rank, class Op>
class Accumulators {
 public:
  /// One of the totals.
  class Element {
   public:
    /// Combines it with `value`.
    void add(const T& value) const {
      if constexpr (can_share) {
        if (owner_.is_shared_) return add_atomically(value);
      }
      total_ = detail::combine(owner_.op_, total_, value);
    }
    /// The same, for a sum.
    void operator+=(const T& value) const
      requires std::same_as<Op, detail::Plus>
    {
      add(value);
    }
    /// Adds the negative of `value` to a sum.
    void operator-=(const T& value) const
      requires std::same_as<Op, detail::Plus>
    {
      add(static_cast<T>(-value));
    }

    /// For Kiln's own use.
    Element(const Accumulators& owner, T& total) : owner_(owner), total_(total) {}

   private:
    void add_atomically(const T& value) const {
      if constexpr (std::same_as<Op, detail::Plus> && detail::AddsNatively<T>) {
        kiln::atomic_add(total_, value);
      } else {
        kiln::atomic_update(total_, [&](const T& old) { return detail::combine(owner_.op_, old, value); });
      }
    }

    const Accumulators& owner_;
    T& total_;
  };

  /// The total at these indices.
  template <class Mode = detail::Mode, std::convertible_to<Index>... I>
  Element operator()(I... indices) const {
    return {*this, copy_.template operator()<Mode>(indices...)};
  }
  /// The extent of one axis.
  Index extent(int axis) const { return copy_.extent(axis); }
  /// The number of totals.
  Index size() const { return copy_.size(); }

  /// For Kiln's own use.
  static constexpr bool can_share = sizeof(T) <= 8 && alignof(T) == sizeof(T);
  Accumulators(const View<T, Rank>& copy, const Op& op, bool is_shared)
      : copy_(copy), op_(op), is_shared_(is_shared) {}

 private:
  View<T, Rank> copy_;
  Op op_;
  bool is_shared_;
};

namespace detail {

/// Worker `w` runs `per_worker` iterations, from `w * worker_step` on and `iteration_step` apart. Total `k`
/// of copy `c` is at `c * copy_step + k * total_step`.
struct CopiesPlan {
  Index iterations = 0;
  Index workers = 0, per_worker = 0, worker_step = 1, iteration_step = 1;
  Index copies = 0, copy_step = 1, total_step = 1;
  /// 0, or a power of two: the copies in local memory, which a group then combines into its one global copy.
  Index local_copies = 0;
  /// Of all copies, with the gaps between them.
  Index elements = 0;
  Geometry geometry;
};

[[gnu::visibility("default")]] CopiesPlan plan_copies(const PendingLaunch& launch,
                                                      std::span<const RangeAxis> axes, Index totals,
                                                      std::size_t total_bytes, bool can_share);

inline namespace KILN_DETAIL_MODE {

template <int Rank, class T, int totals_rank, class Op, class F, class Pack>
struct AccumulatingLoop {
  std::array<RangeAxis, Rank> axes;
  Shape<totals_rank> shape;
  T identity;
  Op op;
  F body;
  Pack arguments;
  CopiesPlan plan{};
  T* copies = nullptr;
  std::size_t local_offset = 0;

  KILN_DETAIL_CHUNK void operator()() const {
    const Item<1> item = current_item();
    if (!runs_items_in_turn(item.subgroup()) && plan.local_copies > 0) return run_in_local_memory(item);
    run(item, copies + item.global(0) % plan.copies * plan.copy_step, plan.total_step,
        plan.copies < plan.workers);
  }

 private:
  void run(const Item<1>& item, T* copy, Index total_step, bool is_shared) const {
    Shape<totals_rank> strides = row_major_strides(shape);
    unroll<totals_rank>([&](int axis) { strides[axis] *= total_step; });
    const kiln::Accumulators<T, totals_rank, Op> totals({copy, shape, strides}, op, is_shared);
    const Index first = item.global(0) * plan.worker_step;
    const Index end = lesser(first + plan.per_worker * plan.iteration_step, plan.iterations);
    arguments.deliver(local_id_of(item), [&](const auto&... arrived) {
      for (Index number = first; number < end; number += plan.iteration_step) {
        detail::iterate<false>(position_of(number), detail::own_copy(body), totals,
                               detail::own_copy(arrived)...);
      }
    });
  }

  void run_in_local_memory(const Item<1>& item) const {
    T* const local = LocalRegion<T, 1>{0, local_offset}.view().data();
    const auto own = static_cast<int>(item.local(0)), items = static_cast<int>(item.group_size());
    const auto width = static_cast<int>(plan.local_copies), totals = static_cast<int>(shape.count());
    for (int k = own; k < totals * width; k += items) local[k] = identity;
    item.barrier();
    run(item, local + (own & (width - 1)), width, width < items);
    item.barrier();
    for (int half = width / 2; half > 0; half /= 2) {
      for (int k = own; k < totals * width; k += items) {
        if ((k & (width - 1)) < half) local[k] = detail::combine(op, local[k], local[k + half]);
      }
      item.barrier();
    }
    for (int k = own; k < totals; k += items) copies[k * plan.total_step + item.group(0)] = local[k * width];
  }

  Position<Rank> position_of(Index number) const {
    Box<Rank> box;
    unroll<Rank>([&](int axis) { box.shape[axis] = axes[axis].extent; });
    Position<Rank> position = box[number];
    unroll<Rank>([&](int axis) { position[axis] = axes[axis].begin + position[axis] * axes[axis].step; });
    return position;
  }
};

/// These two do not depend on the body, so loops share them.
template <class T>
struct StartCopies {
  T* copies;
  T identity;
  void operator()(Index k) const { copies[k] = identity; }
};

template <class T, int Rank, class Op>
struct CombineCopies {
  const T* copies;
  CopiesPlan plan;
  T identity;
  Op op;

  /// With many copies, a group shares each total.
  void operator()(const Item<1>& item, const View<T, Rank>& totals) const {
    const Index k = item.group(0);
    const T total =
        kiln::parallel_reduce(item, plan.copies, identity, op, [&](Index c) { return part(k, c); });
    if (item.local(0) == 0) totals(Box<Rank>{totals.shape()}[k]) = total;
  }

  void operator()(Index k, const View<T, Rank>& totals) const {
    T total = part(k, 0);
    for (Index c = 1; c < plan.copies; ++c) total = detail::combine(op, total, part(k, c));
    totals(Box<Rank>{totals.shape()}[k]) = total;
  }

  T part(Index k, Index copy) const { return copies[k * plan.total_step + copy * plan.copy_step]; }
};

template <class R, class Totals, class T, class Op, class F, class... A>
void run_accumulating_loop(Submission&& submission, const R& given, const Totals& totals, const T& identity,
                           const Op& op, const F& body, const A&... arguments) {
  constexpr int rank = RangeOf<R>::rank, totals_rank = Totals::rank;
  using Adder = kiln::Accumulators<T, totals_rank, Op>;
  if constexpr (check_loop_body<rank, F, Adder, A...>()) {
    const auto& range = detail::as_range(given);
    detail::check_index_types<F, Adder, A...>(submission.operation(), range.axes());
    const Shape<totals_rank> shape = submission(totals).shape();
    using Loop = AccumulatingLoop<rank, T, totals_rank, Op, F, Arguments<A...>>;
    Loop loop{range.axes(), shape, identity, op, body, detail::adapt_all(submission, arguments...)};
    const Queue& queue = submission.queue();
    KernelDescriptor& kernel =
        wants_cpu_body(queue) ? descriptor<Loop, cpu_body> : descriptor<Loop, gpu_body>;
    const auto closure = [&]() -> const Loop& { return loop; };
    if (run_on_tape(LoopKind::Accumulate{}, submission, kernel, closure, range, totals, identity, op, body,
                    arguments...))
      return;
    const PendingLaunch launch{submission, kernel, &loop, label_or_default<F>(range.label())};
    loop.plan = plan_copies(launch, range.axes(), shape.count(), sizeof(T), Adder::can_share);

    ScratchLease scratch(queue);
    loop.copies = static_cast<T*>(scratch.memory(static_cast<std::size_t>(loop.plan.elements) * sizeof(T)));
    if (loop.plan.local_copies > 0) {
      loop.local_offset =
          submission.reserve_local(Shape(loop.plan.local_copies, shape.count()), sizeof(T), alignof(T));
    } else {
      kiln::parallel_for(queue, loop.plan.elements, StartCopies<T>{loop.copies, identity});
    }
    launch.start(loop.plan.geometry);
    constexpr Index few_copies = 32;
    const CombineCopies<T, totals_rank, Op> combining{loop.copies, loop.plan, identity, op};
    if (loop.plan.copies <= few_copies) {
      kiln::parallel_for(queue, shape.count(), combining, totals);
    } else {
      kiln::launch(queue, Grid{shape.count()}, combining, totals);
    }
  }
}

/// `second` is a body whose values are summed, or else an identity.
template <class R, class Totals, class Second, class... Rest>
void reduce_loop_into(const Queue* queue, const R& range, const Totals& totals, const Second& second,
                      const Rest&... rest) {
  using T = typename Totals::value_type;
  if constexpr (std::same_as<Second, T> || !HasCallOperator<Second>) {
    const T identity = second;
    detail::run_accumulating_loop({"parallel_reduce_into", queue}, range, totals, identity, rest...);
  } else {
    detail::run_accumulating_loop({"parallel_reduce_into", queue}, range, totals, zero<T>(), plus, second,
                                  rest...);
  }
}

}  // namespace KILN_DETAIL_MODE
}  // namespace detail

inline namespace KILN_DETAIL_MODE {

/// Queues `body(i, j, ..., accumulators, arguments...)` over a range, and sets each element of the array
/// `totals` to the combination of what the iterations have added to it:
///
///     parallel_reduce_into(range, totals, body, arguments...)                accumulators(k) += value
///     parallel_reduce_into(range, totals, identity, op, body, arguments...)  accumulators(k).add(value)
///
/// `op` is associative and commutative.
template <detail::RangeLike R, class Totals, class... Rest>
void parallel_reduce_into(const R& range, const Totals& totals, const Rest&... rest) {
  detail::reduce_loop_into(nullptr, range, totals, rest...);
}

template <detail::RangeLike R, class Totals, class... Rest>
void parallel_reduce_into(const Queue& queue, const R& range, const Totals& totals, const Rest&... rest) {
  detail::reduce_loop_into(&queue, range, totals, rest...);
}

template <int Rank, class Totals, class... Rest>
void parallel_reduce_into(const detail::Extent (&shape)[Rank], const Totals& totals, const Rest&... rest) {
  detail::reduce_loop_into(nullptr, detail::as_shape(shape), totals, rest...);
}

template <int Rank, class Totals, class... Rest>
void parallel_reduce_into(const Queue& queue, const detail::Extent (&shape)[Rank], const Totals& totals,
                          const Rest&... rest) {
  detail::reduce_loop_into(&queue, detail::as_shape(shape), totals, rest...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
