// The CPU body of a map. Each batch is a run along one axis, and one vectorized loop.
#pragma once

#include "kiln/detail/algorithms/map/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Formula>
struct CpuMap : Map<T, Formula> {
  using Map<T, Formula>::sweep, Map<T, Formula>::share;

  void operator()() const {
    Hoisted<Reader<Formula>> read = this->reader;
    T* const out = this->out;
    const auto step = read.template mostly_unit<Formula::operands + 1>(sweep.step);
    const Index first = current_item().group(0) * share;
    for_each_rolled(lesser(share, sweep.batches() - first), [&](Index number) {
      const auto batch = sweep.batch(first + number);
      for_each_independent(batch.size, [&](Index k) {
        const auto at = batch.first.advanced(k, step);
        out[at.of[Formula::operands]] = detail::convert<T>(read(at));
      });
    });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
