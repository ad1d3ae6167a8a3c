// The GPU body of a transposing copy. A tile goes into local memory by rows and leaves by columns, so that
// both the loads and the stores coalesce.
#pragma once

#include "kiln/detail/algorithms/copy/plan.hpp"
#include "kiln/kernel/local.hpp"

namespace kiln::detail::inline KILN_DETAIL_MODE {

template <class T>
struct TileCopier {
  static constexpr Index depth = fitting<T>(64, 16);
  /// Rows of 8 or more are padded to an odd length, which spreads a column over the banks.
  static constexpr Index room = max_tile_copy_items * 9 / 8 * depth;

  const T* from;
  T* to;
  Tiles tiles{};

  void operator()() const {
    const Item<1> item = current_item();
    const auto index = static_cast<std::uint32_t>(item.local(0));
    const auto items = static_cast<std::uint32_t>(item.group_size());
    const Local<T, room> tile(item);
    const Offsets<4> origin = tiles.origins.locate(item.group(0));
    const TileSide& read = tiles.read;
    const TileSide& written = tiles.written;
    const std::uint32_t columns = read.size_from(origin.of[2]);
    const std::uint32_t rows = written.size_from(origin.of[3]);
    const std::uint32_t padding = read.size >= 8 ? ~read.size & 1 : 0;

    // Outside the tile an item reads its first element, since a load under a condition makes an item wait.
    const T* const source = from + origin.of[0];
    Slots<T, depth> held;
    std::uint32_t slots[depth];
    unroll<depth>([&](std::uint32_t k) {
      std::uint32_t row = index + k * items;
      const std::uint32_t column = read.take(row);
      const auto offset = static_cast<std::int32_t>(row * written.from_stride + column * read.from_stride);
      held.values[k] = source[row < rows && column < columns ? offset : 0];
      slots[k] = index + k * items + row * padding;
    });
    unroll<depth>([&](Index k) { tile(slots[k]) = held.values[k]; });
    item.barrier();
    T* const target = to + origin.of[1];
    unroll<depth>([&](std::uint32_t k) {
      std::uint32_t column = index + k * items;
      const std::uint32_t row = written.take(column);
      if (row >= rows || column >= columns) return;
      target[static_cast<std::int32_t>(row * written.to_stride + column * read.to_stride)] =
          tile(row * (read.size + padding) + column);
    });
  }
};

}  // namespace kiln::detail::inline KILN_DETAIL_MODE
