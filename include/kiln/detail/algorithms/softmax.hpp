// The GPU body of a softmax along rows that fit in the registers of a group, which reads each element once.
#pragma once

#include <bit>
#include <limits>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/algorithms/reduce/skipping.hpp"
#include "kiln/group/reduce.hpp"

namespace kiln::detail {

/// An element's share of a sum of exponentials, or the logarithm of that.
template <class R, bool logarithm>
struct ShareOfSum {
  R top;
  /// The reciprocal of the sum, or its logarithm. It is NaN if `top` is infinite.
  R factor;

  static ShareOfSum of(R top, R sum) {
    return {top, (logarithm ? Log{}(sum) : 1 / sum) + (top - top)};
  }  // NOLINT(misc-redundant-expression)

  /// As the last step of a reduction, and then as a function of each element and that result.
  ShareOfSum operator()(const ExpSum<R>& total, Index /*terms*/) const { return of(total.top, total.sum); }
  template <RealNumber T>
  R operator()(const T& value, const ShareOfSum& row) const {
    const R distance = static_cast<R>(value) - row.top;
    return logarithm ? distance - row.factor : Exp{}(distance)*row.factor;
  }
};

inline namespace KILN_DETAIL_MODE {

/// A team has a row, striped. It is some lanes of a subgroup, or else the whole group.
template <class Out, class R, bool logarithm, class Reader>
struct RowSoftmax {
  static constexpr int depth = 16;

  Reader reader;
  Out* out;
  Index rows;
  int length, team_bits;

  void operator()() const {
    const Item<1> item = current_item();
    const int team = 1 << team_bits, own = static_cast<int>(item.local(0)) & (team - 1);
    const Index row = item.global(0) >> team_bits, first = lesser(row, rows - 1) * length;
    const auto over_team = [&](R value, const auto& op) -> R {
      if (team > item.subgroup().width()) return kiln::group_reduce(item, value, op);
      for (int distance = 1; distance < team; distance *= 2)
        value = op(value, item.subgroup().shuffle_xor(value, distance));
      return value;
    };
    // A NaN need not win: it reaches the result through the sum.
    const auto higher = [](R a, R b) { return a > b ? a : b; };

    Slots<typename Reader::Fetched, depth> fetched;
    unroll<depth>([&](int k) {
      fetched.values[k] = reader.fetch(first + static_cast<unsigned>(lesser32(own + k * team, length - 1)));
    });
    R values[depth];
    R top = -std::numeric_limits<R>::infinity();
    unroll<depth>(
        [&](int k) { top = higher(top, values[k] = static_cast<R>(reader.compute(fetched.values[k]))); });
    top = over_team(top, higher);
    R sum = 0;
    unroll<depth>([&](int k) {
      const R distance = values[k] - top, power = Exp{}(distance);
      sum += own + k * team < length ? power : 0;
      values[k] = logarithm ? distance : power;
    });
    const R factor = ShareOfSum<R, logarithm>::of(top, over_team(sum, plus)).factor;
    Out* const to = out + (first + own);
    unroll<depth>([&](int k) {
      if (row < rows && own + k * team < length)
        to[k * team] = detail::convert<Out>(logarithm ? values[k] - factor : values[k] * factor);
    });
  }
};

/// Queues that body for dense rows that are not empty, unless they are too long for it.
template <class R, bool logarithm, class Out, class Reader>
bool softmax_in_registers(const Submission& submission, const Reader& reader, Out* out, Index rows,
                          Index length) {
  RowSoftmax<Out, R, logarithm, Reader> body{reader, out, rows, static_cast<int>(length), 0};
  const PendingLaunch launch = pending_on_gpu(submission, body);
  // Four neighbouring lanes use half of a sector of memory, where one would use an eighth.
  const Index wanted = maximum(divide_up(length, body.depth), length > 4 ? 4 : 1);
  body.team_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(wanted - 1)));
  const Index team = Index{1} << body.team_bits;
  const Index items = team > submission.queue().device().capabilities().subgroup_width ? team : 128;
  if (items > launch.info().max_group_items) return false;
  start_groups(launch, divide_up(rows * team, items), items, 0);
  return true;
}

}  // namespace KILN_DETAIL_MODE
}  // namespace kiln::detail
