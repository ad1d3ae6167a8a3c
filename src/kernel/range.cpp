// Checks on the bounds and group sizes that ranges and grids are given.
#include "kiln/kernel/range.hpp"

#include <algorithm>

#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

void require_positive(std::span<const Index> sizes) {
  for (const Index size : sizes) {
    if (size <= 0)
      refuse("group", "the size is " + describe(sizes) + ", and must be at least 1 along each axis");
  }
}

}  // namespace

RangeAxis make_axis(const Slice& slice) {
  if (slice.begin == Slice::open || slice.end == Slice::open)
    refuse("Range", "a Slice needs both of its bounds");
  if (slice.step == 0) refuse("Range", "a step is 0");
  const std::uint64_t length = length_of(slice);
  if (length > INT64_MAX) refuse_extent(length);
  return {.begin = slice.begin, .step = length > 1 ? slice.step : 1, .extent = static_cast<Index>(length)};
}

void refuse_extent(std::uint64_t extent) {
  refuse("Range", "an axis has " + std::to_string(extent) + " indices, and the limit is 2^63 - 1");
}

void set_group_sizes(std::span<RangeAxis> axes, std::span<const Index> sizes) {
  require_positive(sizes);
  const int rank = static_cast<int>(axes.size());
  for (int axis = 0; axis < rank; ++axis) axes[axis].group_size = group_size_along(axis, rank, sizes);
}

void grid_extents(std::span<const Index> groups, std::span<const Index> sizes, std::span<Index> extents) {
  if (groups.size() != sizes.size()) {
    refuse("Grid", "the groups are " + describe(groups) + " but their size is " + describe(sizes) +
                       "; give one size for each axis");
  }
  require_positive(sizes);
  for (std::size_t axis = 0; axis < groups.size(); ++axis) {
    if (__builtin_mul_overflow(groups[axis], sizes[axis], &extents[axis])) {
      refuse("Grid", describe(groups) + " groups of " + describe(sizes) + " have more than 2^63 - 1 items");
    }
  }
}

void copy_grid(std::span<const Index> groups, std::span<Index> counts) {
  if (groups.size() != counts.size()) {
    refuse("launch", "the Grid is " + describe(groups) + ", so its kernel must take a kiln::Item<" +
                         std::to_string(groups.size()) + ">");
  }
  std::ranges::copy(groups, counts.begin());
}

}  // namespace kiln::detail
