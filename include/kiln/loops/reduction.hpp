// Reduces the values of a loop's body, on the engine in reduction/.
#pragma once

#include "kiln/loops/body.hpp"
#include "kiln/loops/loop_space.hpp"
#include "kiln/loops/order.hpp"
#include "kiln/loops/reduction/cpu.hpp"
#include "kiln/loops/reduction/gpu.hpp"
#include "kiln/loops/rules.hpp"

namespace kiln::detail {

#pragma GCC visibility push(default)

/// Plans the walk over `axes`, which is the same for any number of threads, and queues it. If the range is
/// empty it does nothing, and returns false.
bool start_cpu_loop_reduction(const PendingLaunch& launch, std::span<const RangeAxis> axes,
                              BlocksToFill blocks, OrderToFill order, TotalLayout layout, Outcome outcome);

/// How many groups of `items` share the tiles of a reduction.
Index count_reduction_splits(const PendingLaunch& launch, Index tiles, Index items);

#pragma GCC visibility pop

inline namespace KILN_DETAIL_MODE {

template <class R, class F, class Pack>
struct LoopTerms {
  using T = typename R::Total;
  static constexpr bool one_output = true;

  ReductionPlan plan;
  R rule;
  F body;
  Pack arguments;

  void publish(Index /*output*/, const T& total) const {
    *static_cast<T*>(plan.result) = rule.init.followed_by(total, rule.op);
  }
};

/// The `Terms` of a `CpuReduction`. Its operands are a coordinate for each axis, and the result.
template <int Rank, bool stepped, class R, class F, class Pack>
struct RangeTerms {
  using T = typename R::Total;

  Blocks<Rank + 1> blocks;
  LoopOrder<Rank, stepped> order;
  R rule;
  F body;
  Pack arguments;

  void take_terms() const {
    Hoisted<F> own_body = body;
    Hoisted<Pack> own_arguments = arguments;
    own_arguments.deliver({0, 1}, [&](const auto&... arrived) {
      const Block& block = blocks.header.block;
      const Lanes<T> lanes(block, 0);
      const Position<Rank> gaps = order.gaps();
      for_each_rolled(block.rows, [&](Index row) {
        Position<Rank> first;
        unroll<Rank>([&](int axis) {
          first[axis] = blocks.operands[axis].first + row * blocks.operands[axis].row_step;
        });
        const auto term = [&](Index k) -> T {
          return detail::iterate<has_plugin>(advanced(first, k, gaps), detail::own_copy(own_body),
                                             detail::own_copy(arrived)...);
        };
        if (row < block.empty_rows) {
          for_each_independent(block.count, [&](Index k) { lanes.set(k, term(k)); });
        } else {
          for_each_independent(
              block.count, [&](Index k) { lanes.set(k, detail::combine(rule.op, lanes.get(k), term(k))); });
        }
      });
    });
  }

  void finish() const {
    const T total = Lanes<T>(blocks.header.block, 0).get(0);
    *reinterpret_cast<T*>(blocks.operands[Rank].data) = rule.init.followed_by(total, rule.op);
  }
};

/// The splits take tiles in turn.
template <int Rank, bool stepped, class Base>
struct TileTerms : Base {
  using T = typename Base::T;
  using Base::rule;
  /// Values that an item loads before it combines any.
  static constexpr int depth = fitting<T>(128, 8);

  Tiling<Rank, stepped> tiling;

  Partial<T> reduce_share(const Item<1>& item, Index /*output*/, Index split, int position) const {
    return this->arguments.deliver(local_id_of(item), [&](const auto&... arrived) {
      Partial<T> total;
      KILN_DETAIL_UNROLL(1)
      for (Index tile = split; tile < tiling.plan.tiles; tile += this->plan.splits) {
        const auto run = tiling.share(tile, position);
        const auto term = [&](Index k) -> T {
          return detail::iterate<true>(run[k], detail::own_copy(this->body), detail::own_copy(arrived)...);
        };
        if (!has_long_body() && run.count == depth) {
          Slots<T, depth> loaded;
          for_each_independent(depth, [&](Index k) { loaded.values[k] = term(k); });
          total.add(detail::fold_tree<depth>([&](int k) { return loaded.values[k]; }, rule.op), rule.op);
        } else {
          for_each_of_part(run.count, [&](Index k) { total.add(term(k), rule.op); });
        }
      }
      return total;
    });
  }
};

/// Queues the reduction of `init` and the values of `body`. If the range is empty it does nothing, and
/// returns false.
template <class T, RangeLike R, class Op, class F, class... A>
bool run_reduction(Submission& submission, Outcome outcome, const R& given, const Partial<T>& init,
                   const Op& op, const F& body, const A&... arguments) {
  constexpr int rank = RangeOf<R>::rank;
  const auto& range = detail::as_range(given);
  detail::check_index_types<F, A...>(submission.operation(), range.axes());
  const char* label = label_or_default<F>(range.label());
  const auto adapted = detail::adapt_all(submission, arguments...);
  using CpuBody = CpuReduction<RangeTerms<rank, may_step<R>, Rule<T, Op>, F, Arguments<A...>>>;
  const auto close_for_cpu = [&] { return CpuBody{{{}, {}, {init, op}, body, adapted}}; };
  submission.use_captures(descriptor<CpuBody, cpu_body>, close_for_cpu);
  if (run_on_tape(LoopKind::Reduce{}, submission, descriptor<CpuBody, cpu_body>, close_for_cpu, outcome,
                  range, init, op, body, arguments...))
    return count_items(submission.operation(), range.axes()) > 0;
  if (wants_cpu_body(submission.queue())) {
    CpuBody reduction = close_for_cpu();
    return start_cpu_loop_reduction({submission, descriptor<CpuBody, cpu_body>, &reduction, label},
                                    range.axes(), reduction.blocks.to_fill(), reduction.order.to_fill(),
                                    Lanes<T>::layout, outcome);
  }
  using Body = GpuReduction<TileTerms<rank, may_step<R>, LoopTerms<Rule<T, Op>, F, Arguments<A...>>>>;
  Body reduction{{{{}, {init, op}, body, adapted}, {range.axes()}}};
  const PendingLaunch launch{submission, descriptor<Body, gpu_body>, &reduction, label};
  auto& [axes, divisors, tiles] = reduction.tiling;
  const Index items = plan_tiles(launch, axes, divisors, tiles, reduction.depth);
  if (items == 0) return false;
  reduction.plan.splits = count_reduction_splits(launch, tiles.tiles, items);
  start_reduction(launch, reduction.plan, flat_geometry(1, items), outcome, sizeof(Partial<T>), sizeof(T));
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
