// The GPU body of a random array. Each item makes one column of `depth` blocks.
//
// Subgroups should write whole cache lines, wherever the array starts. So the columns are rotated among the
// items, until the first item has one that starts a line. The items that wrap round to the start of a row are
// then a row short of their neighbours in memory. So the others lag: they hold each value back until the next
// store.
#pragma once

#include "kiln/detail/algorithms/cache_line.hpp"
#include "kiln/detail/algorithms/random/plan.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T, class Distribution>
struct GpuRandom : RandomFill<T, Distribution> {
  using RandomFill<T, Distribution>::block, RandomFill<T, Distribution>::count;
  static constexpr int rows = Distribution::draws;
  static constexpr int columns = random_columns;

  void operator()() const {
    const auto depth = static_cast<int>(this->depth);
    const auto own = static_cast<std::uint64_t>(current_item().global(0));
    const auto rotated = static_cast<int>(own % columns + elements_to_line(this->out, 0) % columns);
    const int column = rotated % columns;
    const auto first = static_cast<Index>(own / columns) * depth;
    const Index start = first * block + column;
    if (start >= count) return;
    const Index room = count - start;
    const bool lags = rotated < columns;
    T* const out = this->out + start;
    if (room < depth * block) {
      return for_each_rolled(divide_up(room, block), [&](Index number) {
        const auto values = this->draw(first + number, column);
        unroll<rows>([&](int row) {
          if (const Index at = number * block + row * columns; at < room) out[at] = values[row];
        });
      });
    }
    T held{};
    Index at = lags ? -columns : 0;
    KILN_DETAIL_UNROLL(2)
    for (int number = 0; number < depth; ++number, at += block) {
      const auto values = this->draw(first + number, column);
      unroll<rows>([&](int row) {
        if (row > 0 || number > 0 || !lags) out[at + row * columns] = lags ? held : values[row];
        held = values[row];
      });
    }
    if (lags) out[at] = held;
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
