// The GPU body of a map. Each item takes one batch, and starts all of its loads before it computes anything.
#pragma once

#include "kiln/detail/algorithms/map/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Formula>
struct GpuMap : Map<T, Formula> {
  using Map<T, Formula>::reader, Map<T, Formula>::sweep;

  static constexpr std::size_t bytes = Formula::bytes != 0 ? Formula::bytes : sizeof(T);
  /// One of two operands is often broadcast, and then takes no share of the memory bus.
  static constexpr Index depth = batch_depth(Formula::operands == 2 ? bytes / 2 : bytes);

  void operator()() const {
    const Index number = current_item().global(0);
    if (number >= sweep.batches()) return;
    const auto batch = sweep.batch(number);
    const auto at = [&](Index k) { return batch.first.advanced(k, sweep.step); };
    const auto write = [&](Index k, const auto& value) {
      this->out[at(k).of[Formula::operands]] = detail::convert<T>(value);
    };
    if (batch.size == depth) {
      Slots<typename Formula::Fetched, depth> fetched;
      unroll<depth>([&](Index k) { reader.fetch(fetched.values[k], at(k)); });
      unroll<depth>([&](Index k) { write(k, reader.compute(fetched.values[k])); });
    } else {
      for_each_rolled(batch.size, [&](Index k) { write(k, reader(at(k))); });
    }
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
