// Reduces the values of a loop's body, on the engine in reduction/.
#pragma once

#include "kiln/loops/body.hpp"
#include "kiln/loops/loop_space.hpp"
#include "kiln/loops/reduction/cpu.hpp"
#include "kiln/loops/reduction/gpu.hpp"

namespace kiln::detail {

#pragma GCC visibility push(default)

/// Chunks that are the same for any number of threads, and multiples of `block` unless that makes too few.
ChunkPlan plan_reduction_chunks(const Submission& submission, std::span<const RangeAxis> axes, Index block);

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

/// A split is one chunk.
template <int Rank, bool stepped, class Base>
struct ChunkTerms : Base {
  using T = typename Base::T;

  std::array<RangeAxis, Rank> axes;
  ChunkPlan chunks;

  T reduce_split(Index /*output*/, Index split) const {
    Hoisted<ChunkTerms> self = *this;
    return self.arguments.deliver({0, 1}, [&](const auto&... arrived) {
      const auto term = [&](const Position<Rank>& position) -> T {
        return detail::iterate<has_plugin>(position, detail::own_copy(self.body),
                                           detail::own_copy(arrived)...);
      };
      return detail::reduce_runs<T>(ChunkCursor<Rank, stepped>(self.axes, chunks, split), term,
                                    this->rule.op);
    });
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
        if (run.count == depth) {
          Slots<T, depth> loaded;
          for_each_independent(depth, [&](Index k) { loaded.values[k] = term(k); });
          total.add(detail::fold_tree<depth>([&](int k) { return loaded.values[k]; }, rule.op), rule.op);
        } else {
          for_each_rolled(run.count, [&](Index k) { total.add(term(k), rule.op); });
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
  using Terms = LoopTerms<Rule<T, Op>, F, Arguments<A...>>;
  constexpr int rank = RangeOf<R>::rank;
  const auto& range = detail::as_range(given);
  detail::check_index_types<F, A...>(submission.operation(), range.axes());
  const char* label = label_or_default<F>(range.label());
  const Terms terms{{}, {init, op}, body, detail::adapt_all(submission, arguments...)};
  if (wants_cpu_body(submission.queue())) {
    // Every split updates one shared counter, which is worth it only for a couple of blocks.
    const ChunkPlan chunks = plan_reduction_chunks(submission, range.axes(), 2 * block_terms<T>);
    if (chunks.total == 0) return false;
    CpuReduction<ChunkTerms<rank, may_step<R>, Terms>> reduction{{terms, range.axes(), chunks}};
    reduction.plan.splits = divide_up(chunks.total, chunks.size);
    start_reduction({submission, descriptor<decltype(reduction), cpu_body>, &reduction, label},
                    reduction.plan, {.iterations_per_item = chunks.size}, outcome, sizeof(T), sizeof(T));
  } else {
    GpuReduction<TileTerms<rank, may_step<R>, Terms>> reduction{{terms, {range.axes()}}};
    const PendingLaunch launch{submission, descriptor<decltype(reduction), gpu_body>, &reduction, label};
    auto& [axes, divisors, tiles] = reduction.tiling;
    const Index items = plan_tiles(launch, axes, divisors, tiles, reduction.depth);
    if (items == 0) return false;
    reduction.plan.splits = count_reduction_splits(launch, tiles.tiles, items);
    start_reduction(launch, reduction.plan, flat_geometry(1, items), outcome, sizeof(Partial<T>), sizeof(T));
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
