// Choosing group sizes, and turning a range of any rank into three-dimensional launches.
#include "kiln/kernel/layout.hpp"

#include <algorithm>
#include <vector>

#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

std::string describe_each(std::span<const RangeAxis> axes, Index RangeAxis::* field) {
  std::vector<Index> values;
  for (const RangeAxis& axis : axes) values.push_back(axis.*field);
  return describe(values);
}

void choose_for_device(std::span<RangeAxis> axes, const KernelInfo& info, const Limits& limits) {
  // Only one of the axes that share z gets more than one item, which keeps the group within z's limit.
  Index most[max_rank];
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::size_t dimension = axes.size() - 1 - axis;
    most[axis] = dimension < 2 ? limits.group_size[dimension] : 1;
  }
  if (axes.size() > 2) {
    const auto shared = axes.first(axes.size() - 2);
    most[std::ranges::max_element(shared, {}, &RangeAxis::extent) - shared.begin()] = limits.group_size[2];
  }
  choose_group_sizes(axes, std::min(info.suggested_group_items, info.max_group_items), most);
}

Index last_group_size(const RangeAxis& axis) {
  return axis.extent - (axis.group_count - 1) * axis.group_size;
}

/// Launches the whole groups and the edge groups of each shared axis from `next` on as separate pieces.
void launch_pieces(const PendingLaunch& launch, std::span<const RangeAxis> axes, std::span<SharedAxis> shared,
                   std::size_t next, const Geometry& geometry) {
  if (next == shared.size()) return launch.start(geometry);
  const auto piece = [&](Index first_group, Index groups, Index size) {
    if (groups == 0 || size == 0) return;
    shared[next] = {first_group, Divisor(groups), SmallDivisor(size)};
    Geometry narrowed = geometry;
    narrowed.groups[2] *= groups;
    narrowed.group_size[2] *= size;
    launch_pieces(launch, axes, shared, next + 1, narrowed);
  };
  const RangeAxis& axis = axes[next];
  piece(0, axis.extent / axis.group_size, axis.group_size);
  piece(axis.extent / axis.group_size, 1, axis.extent % axis.group_size);
}

}  // namespace

Index count_items(const char* operation, std::span<const RangeAxis> axes) {
  if (std::ranges::any_of(axes, [](const RangeAxis& axis) { return axis.extent == 0; })) return 0;
  // Half of what an Index holds, so that rounding up to whole groups cannot overflow either.
  constexpr Index limit = Index{1} << 62;
  Index count = 1;
  for (const RangeAxis& axis : axes) {
    if (__builtin_mul_overflow(count, axis.extent, &count) || count > limit) {
      refuse(operation, "a range of " + describe_each(axes, &RangeAxis::extent) +
                            " has more items than the limit of 2^62");
    }
  }
  return count;
}

void choose_group_sizes(std::span<RangeAxis> axes, Index budget, std::span<const Index> most) {
  for (std::size_t axis = axes.size(); axis-- > 0;) {
    axes[axis].group_size = std::min({axes[axis].extent, budget, most[axis]});
    budget /= axes[axis].group_size;
  }
}

Index count_group_items(const char* operation, std::span<const RangeAxis> axes, Index limit) {
  Index items = 1;
  for (const RangeAxis& axis : axes) {
    if (__builtin_mul_overflow(items, axis.group_size, &items) || items > limit) {
      refuse(operation, "a group of " + describe_each(axes, &RangeAxis::group_size) +
                            " items is larger than this kernel's limit of " + std::to_string(limit));
    }
  }
  return items;
}

Index count_resident_groups(const PendingLaunch& launch, Index items, Index most_per_unit) {
  const KernelInfo& kernel = launch.info();
  const Index resident_items = Index{kernel.groups_per_compute_unit} * kernel.suggested_group_items;
  return launch.submission.queue().device().limits().compute_units *
         std::clamp<Index>(resident_items / items, 1, most_per_unit);
}

void launch_over(const PendingLaunch& launch, std::span<RangeAxis> axes, std::span<SharedAxis> shared,
                 bool whole_groups) {
  const char* operation = launch.submission.operation();
  if (count_items(operation, axes) == 0) return;
  const KernelInfo& info = launch.info();
  if (axes[0].group_size == 0) choose_for_device(axes, info, launch.submission.queue().device().limits());
  count_group_items(operation, axes, info.max_group_items);

  for (RangeAxis& axis : axes) {
    axis.group_count = divide_up(axis.extent, axis.group_size);
    if (whole_groups) axis.extent = axis.group_count * axis.group_size;
  }
  Geometry geometry;
  for (std::size_t dimension = 0; dimension < axes.size() - shared.size(); ++dimension) {
    const RangeAxis& axis = axes[axes.size() - 1 - dimension];
    geometry.groups[dimension] = axis.group_count;
    geometry.group_size[dimension] = static_cast<std::uint32_t>(axis.group_size);
    geometry.last_group_size[dimension] = static_cast<std::uint32_t>(last_group_size(axis));
  }
  launch_pieces(launch, axes, shared, 0, geometry);
}

void launch_groups(const PendingLaunch& launch, std::span<RangeAxis> axes, std::span<SharedAxis> shared) {
  const char* operation = launch.submission.operation();
  const Index groups = count_items(operation, axes);
  if (groups == 0) return;
  // Small groups waste few items on a short loop. They grow only while the device has room to spare.
  constexpr Index usual_items = 128;
  const Index most =
      std::min(launch.info().max_group_items, launch.submission.queue().device().limits().group_size[0]);
  Index items = std::min(usual_items, most);
  while (2 * items <= most && groups <= count_resident_groups(launch, 2 * items)) items *= 2;
  RangeAxis& last = axes.back();
  if (__builtin_mul_overflow(last.extent, items, &last.extent))
    refuse(operation, "the Grid has too many groups");
  last.group_size = items;
  launch_over(launch, axes, shared, /*whole_groups=*/true);
}

}  // namespace kiln::detail
