// A loop whose iterations run in any order.
#pragma once

#include "kiln/loops/body.hpp"
#include "kiln/loops/chunks.hpp"
#include "kiln/loops/loop_space.hpp"

namespace kiln {
namespace detail::inline KILN_DETAIL_MODE {

template <int Rank, bool stepped, class F, class Pack>
struct ChunkLoop {
  Chunks<Rank, stepped> chunks;
  F body;
  Pack arguments;

  KILN_DETAIL_CHUNK void operator()() const {
    Hoisted<ChunkLoop> self = *this;
    self.arguments.deliver({0, 1}, [&](const auto&... arrived) {
      ChunkCursor<Rank, stepped> cursor(self.chunks);
      if (Rank > 1 && cursor.empty()) return;
      const Position<Rank> gaps = self.chunks.order.gaps();
      do {
        const Position<Rank> first = cursor.first();
        for_each_independent(cursor.take_row(), [&](Index k) {
          detail::iterate<has_plugin>(advanced(first, k, gaps), detail::own_copy(self.body),
                                      detail::own_copy(arrived)...);
        });
      } while (Rank > 1 && !cursor.empty());
    });
  }
};

template <int Rank, bool stepped, class F, class Pack>
struct TileLoop {
  /// One iteration for each item leaves too few loads in flight to fill a GPU's memory bus.
  static constexpr Index depth = 4;

  Tiling<Rank, stepped> tiling;
  F body;
  Pack arguments;

  void operator()() const {
    const Item<1> item = current_item();
    arguments.deliver(local_id_of(item), [&](const auto&... arrived) {
      const auto run = tiling.share(item.group(0), static_cast<std::uint32_t>(item.local(0)));
      const auto iteration = [&](Index k) {
        detail::iterate<true>(run[k], detail::own_copy(body), detail::own_copy(arrived)...);
      };
      if (!has_long_body() && run.count == depth) {
        for_each_independent(depth, iteration);
      } else {
        for_each_of_part(run.count, iteration);
      }
    });
  }
};

/// `parallel_for`, for an operation that has a name of its own.
template <RangeLike R, class F, class... A>
void run_loop(Submission&& submission, const R& given, const F& body, const A&... arguments) {
  constexpr int rank = RangeOf<R>::rank;
  if constexpr (check_loop_body<rank, F, A...>()) {
    const auto& range = detail::as_range(given);
    detail::check_index_types<F, A...>(submission.operation(), range.axes());
    const char* label = label_or_default<F>(range.label());
    const auto adapted = detail::adapt_all(submission, arguments...);
    using CpuLoop = ChunkLoop<rank, may_step<R>, F, Arguments<A...>>;
    submission.use_captures(descriptor<CpuLoop, cpu_body>, [&] { return CpuLoop{{}, body, adapted}; });
    if (wants_cpu_body(submission.queue())) {
      CpuLoop loop{{}, body, adapted};
      auto& [levels, order, plan] = loop.chunks;
      start_chunks({submission, descriptor<CpuLoop, cpu_body>, &loop, label}, range.axes(), levels,
                   order.to_fill(), plan);
    } else {
      using Loop = TileLoop<rank, may_step<R>, F, Arguments<A...>>;
      Loop loop{{range.axes()}, body, adapted};
      const PendingLaunch launch{submission, descriptor<Loop, gpu_body>, &loop, label};
      auto& [axes, divisors, plan] = loop.tiling;
      const Index items = plan_tiles(launch, axes, divisors, plan, Loop::depth);
      if (items > 0) launch.start(flat_geometry(plan.tiles, items));
    }
  }
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// Queues `body(i, j, ..., arguments...)` for each index of a count, a shape, a `Slice` or a `Range`, on the
/// device of its arrays. Iterations are unordered, and may conflict only through atomics.
template <detail::RangeLike R, class F, class... A>
void parallel_for(const R& range, const F& body, const A&... arguments) {
  detail::run_loop({"parallel_for", nullptr}, range, body, arguments...);
}

template <detail::RangeLike R, class F, class... A>
void parallel_for(const Queue& queue, const R& range, const F& body, const A&... arguments) {
  detail::run_loop({"parallel_for", &queue}, range, body, arguments...);
}

template <int Rank, class F, class... A>
void parallel_for(const detail::Extent (&shape)[Rank], const F& body, const A&... arguments) {
  kiln::parallel_for(detail::as_shape(shape), body, arguments...);
}

template <int Rank, class F, class... A>
void parallel_for(const Queue& queue, const detail::Extent (&shape)[Rank], const F& body,
                  const A&... arguments) {
  kiln::parallel_for(queue, detail::as_shape(shape), body, arguments...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
