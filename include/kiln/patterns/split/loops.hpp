// Loops over a split, in global indices. Each iteration runs on the device that holds its cell.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "kiln/loops/parallel_for.hpp"
#include "kiln/loops/parallel_reduce.hpp"
#include "kiln/patterns/split/array.hpp"

namespace kiln {
namespace detail::inline KILN_DETAIL_MODE {

template <class A>
const A& unmarked(const A& argument) {
  return argument;
}
template <class T, int Rank>
const SplitArray<T, Rank>& unmarked(const Exchanged<T, Rank>& marked) {
  return marked.array;
}

template <class A>
using Unmarked = std::remove_cvref_t<decltype(detail::unmarked(std::declval<const A&>()))>;

/// One loop on its way to the parts of a split.
template <int Rank>
class SplitLoop {
 public:
  template <RangeLike R>
  SplitLoop(const char* operation, const Split<Rank>& split, const R& range)
      : operation_(operation),
        split_(*split.state()),
        axes_(detail::as_range(range).axes()),
        label_(detail::as_range(range).label()) {}

  /// Refuses a bad range or argument before any message is sent, and on a process with no cells too.
  template <class F, class... A>
  void start_exchanges(GhostExchange& exchange, const F& /*body*/, const A&... arguments) const {
    if constexpr (check_loop_body<Rank, F, Unmarked<A>...>())
      detail::check_index_types<F, Unmarked<A>...>(operation_, axes_);
    if constexpr (!(std::is_same_v<Unmarked<A>, A> && ...)) {
      static_cast<void>(plan_split_loop(operation_, split_, axes_, Zone::whole));
    }
    const PartScope scope(split_, 0);
    Submission rehearsal(operation_, &queue_of(0));
    detail::adapt_all(rehearsal, detail::unmarked(arguments)...);
    [[maybe_unused]] const auto start = [&]<class Argument>(const Argument& argument) {
      if constexpr (!std::is_same_v<Unmarked<Argument>, Argument>)
        detail::start_exchange(exchange, argument.array);
    };
    (start(arguments), ...);
  }

  /// Calls `launch(submission, range)` for each piece of a zone.
  template <class Launch>
  void for_each_piece(Zone zone, const Launch& launch) const {
    for (const SplitLaunch& piece : plan_split_loop(operation_, split_, axes_, zone)) {
      typename Range<Rank>::Axes axes;
      std::copy_n(piece.axes.begin(), Rank, axes.begin());
      const PartScope scope(split_, piece.part);
      launch(Submission(operation_, &queue_of(piece.part)), Range<Rank>(axes, label_));
    }
  }

  template <class T, class Op, class F, class... A>
  T reduce(Partial<T> total, const Op& op, const F& body, const A&... arguments) const {
    GhostExchange exchange;
    start_exchanges(exchange, body, arguments...);
    exchange.finish();
    Partial<T> cells = reduce_held<T>(op, body, detail::unmarked(arguments)...);
    combine_across_processes(split_, element_type_of<T>(), &cells,
                             {sizeof cells, &combine_partials<T, Op>, &op});
    if (cells.present()) total.add(cells.value(), op);
    return total.value();
  }

 private:
  const Queue& queue_of(int part) const { return held_part(split_, part).device.default_queue(); }

  template <class T, class Op, class F, class... A>
  Partial<T> reduce_held(const Op& op, const F& body, const A&... arguments) const {
    Partial<T> total;
    // Several parts leave their results on their devices, so that all can start before the first wait.
    std::vector<Array<T>> results;
    for_each_piece(Zone::whole, [&](Submission&& submission, const Range<Rank>& range) {
      if (held_count(split_) == 1) {
        total = detail::reduce_to_host(std::move(submission), range, total, op, body, arguments...);
      } else {
        const Outcome outcome{results.emplace_back(1, submission.queue().device()).data(), false};
        detail::run_reduction(submission, outcome, range, Partial<T>(), op, body, arguments...);
      }
    });
    for (const Array<T>& result : results) total.add(result.get(0), op);
    return total;
  }

  template <class T, class Op>
  static void combine_partials(const void* op, const void* earlier, void* later) {
    auto total = from_bytes<Partial<T>>(earlier);
    const auto next = from_bytes<Partial<T>>(later);
    if (next.present()) total.add(next.value(), *static_cast<const Op*>(op));
    __builtin_memcpy(later, &total, sizeof total);
  }

  const char* operation_;
  SplitState& split_;
  typename Range<Rank>::Axes axes_;
  const char* label_;
};

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// Queues `body(i, j, ..., arguments...)` for a range of global indices. The range may reach into the ghost
/// cells of fixed edges, to set boundary values.
template <int Rank, detail::RangeLike R, class F, class... A>
void parallel_for(const Split<Rank>& split, const R& range, const F& body, const A&... arguments) {
  static_assert(detail::RangeOf<R>::rank == Rank, "kiln: a range has as many axes as its split");
  const detail::SplitLoop<Rank> loop("parallel_for", split, range);
  const auto launch = [&](detail::Submission&& submission, const Range<Rank>& piece) {
    detail::run_loop(std::move(submission), piece, body, detail::unmarked(arguments)...);
  };
  detail::GhostExchange exchange;
  loop.start_exchanges(exchange, body, arguments...);
  if (!exchange.in_flight()) return loop.for_each_piece(detail::Zone::whole, launch);
  loop.for_each_piece(detail::Zone::interior, launch);
  exchange.finish();
  loop.for_each_piece(detail::Zone::rim, launch);
}

/// Both forms of `parallel_reduce`, over a range of global indices. Every process gets the same result.
template <int Rank, detail::RangeLike R, class Second, class... Rest>
[[nodiscard]] auto parallel_reduce(const Split<Rank>& split, const R& range, const Second& second,
                                   const Rest&... rest) {
  static_assert(detail::RangeOf<R>::rank == Rank, "kiln: a range has as many axes as its split");
  const detail::SplitLoop<Rank> loop("parallel_reduce", split, range);
  const auto run = [&](const auto&... all) { return loop.reduce(all...); };
  return detail::reduce_either_form<Rank, detail::Unmarked>(run, second, rest...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
