// Checks and computes the shapes and strides of an array's views.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include "kiln/detail/expression/operand.hpp"
#include "kiln/kernel/shape.hpp"
#include "kiln/runtime/buffer.hpp"
#include "kiln/runtime/footprint.hpp"

namespace kiln {
struct Axis;
}  // namespace kiln

namespace kiln::detail {

/// An axis as counted from the first. One that is out of range stays as it is, for the error to name.
constexpr Index from_first(Index axis, int rank) { return axis < 0 && axis >= -rank ? axis + rank : axis; }

/// A parameter that can only be an axis, and so takes a bare integer as well as an `Axis`.
struct AxisNumber {
  constexpr AxisNumber(std::convertible_to<Index> auto axis) : index(static_cast<Index>(axis)) {}
  constexpr AxisNumber(const std::same_as<Axis> auto& axis) : index(axis.index) {}

  /// As counted from the first. Throws unless an array of that rank has it.
  int among(const char* operation, int rank) const {
    check_axis(operation, from_first(index, rank), rank);
    return static_cast<int>(from_first(index, rank));
  }

  Index index;
};

#pragma GCC visibility push(default)

/// Throw unless the selector lies within its axis.
void check_selector(int axis, Index extent, Index index);
void check_selector(int axis, Index extent, const Slice& slice);

/// Replaces an extent of -1 in `to`, and finds strides that give the same elements in the same order.
void reshape_strides(std::span<const Index> from, std::span<const Index> from_strides, std::span<Index> to,
                     std::span<Index> to_strides);

/// The strides that stretch `from` to the shape `to`. Throws if it does not broadcast to that.
void broadcast_strides(const char* operation, std::span<const Index> from,
                       std::span<const Index> from_strides, std::span<const Index> to,
                       std::span<Index> to_strides);

/// Reorders both lists. Throws unless `order` names each axis once.
void permute_axes(const char* operation, std::span<const Index> order, std::span<Index> shape,
                  std::span<Index> strides);

/// Recounts a layout in elements of another size. Throws if the last axis or the address does not allow it.
void reinterpret_layout(const void* data, std::size_t from_bytes, std::size_t to_bytes, std::size_t alignment,
                        std::span<Index> shape, std::span<Index> strides);

/// The offset of an element. Throws if it is outside the shape.
Index checked_offset(const char* operation, std::span<const Index> position, std::span<const Index> shape,
                     std::span<const Index> strides);

/// Waits for the work on some elements, and returns where the host sees the first. Throws if it cannot.
void* host_address(const Buffer& buffer, const Elements& elements);

#pragma GCC visibility pop

}  // namespace kiln::detail
