// What a kernel knows about the item that it is running.
#pragma once

#include <cstdint>

#include "kiln/detail/abi/primitives.hpp"
#include "kiln/kernel/shape.hpp"
#include "kiln/kernel/subgroup.hpp"
#include "kiln/kernel/unroll.hpp"

namespace kiln {
namespace detail {

/// Where an item is along one axis of a launch.
struct ItemAxis {
  Index local;
  Index group;
  Index group_size;
  Index group_count;
  /// How many items come before the group.
  Index skipped;
  Index extent;
  Index begin;
  Index step;
};

}  // namespace detail

/// A kernel's first parameter. Linear indices are row-major and start at 0.
template <int Rank>
class Item {
 public:
  static constexpr int rank = Rank;

  /// For Kiln's own use.
  explicit Item(const std::array<detail::ItemAxis, Rank>& axes) : axes_(axes) {}

  /// The index in the launch's range, with its bounds and step applied.
  Index global(int axis) const { return group_origin(axis) + local(axis) * axes_[axis].step; }
  /// The index within the group.
  Index local(int axis) const { return axes_[axis].local; }
  /// The index of the group.
  Index group(int axis) const { return axes_[axis].group; }
  /// The global index of the group's first item.
  Index group_origin(int axis) const { return axes_[axis].begin + axes_[axis].skipped * axes_[axis].step; }
  /// The size of this group, which is smaller at the edge of a `Range`.
  Index group_size(int axis) const { return axes_[axis].group_size; }
  Index group_count(int axis) const { return axes_[axis].group_count; }
  /// How many items the launch has along an axis.
  Index extent(int axis) const { return axes_[axis].extent; }

  Position<Rank> global() const {
    return each_axis([&](int axis) { return global(axis); });
  }
  Position<Rank> local() const {
    return each_axis([&](int axis) { return local(axis); });
  }
  Position<Rank> group() const {
    return each_axis([&](int axis) { return group(axis); });
  }

  /// The item's number among all of the launch.
  Index global_linear() const {
    return row_major(0,
                     [](Index at, const detail::ItemAxis& p) { return at * p.extent + p.skipped + p.local; });
  }
  /// The item's number in its group.
  Index local_linear() const {
    if constexpr (Rank == 1) return local(0);
    return row_major(0, [](Index at, const detail::ItemAxis& p) { return at * p.group_size + p.local; });
  }
  /// The group's number in the launch.
  Index group_linear() const {
    return row_major(0, [](Index at, const detail::ItemAxis& p) { return at * p.group_count + p.group; });
  }

  /// Items in this group.
  Index group_size() const {
    if constexpr (Rank == 1) return group_size(0);
    return row_major(1, [](Index count, const detail::ItemAxis& p) { return count * p.group_size; });
  }
  /// Groups in the launch.
  Index group_count() const {
    return row_major(1, [](Index count, const detail::ItemAxis& p) { return count * p.group_count; });
  }
  /// Items in the launch.
  Index size() const {
    return row_major(1, [](Index count, const detail::ItemAxis& p) { return count * p.extent; });
  }

  /// Waits for every item of the group, and orders their accesses to local and global memory.
  void barrier() const { detail::kiln_barrier(); }

  /// The subgroup that this item is a lane of.
  Subgroup subgroup() const { return Subgroup(local_id_of(*this)); }

 private:
  friend detail::LocalId local_id_of(const Item& item) {
    return {static_cast<std::uint32_t>(item.local_linear()), static_cast<std::uint32_t>(item.group_size())};
  }

  template <class F>
  Position<Rank> each_axis(F f) const {
    Position<Rank> position;
    unroll<Rank>([&](int axis) { position[axis] = f(axis); });
    return position;
  }

  template <class F>
  Index row_major(Index value, F step) const {
    unroll<Rank>([&](int axis) { value = step(value, axes_[axis]); });
    return value;
  }

  std::array<detail::ItemAxis, Rank> axes_;
};

namespace detail {

inline ItemAxis current_axis(int dimension, Index groups) {
  const Index group = kiln_group_id(dimension);
  const Index items = kiln_local_size(dimension);
  return {kiln_local_id(dimension), group, items, groups, group * items, groups * items, 0, 1};
}

/// The running item of one of Kiln's own kernels, which are launched as whole groups along one dimension.
/// A device does not say how many groups there are, so `group_count`, `extent` and `size` need `groups`.
inline Item<1> current_item(Index groups = 0) {
  return Item<1>(std::array<ItemAxis, 1>{current_axis(0, groups)});
}

/// The same for a launch along y and x, which are axes 0 and 1.
inline Item<2> current_item_2d() {
  return Item<2>(std::array<ItemAxis, 2>{current_axis(1, 0), current_axis(0, 0)});
}

}  // namespace detail

}  // namespace kiln
