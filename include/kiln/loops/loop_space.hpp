// How the groups of a GPU share the iterations of a loop, in tiles. chunks.hpp is the same for a CPU's cores.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

#include "kiln/kernel/divisor.hpp"
#include "kiln/kernel/library.hpp"
#include "kiln/kernel/maybe_empty.hpp"
#include "kiln/kernel/range.hpp"
#include "kiln/kernel/unroll.hpp"

namespace kiln::detail {

/// Whether a loop's range type can have steps other than 1.
template <class R>
inline constexpr bool may_step = !ShapeLike<R>;

/// Iterations `gap` apart along one axis, from `first`.
template <int Rank, int axis>
struct Run {
  Position<Rank> first;
  Index gap;
  Index count;

  Position<Rank> operator[](Index k) const {
    Position<Rank> position = first;
    position[axis] += k * gap;
    return position;
  }
};

/// Splits a tile's number and an item's index along an axis other than the first.
struct TileDivisors {
  Divisor tiles;
  SmallDivisor items;
};

struct TilePlan {
  Index tiles = 0;
  /// Iterations for each item: 1, or the depth that the kernel is compiled for.
  std::uint32_t depth = 1;
  /// Idle items before the first along the last axis, in two dimensions or more.
  std::uint32_t lead = 0;
  /// Whether tiles and indices are all below 2^31, so that an item can find its iterations in 32 bits. In 64,
  /// that takes longer than the body of a stencil does.
  bool narrow = false;
};

/// Boxes of iterations that one flat group runs, so that no device's limits on y and z matter.
template <int Rank, bool stepped>
struct Tiling {
  std::array<RangeAxis, Rank> axes;
  MaybeEmpty<TileDivisors, Rank - 1> divisors{};
  TilePlan plan{};

  /// One item's share of a tile, which is empty past the edge. In one dimension it is a group's size apart,
  /// so that accesses coalesce. In more it is consecutive along the first axis, so that stencils reuse loads.
  Run<Rank, 0> share(Index tile, std::uint32_t item) const {
    const Share found =
        Rank > 1 && plan.narrow ? locate(static_cast<std::uint32_t>(tile), item) : locate(tile, item);
    Run<Rank, 0> run{{}, spacing() * step(0), found.count};
    unroll<Rank>([&](int axis) { run.first[axis] = axes[axis].begin + found.first[axis] * step(axis); });
    return run;
  }

 private:
  /// Before the range's bounds and steps apply.
  struct Share {
    Position<Rank> first;
    std::uint32_t count = 0;
  };

  std::uint32_t first_axis_items() const { return static_cast<std::uint32_t>(axes[0].group_size); }
  std::uint32_t depth() const { return has_long_body() ? 1 : plan.depth; }
  std::uint32_t spacing() const { return Rank == 1 ? first_axis_items() : 1; }

  template <class I>
  Share locate(I tile, std::uint32_t item) const {
    Share found;
    bool inside = true;
    const auto set_index = [&](int axis, I index) {
      found.first[axis] = index;
      using Unsigned = std::make_unsigned_t<I>;
      inside &= static_cast<Unsigned>(index) < static_cast<Unsigned>(axes[axis].extent);
    };
    unroll<Rank - 1>([&](int back) {
      const TileDivisors& by = divisors[Rank - 2 - back];
      const I lead = back == 0 ? plan.lead : 0;
      set_index(Rank - 1 - back, by.tiles.take(tile) * by.items.value() + by.items.take(item) - lead);
    });
    const I index = tile * (first_axis_items() * depth()) + item * (Rank == 1 ? 1 : depth());
    set_index(0, index);
    if (!inside) return found;
    const I later = static_cast<I>(axes[0].extent) - index - 1;
    found.count = has_long_body() || later >= (depth() - 1) * spacing()
                      ? depth()
                      : static_cast<std::uint32_t>(later) / spacing() + 1;
    return found;
  }

  Index step(int axis) const {
    if constexpr (!stepped) return 1;
    return axis == 0 || axis == Rank - 1 ? usually_one(axes[axis].step) : axes[axis].step;
  }
};

/// Calls `f(k)` for each iteration of a share that is not whole, which with a long body is never more than
/// one.
template <class F>
void for_each_of_part(Index count, const F& f) {
  KILN_DETAIL_UNROLL(1)
  for (Index k = 0; k < count; ++k) {
    f(k);
    if (has_long_body()) break;
  }
}

#pragma GCC visibility push(default)

/// Completes a `Tiling`, and returns the items in a group; 0 if the range is empty.
Index plan_tiles(const PendingLaunch& launch, std::span<RangeAxis> axes, std::span<TileDivisors> divisors,
                 TilePlan& plan, Index full_depth);

#pragma GCC visibility pop

}  // namespace kiln::detail
