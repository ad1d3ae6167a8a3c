// The GPU body of a softmax along rows that fit in the registers of a group, which reads each element once.
#pragma once

#include <bit>
#include <limits>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/expression/math.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// A team has `batch` rows, striped, with `depth` elements of each for an item. It is some lanes of a
/// subgroup, or else the whole group, which then has one row.
template <class Out, class R, bool logarithm, class Reader, int depth, int batch>
struct RowSoftmax {
  Reader reader;
  Out* out;
  Index rows;
  int length, team_bits;

  void operator()() const {
    const Item<1> item = current_item();
    const Subgroup subgroup = item.subgroup();
    const int team = 1 << team_bits, own = static_cast<int>(item.local(0)) & (team - 1);
    // Rows are counted from the group's first, in 32 bits.
    const int teams = static_cast<int>(item.group_size()) >> team_bits;
    const Index first_row = item.group(0) * teams * batch, first = first_row * length;
    const auto last_row = static_cast<int>(lesser(rows - first_row, teams * batch)) - 1;
    const auto row_of = [&](int b) { return (static_cast<int>(item.local(0)) >> team_bits) + b * teams; };

    Slots<typename Reader::Fetched, batch * depth> fetched;
    unroll<batch * depth>([&](int k) {
      const int at =
          lesser32(row_of(k / depth), last_row) * length + lesser32(own + k % depth * team, length - 1);
      fetched.values[k] = reader.fetch(first + static_cast<unsigned>(at));
    });
    R values[batch * depth], tops[batch], sums[batch] = {};
    // From a finite start, a part that is all minus infinity has a sum of 0 rather than NaN.
    unroll<batch>([&](int b) { tops[b] = std::numeric_limits<R>::lowest(); });
    unroll<batch * depth>([&](int k) {
      values[k] = static_cast<R>(reader.compute(fetched.values[k]));
      tops[k / depth] = higher(tops[k / depth], values[k]);
    });
    over_lanes(subgroup, team, tops, higher);
    unroll<batch * depth>([&](int k) {
      const R distance = values[k] - tops[k / depth], power = Exp{}(distance);
      sums[k / depth] += own + k % depth * team < length ? power : 0;
      values[k] = logarithm ? distance : power;
    });
    over_lanes(subgroup, team, sums, plus);

    unroll<batch>([&](int b) {
      const R factor = batch == 1 && team > subgroup.width() ? factor_in_group(item, tops[b], sums[b])
                       : logarithm                           ? Log{}(sums[b])
                                                             : 1 / sums[b];
      Out* const to = out + first + static_cast<unsigned>(row_of(b) * length + own);
      unroll<depth>([&](int k) {
        const R value = values[b * depth + k];
        if (row_of(b) <= last_row && own + k * team < length)
          to[static_cast<unsigned>(k * team)] =
              detail::convert<Out>(logarithm ? value - factor : value * factor);
      });
    });
  }

 private:
  /// A NaN need not win: it reaches the result through the sum.
  static constexpr auto higher = [](R a, R b) { return b > a ? b : a; };

  template <int count>
  static void over_lanes(const Subgroup& subgroup, int team, R (&values)[count], const auto& op) {
    for (int distance = 1; distance < subgroup.width(); distance *= 2) {
      if (distance < team)
        unroll<count>([&](int b) { values[b] = op(values[b], subgroup.shuffle_xor(values[b], distance)); });
    }
  }

  /// Each subgroup has measured from a top of its own. Bringing those together takes one barrier.
  static R factor_in_group(const Item<1>& item, R own_top, R own_sum) {
    const Subgroup subgroup = item.subgroup();
    R* const parts = dynamic_local<R>(item);
    if (subgroup.lane() == 0)
      parts[2 * subgroup.index()] = own_top, parts[2 * subgroup.index() + 1] = own_sum;
    item.barrier();
    const auto each_part = [&](const auto& visit) {
      KILN_DETAIL_UNROLL(1)
      for (int k = subgroup.lane(); k < subgroup.count(); k += subgroup.width())
        visit(parts[2 * k], parts[2 * k + 1]);
    };
    R top[] = {own_top}, sum[] = {0};
    each_part([&](R other, R /*sum*/) { top[0] = higher(top[0], other); });
    over_lanes(subgroup, subgroup.width(), top, higher);
    each_part([&](R other, R part) { sum[0] += part * Exp{}(other - top[0]); });
    over_lanes(subgroup, subgroup.width(), sum, plus);
    return logarithm ? top[0] - own_top + Log{}(sum[0]) : Exp{}(own_top - top[0]) / sum[0];
  }
};

template <class R, bool logarithm, int depth, int batch, class Out, class Reader>
bool start_row_softmax(const Submission& submission, const Reader& reader, Out* out, Index rows,
                       Index length) {
  const int team_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>((length - 1) / depth)));
  const RowSoftmax<Out, R, logarithm, Reader, depth, batch> body{reader, out, rows, static_cast<int>(length),
                                                                 team_bits};
  const PendingLaunch launch = pending_on_gpu(submission, body);
  const int team = 1 << team_bits, width = submission.queue().device().capabilities().subgroup_width;
  const int items = team > width ? team : 128;
  if (items > launch.info().max_group_items) return false;
  start_groups(launch, divide_up(rows, items / team * batch), items, 2 * sizeof(R) * items / width);
  return true;
}

/// Queues that body for dense rows that are not empty, unless they are too long for it. An item always has 16
/// loads in flight.
template <class R, bool logarithm, class Out, class Reader>
bool softmax_on_gpu(const Submission& submission, const Reader& reader, Out* out, Index rows, Index length) {
  if (length <= 4 * submission.queue().device().capabilities().subgroup_width)
    return detail::start_row_softmax<R, logarithm, 4, 4>(submission, reader, out, rows, length);
  return detail::start_row_softmax<R, logarithm, 16, 1>(submission, reader, out, rows, length);
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
