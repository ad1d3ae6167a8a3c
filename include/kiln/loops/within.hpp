// Loops inside a kernel, whose iterations are shared among the members of a group or a subgroup.
#pragma once

#include "kiln/loops/parallel_reduce.hpp"
#include "kiln/loops/parallel_scan.hpp"
#include "kiln/loops/within/share.hpp"

namespace kiln {
namespace detail::inline KILN_DETAIL_MODE {

template <class M, int Rank, class F>
void run_shared_loop(const Share<M>& share, const Box<Rank>& box, const F& body) {
  const Index count = box.count();
  const auto iteration = [&](Index k) { detail::iterate<false>(box[k], body); };
  share.run([&] {
    if (!share.is_left_to_first()) {
      for (Index k = share.index(); k < count; k += share.size()) iteration(k);
    } else if (share.index() == 0) {
      for_each_independent(count, iteration);
    }
  });
  share.barrier();
}

/// Combines `rounds` times `lanes` terms, at least one round, with a separate total for each vector lane.
template <class T, Index lanes, class Term, class Op>
T reduce_in_lanes(Index rounds, const Term& term, const Op& op) {
  Slots<T, lanes> totals;
  for_each_independent(lanes, [&](Index k) { totals.values[k] = term(k); });
  for_each_rolled(rounds - 1, [&](Index round) {
    for_each_independent(lanes, [&](Index k) {
      totals.values[k] = detail::combine(op, totals.values[k], term((round + 1) * lanes + k));
    });
  });
  return detail::fold_in_place(totals.values, lanes, op);
}

template <class M, int Rank, class T, class Op, class F>
T run_shared_reduction(const Share<M>& share, const Box<Rank>& box, const Partial<T>& init, const Op& op,
                       const F& body) {
  using Rules = Totalling<T, Op>;
  using Total = typename Rules::Total;
  constexpr Index lanes = fitting<T>(128, 32);
  const auto join = Rules::joining(op);
  const auto term = [&](Index k) -> T { return detail::iterate<false>(box[k], body); };
  const Index count = box.count();
  const auto add_up = [&](Total total, Index first, Index step) {
    share.run([&] {
      for (Index k = first; k < count; k += step) total = detail::combine(join, total, Total(term(k)));
    });
    return total;
  };
  const auto all_alone = [&] {
    const Index rounds = count >= 2 * lanes ? count / lanes : 0;
    Total total{};
    if (rounds > 0) share.run([&] { total = Total(detail::reduce_in_lanes<T, lanes>(rounds, term, op)); });
    return add_up(total, rounds * lanes, 1);
  };
  const T total = Rules::value_of(
      share.is_left_to_first() ? share.found_by_first(all_alone)
                               : share.reduce(add_up(Total{}, share.index(), share.size()), Total{}, join));
  return count > 0 ? init.followed_by(total, op) : init.value();
}

/// Each member takes one iteration of each round.
template <class M, class T, class Op, class Value, class Use>
T run_shared_scan(const Share<M>& share, const Box<1>& box, const T& init, const Op& op, const Value& value,
                  const Use& use) {
  using Rules = Totalling<T, Op>;
  using Total = typename Rules::Total;
  const auto join = Rules::joining(op);
  const Index count = box.count();
  Total so_far(init);
  for (Index first = 0; first < count; first += share.size()) {
    const Index k = first + share.index();
    Total own{};
    if (k < count) share.run([&] { own = Total(static_cast<T>(value(box[k][0]))); });
    const Total before = share.exclusive_scan(own, Total{}, so_far, join);
    if (k < count) share.run([&] { use(box[k][0], Rules::value_of(before)); });
    so_far = share.last(detail::combine(join, before, own));
  }
  share.barrier();
  return Rules::value_of(so_far);
}

}  // namespace detail::inline KILN_DETAIL_MODE

inline namespace KILN_DETAIL_MODE {

/// Inside a kernel: shares `body(i, j, ...)`, over a count, a shape or a `Slice`, among the items of a group
/// (`item`), the lanes of a subgroup (`item.subgroup()`), or the subgroups of a group (`subgroups(item)`).
/// Every member makes the call, with the same range, and afterwards sees what the others have written.
template <detail::Members M, detail::BoxLike R, class F>
void parallel_for(const M& members, R range, const F& body) {
  if constexpr (detail::check_loop_body<detail::box_rank<R>, F>()) {
    detail::run_shared_loop(detail::Share(members), detail::as_box(range), body);
  }
}

template <detail::Members M, int Rank, class F>
void parallel_for(const M& members, const detail::Extent (&shape)[Rank], const F& body) {
  kiln::parallel_for(members, detail::as_shape(shape), body);
}

/// Inside a kernel: a reduction that is shared in the same way. `rest` is `body`, or `init, op, body`. Every
/// member gets the result.
template <detail::Members M, detail::BoxLike R, class... Rest>
[[nodiscard]] auto parallel_reduce(const M& members, R range, const Rest&... rest) {
  static_assert(sizeof...(Rest) == 1 || sizeof...(Rest) == 3,
                "kiln: a loop inside a kernel takes no arguments. Capture them with [&]");
  const auto run = [&](const auto&... all) {
    return detail::run_shared_reduction(detail::Share(members), detail::as_box(range), all...);
  };
  return detail::reduce_either_form<detail::box_rank<R>, std::type_identity_t>(run, rest...);
}

template <detail::Members M, int Rank, class... Rest>
[[nodiscard]] auto parallel_reduce(const M& members, const detail::Extent (&shape)[Rank],
                                   const Rest&... rest) {
  return kiln::parallel_reduce(members, detail::as_shape(shape), rest...);
}

/// Inside a kernel: a scan that is shared in the same way. `rest` is `value, use`, or `init, op, value, use`.
/// Every member gets the total.
template <detail::Members M, detail::Selector R, class... Rest>
auto parallel_scan(const M& members, R range, const Rest&... rest) {
  static_assert(sizeof...(Rest) == 2 || sizeof...(Rest) == 4,
                "kiln: a loop inside a kernel takes no arguments. Capture them with [&]");
  const auto run = [&](const auto&... all) {
    return detail::run_shared_scan(detail::Share(members), detail::as_box(range), all...);
  };
  return detail::scan_either_form(run, rest...);
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln
