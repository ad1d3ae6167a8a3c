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

std::size_t count_bytes(const char* operation, std::span<const Index> shape, std::size_t element_bytes) {
  if (std::ranges::any_of(shape, [](Index extent) { return extent < 0; })) {
    refuse(operation, "the shape " + describe(shape) + " has a negative extent");
  }
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  auto bytes = static_cast<Index>(element_bytes);
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      refuse(operation, "the shape " + describe(shape) + " overflows the limit of 2^63 - 1 bytes");
    }
  }
  return static_cast<std::size_t>(bytes);
}

void check_selector(int axis, Index extent, Index index) {
  if (index < 0 || index >= extent) {
    refuse("slice", "index " + std::to_string(index) + " is outside " + describe_axis(axis, extent));
  }
}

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

void* host_address(const Buffer& buffer, std::size_t offset) {
  if (buffer.bytes() == 0) return nullptr;
  if (buffer.host_data() == nullptr) {
    refuse("host_view", "the host cannot reach this memory of " + buffer.device().name() +
                            "; use kiln::to_host, or make the array with MemoryKind::unified or pinned");
  }
  return static_cast<std::byte*>(buffer.host_data()) + offset;
}

}  // namespace kiln::detail
