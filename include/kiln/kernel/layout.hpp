// How a range of any rank is laid over a device's three dimensions, and how an item finds its place in it.
//
// The last axis is x and the one before it y. All earlier axes share z.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kiln/detail/abi/descriptor.hpp"
#include "kiln/detail/abi/primitives.hpp"
#include "kiln/kernel/arguments.hpp"
#include "kiln/kernel/divisor.hpp"
#include "kiln/kernel/item.hpp"
#include "kiln/kernel/maybe_empty.hpp"
#include "kiln/kernel/range.hpp"
#include "kiln/runtime/launch.hpp"

namespace kiln::detail {

/// One of several axes that share z, in one piece of a launch. All groups of a piece have one size along it.
struct SharedAxis {
  Index first_group = 0;
  Divisor groups;
  SmallDivisor group_size;
};

/// A kernel and its closure, ready to be given a shape.
struct PendingLaunch {
  const Submission& submission;
  KernelDescriptor& kernel;
  const void* closure;
  const char* label;

  const KernelInfo& info() const { return kernel_info(submission.queue().device(), kernel, closure); }
  void start(Geometry geometry, Refresh refresh = {}) const {
    geometry.dynamic_local_bytes += submission.local_bytes();
    detail::launch(submission.queue(), kernel, closure, geometry, label, submission.footprint(), refresh);
  }
};

#pragma GCC visibility push(default)

/// How many indices the axes span. Throws if that is more than an `Index` holds.
Index count_items(const char* operation, std::span<const RangeAxis> axes);

/// Shares at most `budget` items among the axes, the last first, within `most` along each.
void choose_group_sizes(std::span<RangeAxis> axes, Index budget, std::span<const Index> most);

/// How many items a group has. Throws if that is more than `limit`.
Index count_group_items(const char* operation, std::span<const RangeAxis> axes, Index limit);

/// How many groups of `items` the device runs at once, and at least one for each compute unit. The driver
/// does not count local memory that is sized at launch, so a kernel that takes much of it gives
/// `most_per_unit`.
Index count_resident_groups(const PendingLaunch& launch, Index items, Index most_per_unit = max_group_items);

/// Completes `axes` and `shared`, which are part of the closure, and queues the launch.
void launch_over(const PendingLaunch& launch, std::span<RangeAxis> axes, std::span<SharedAxis> shared,
                 bool whole_groups);

/// The same for `axes` that count groups, whose size this chooses. They have items along the last axis alone.
void launch_groups(const PendingLaunch& launch, std::span<RangeAxis> axes, std::span<SharedAxis> shared);

#pragma GCC visibility pop

template <int Rank, Fixed fixed>
struct Layout {
  std::array<RangeAxis, Rank> axes;
  MaybeEmpty<SharedAxis, (Rank > 3 ? Rank - 2 : 0)> shared{};

  static constexpr bool whole_groups = [] {
    bool divides = fixed.has_extents && fixed.has_group;
    for (int axis = 0; divides && axis < Rank; ++axis) divides = fixed.extents[axis] % fixed.group[axis] == 0;
    return fixed.whole_groups || divides;
  }();

  static constexpr KernelTraits traits = [] {
    // A dimension that the range lacks has one item.
    KernelTraits result{
        .group_y = Rank < 2 ? 1 : 0, .group_z = Rank < 3 ? 1 : 0, .whole_groups = whole_groups};
    // The pieces of a ragged launch differ in their size along z.
    if (fixed.has_group && (Rank <= 3 || whole_groups)) {
      std::uint32_t sizes[3] = {1, 1, 1};
      for (int axis = 0; axis < Rank; ++axis) sizes[lesser(Rank - 1 - axis, 2)] *= fixed.group[axis];
      result.group_x = sizes[0];
      result.group_y = sizes[1];
      result.group_z = sizes[2];
    }
    return result;
  }();

  /// The running item's place along each axis.
  std::array<ItemAxis, Rank> locate() const {
    std::array<ItemAxis, Rank> places;
    [[maybe_unused]] Index group_z = Rank > 3 ? kiln_group_id(2) : 0;
    [[maybe_unused]] std::uint32_t local_z = Rank > 3 ? kiln_local_id(2) : 0;
    unroll<Rank>([&](auto dimension) {
      constexpr int axis = Rank - 1 - dimension;
      ItemAxis& place = places[axis] = common_place<axis>();
      if constexpr (Rank > 3 && dimension >= 2) {
        const SharedAxis& along = shared[axis];
        place.group = along.first_group + (axis == 0 ? group_z : along.groups.take(group_z));
        place.local = axis == 0 ? local_z : along.group_size.take(local_z);
        place.skipped = place.group * place.group_size;
        if constexpr (!whole_groups) place.group_size = along.group_size.value();
      } else {
        place.group = kiln_group_id(dimension);
        place.local = kiln_local_id(dimension);
        place.skipped = place.group * place.group_size;
        if constexpr (!whole_groups) {
          place.group_size = kiln_exact_groups() ? Index{kiln_local_size(dimension)}
                                                 : lesser(place.group_size, place.extent - place.skipped);
        }
      }
    });
    return places;
  }

  /// Whether a device that starts edge groups whole has started this item past the end.
  static bool is_spare(const std::array<ItemAxis, Rank>& places) {
    if (whole_groups || kiln_exact_groups()) return false;
    bool outside = false;
    unroll<Rank>(
        [&](int axis) { outside |= places[axis].skipped + places[axis].local >= places[axis].extent; });
    return outside;
  }

 private:
  /// What all items of the launch share, as constants where the range's type has them.
  template <int axis>
  ItemAxis common_place() const {
    constexpr int dimension = Rank - 1 - axis;
    constexpr Index fixed_size = fixed.group[axis];
    constexpr Index fixed_extent = fixed.extents[axis];
    const RangeAxis& given = axes[axis];
    ItemAxis place{0, 0, given.group_size, given.group_count, 0, given.extent, 0, 1};
    if constexpr (fixed.has_group) {
      place.group_size = fixed_size;
    } else if constexpr (whole_groups && (Rank <= 3 || dimension < 2)) {
      place.group_size = kiln_local_size(dimension);
    }
    if constexpr (fixed.has_extents) {
      place.extent = fixed_extent;
      if constexpr (fixed.has_group) place.group_count = divide_up(fixed_extent, fixed_size);
    } else if constexpr (!fixed.whole_groups) {
      place.begin = given.begin;
      place.step = dimension == 0 ? kiln_last_stride(given.step) : given.step;
    }
    return place;
  }
};

}  // namespace kiln::detail
