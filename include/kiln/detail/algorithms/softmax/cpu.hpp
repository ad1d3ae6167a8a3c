// The CPU body of a softmax along rows that fit in the cache, which reads each element once.
#pragma once

#include <limits>

#include "kiln/detail/algorithms/launching.hpp"
#include "kiln/detail/expression/math.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

/// Queues it for dense rows that are not empty, unless they are too long for it, or too short to fill
/// vectors.
template <class R, bool logarithm, class Out, class Reader>
bool softmax_on_cpu(const Submission& submission, const Reader& reader, Out* out, Index rows, Index length) {
  static constexpr Index lanes = 16;
  static constexpr Index longest = (Index{64} << 10) / sizeof(R);
  if (length < lanes || length > longest) return false;
  const Index share = longest / length;
  detail::run_tasks(submission, divide_up(rows, share), [reader, out, rows, length, share](Index task) {
    R values[longest];
    const Index padded = divide_up(length, lanes) * lanes;
    // Each lane has a total of its own, since floats are never reordered to fill a vector.
    const auto total = [&](R start, const auto& term, const auto& op) {
      R totals[lanes];
      unroll<lanes>([&](Index k) { totals[k] = start; });
      for_each_rolled(padded / lanes, [&](Index step) {
        for_each_independent(lanes,
                             [&](Index k) { totals[k] = op(totals[k], term(values[step * lanes + k])); });
      });
      for (Index half = lanes / 2; half > 0; half /= 2)
        for_each_independent(half, [&](Index k) { totals[k] = op(totals[k], totals[half + k]); });
      return totals[0];
    };
    constexpr auto itself = [](R value) { return value; };
    constexpr R none = -std::numeric_limits<R>::infinity();

    for (Index row = task * share; row < lesser((task + 1) * share, rows); ++row) {
      unroll<lanes>([&](Index k) { values[padded - lanes + k] = none; });
      for_each_independent(length, [&](Index k) { values[k] = static_cast<R>(reader[row * length + k]); });
      const R top = total(none, itself, [](R a, R b) { return b > a ? b : a; });
      for_each_independent(
          padded, [&](Index k) { values[k] = logarithm ? values[k] - top : Exp{}(values[k] - top); });
      const R factor = logarithm ? Log{}(total(0, Exp{}, plus)) : 1 / total(0, itself, plus);
      for_each_independent(length, [&](Index k) {
        out[row * length + k] = detail::convert<Out>(logarithm ? values[k] - factor : values[k] * factor);
      });
    }
  });
  return true;
}

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
