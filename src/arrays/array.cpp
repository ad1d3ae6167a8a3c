// Checks on the shapes and slices of arrays.
#include "kiln/arrays/array.hpp"

#include <algorithm>
#include <string>

#include "kernel/describe.hpp"

namespace kiln::detail {
namespace {

std::string describe_bound(Index bound) { return bound == Slice::open ? "" : std::to_string(bound); }

std::string describe_axis(int axis, Index extent) {
  return "axis " + std::to_string(axis) + ", whose extent is " + std::to_string(extent);
}

std::string describe_list(std::span<const Index> values) {
  std::string text;
  for (const Index value : values) text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "{" + text + "}";
}

void check_within(const char* operation, int axis, Index extent, Index index) {
  if (index < 0 || index >= extent) {
    refuse(operation, "index " + std::to_string(index) + " is outside " + describe_axis(axis, extent));
  }
}

Index count_elements(const char* operation, std::span<const Index> shape) {
  return static_cast<Index>(count_bytes(operation, shape, 1));
}

void complete_shape(std::span<const Index> from, std::span<Index> to) {
  const Index count = count_elements("reshape", from);
  const auto unknown = std::ranges::find(to, -1);
  if (unknown != to.end()) *unknown = 1;
  const Index known = count_elements("reshape", to);
  const bool fits = unknown == to.end() ? known == count : known != 0 && count % known == 0;
  if (unknown != to.end()) *unknown = fits ? count / known : -1;
  if (!fits) {
    refuse("reshape", "the " + std::to_string(count) + " elements of shape " + describe(from) +
                          " do not fit shape " + describe(to));
  }
}

}  // namespace

void check_selector(int axis, Index extent, Index index) { check_within("slice", axis, extent, index); }

void check_selector(int axis, Index extent, const Slice& slice) {
  if (slice.step == 0) refuse("slice", "the step along axis " + std::to_string(axis) + " is 0");
  if (!fits(slice, extent)) {
    refuse("slice", "[" + describe_bound(slice.begin) + ", " + describe_bound(slice.end) + ") is outside " +
                        describe_axis(axis, extent));
  }
}

void reshape_strides(std::span<const Index> from, std::span<const Index> from_strides, std::span<Index> to,
                     std::span<Index> to_strides) {
  complete_shape(from, to);
  const bool empty = std::ranges::find(to, 0) != to.end();
  // From the last axis back, new axes use up runs of evenly spaced elements, which old axes join.
  std::size_t old_axis = from.size();
  Index run = 1;
  Index stride = 1;
  for (std::size_t axis = to.size(); axis-- > 0;) {
    while (!empty && run % to[axis] != 0) {
      if (from[--old_axis] == 1) continue;
      if (run == 1) stride = from_strides[old_axis];
      if (from_strides[old_axis] != stride * run) {
        refuse("reshape", "shape " + describe(from) + " with strides " + describe(from_strides) +
                              " cannot be seen as " + describe(to) + "; make a copy first");
      }
      run *= from[old_axis];
    }
    to_strides[axis] = stride;
    if (empty) continue;
    run /= to[axis];
    stride *= to[axis];
  }
}

void broadcast_strides(const char* operation, std::span<const Index> from,
                       std::span<const Index> from_strides, std::span<const Index> to,
                       std::span<Index> to_strides) {
  const auto stretches = [](Index extent, Index target) { return extent == target || extent == 1; };
  if (from.size() > to.size() || !std::ranges::equal(from, to.last(from.size()), stretches)) {
    refuse(operation, "the shape " + describe(from) + " does not broadcast to " + describe(to));
  }
  for (std::size_t back = 1; back <= to.size(); ++back) {
    const bool kept = back <= from.size() && from[from.size() - back] == to[to.size() - back];
    to_strides[to.size() - back] = kept ? from_strides[from.size() - back] : 0;
  }
}

void permute_axes(const char* operation, std::span<const Index> order, std::span<Index> shape,
                  std::span<Index> strides) {
  const auto rank = std::ssize(order);
  Index old_shape[max_rank];
  Index old_strides[max_rank];
  std::ranges::copy(shape, old_shape);
  std::ranges::copy(strides, old_strides);
  for (Index axis = 0; axis < rank; ++axis) {
    const auto counted = [&](Index given) { return from_first(given, static_cast<int>(rank)); };
    const Index old = counted(order[axis]);
    if (old < 0 || old >= rank || std::ranges::count(order, old, counted) != 1) {
      refuse(operation, "the order " + describe_list(order) + " is not a permutation of the axes 0 to " +
                            std::to_string(rank - 1));
    }
    shape[axis] = old_shape[old];
    strides[axis] = old_strides[old];
  }
}

void reinterpret_layout(const void* data, std::size_t from_bytes, std::size_t to_bytes, std::size_t alignment,
                        std::span<Index> shape, std::span<Index> strides) {
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0) {
    refuse("reinterpret", "the first element is not aligned to " + std::to_string(alignment) + " bytes");
  }
  if (from_bytes == to_bytes) return;
  const auto recount = [&](Index& count, const char* what) {
    const Index bytes = count * static_cast<Index>(from_bytes);
    if (bytes % static_cast<Index>(to_bytes) != 0) {
      refuse("reinterpret",
             what + std::to_string(bytes) + " bytes, which is not a multiple of " + std::to_string(to_bytes));
    }
    count = bytes / static_cast<Index>(to_bytes);
  };
  const bool empty = std::ranges::find(shape, 0) != shape.end();
  if (!empty && shape.back() > 1 && strides.back() != 1) {
    refuse("reinterpret", "the last axis has stride " + std::to_string(strides.back()) +
                              ", and must have 1 for the element size to change; make a copy first");
  }
  recount(shape.back(), "the last axis holds ");
  strides.back() = 1;
  for (std::size_t axis = 0; !empty && axis + 1 < shape.size(); ++axis) {
    if (shape[axis] > 1) recount(strides[axis], "an axis has a stride of ");
  }
}

Index checked_offset(const char* operation, std::span<const Index> position, std::span<const Index> shape,
                     std::span<const Index> strides) {
  Index offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    check_within(operation, static_cast<int>(axis), shape[axis], position[axis]);
    offset += position[axis] * strides[axis];
  }
  return offset;
}

void* host_address(const Buffer& buffer, const Elements& elements) {
  if (buffer.bytes() == 0) return nullptr;
  if (buffer.host_data() == nullptr) {
    refuse("host_view", "the host cannot reach this memory of " + buffer.device().name() +
                            "; use kiln::to_host, or make the array with MemoryKind::unified or pinned");
  }
  hand_to_host("host_view", buffer, elements);
  buffer.state()->expose();
  return static_cast<std::byte*>(buffer.host_data()) +
         (static_cast<const std::byte*>(elements.data) - static_cast<std::byte*>(buffer.data()));
}

}  // namespace kiln::detail
