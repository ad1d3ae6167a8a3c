// The CPU body of a random array. One vectorized loop makes each block.
#pragma once

#include "kiln/detail/algorithms/random/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Distribution>
struct CpuRandom : RandomFill<T, Distribution> {
  void operator()() const {
    Hoisted<CpuRandom> self = *this;
    constexpr Index block = CpuRandom::block;
    const Index first = current_item().group(0) * self.depth;
    for_each_rolled(lesser(self.depth, divide_up(self.count, block) - first), [&](Index number) {
      T* const out = self.out + (first + number) * block;
      const Index room = self.count - (first + number) * block;
      T spare[block];
      T* const to = room < block ? spare : out;
      for_each_independent(random_columns, [&](Index column) {
        const auto values = self.draw(first + number, column);
        unroll<Distribution::draws>([&](Index row) { to[row * random_columns + column] = values[row]; });
      });
      if (room < block) for_each_rolled(room, [&](Index k) { out[k] = spare[k]; });
    });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
