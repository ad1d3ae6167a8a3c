// The GPU body of a map. Each item takes one batch, and starts all of its loads before it computes anything.
#pragma once

#include "kiln/detail/algorithms/map/plan.hpp"
#include "kiln/detail/algorithms/packs.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Formula>
struct GpuMap : Map<T, Formula> {
  using Map<T, Formula>::reader, Map<T, Formula>::sweep;

  static constexpr std::size_t bytes = Formula::bytes != 0 ? Formula::bytes : sizeof(T);
  /// Of two or three operands, all but one are often broadcast, and then take no share of the memory bus.
  static constexpr Index depth = Formula::operands == 2                  ? batch_depth(bytes / 2)
                                 : Formula::operands == 3 && bytes <= 12 ? 8
                                                                         : batch_depth(bytes);
  static constexpr Index pack = pack_size<Formula>(depth, sizeof(T));

  void operator()() const {
    const Index number = current_item().global(0);
    if (number >= sweep.batches()) return;
    const auto batch = sweep.batch(number);
    const bool is_packed = pack > 1 && sweep.batching.is_packed;
    const auto at = [&](Index k) { return batch.first.advanced(k, sweep.step); };
    const auto result_of = [&](const auto& fetched) { return detail::convert<T>(reader.compute(fetched)); };
    const auto target = [&](Index k) { return at(k).of[Formula::operands]; };
    Slots<typename Formula::Fetched, depth> fetched;
    if (batch.size != (is_packed ? depth / pack : depth)) {
      for_each_rolled(batch.size * (is_packed ? pack : 1), [&](Index k) {
        auto own = at(is_packed ? k / pack : k);
        if (is_packed) unroll<Formula::operands + 1>([&](int operand) { own.of[operand] += k % pack; });
        this->out[own.of[Formula::operands]] = detail::convert<T>(reader(own));
      });
    } else if constexpr (pack == 1) {
      unroll<depth>([&](Index k) { reader.fetch(fetched.values[k], at(k)); });
      unroll<depth>([&](Index k) { this->out[target(k)] = result_of(fetched.values[k]); });
    } else {
      // The formula is computed in one place, since it may be long.
      if (is_packed) {
        unroll<depth / pack>(
            [&](Index k) { detail::fetch_pack<pack>(reader, fetched.values + k * pack, at(k)); });
      } else {
        unroll<depth>([&](Index k) { reader.fetch(fetched.values[k], at(k)); });
      }
      Slots<T, depth> results;
      unroll<depth>([&](Index k) { results.values[k] = result_of(fetched.values[k]); });
      if (is_packed) {
        unroll<depth / pack>(
            [&](Index k) { detail::store_pack<pack>(this->out + target(k), results.values + k * pack); });
      } else {
        unroll<depth>([&](Index k) { this->out[target(k)] = results.values[k]; });
      }
    }
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
