// An index space that is cut into parts, each on a device of this process or of another.
#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <utility>
#include <vector>

#include "kiln/patterns/split/engine.hpp"

namespace kiln {

/// One value for all axes, or a braced list with one for each.
template <class T, int Rank>
struct PerAxis : std::array<T, Rank> {
  /// The value for all axes, or one for each.
  constexpr PerAxis(T all = {}) { this->fill(all); }
  template <std::convertible_to<T>... V>
    requires(sizeof...(V) == Rank && Rank > 1)
  constexpr PerAxis(V... each) : std::array<T, Rank>{static_cast<T>(each)...} {}
};

/// How to cut a shape, and what surrounds each part.
template <int Rank>
struct SplitOptions {
  /// Layers of ghost cells around each part.
  PerAxis<Index, Rank> ghosts{};
  /// Whether an axis wraps around. Otherwise its edges are fixed: no exchange changes what lies beyond them.
  PerAxis<bool, Rank> periodic{};
  /// Whether an exchange also fills the ghost cells that lie diagonally from a part.
  bool corners = true;
  /// How many parts lie along an axis. Where it is 0, the cuts are chosen to have the least area.
  PerAxis<Index, Rank> parts{};
  /// If given, a share of the cells for each part. Only the first axis is then cut.
  std::vector<double> weights{};
};

namespace detail {

template <int Rank>
Shape<Rank> leading(std::span<const Index> values) {
  Shape<Rank> first;
  for (int axis = 0; axis < Rank; ++axis) first[axis] = values[axis];
  return first;
}

template <int Rank>
Shape<Rank> extents_of(const CellBox& box) {
  Shape<Rank> extents;
  for (int axis = 0; axis < Rank; ++axis) extents[axis] = box.end[axis] - box.begin[axis];
  return extents;
}

}  // namespace detail

/// A box of cells on one device. It may be empty.
template <int Rank>
struct SplitPart {
  Device device;
  /// The global index of its first cell.
  Position<Rank> origin;
  Shape<Rank> shape;
};

/// How a shape is cut into parts. Copies share it. One thread at a time may use it and its arrays.
template <int Rank>
class Split {
  static_assert(Rank >= 1 && Rank <= max_rank, "kiln: a split has from 1 to 8 axes");

 public:
  static constexpr int rank = Rank;

  /// One part for each entry of `devices`, which may be of different kinds, and may repeat.
  Split(const Shape<Rank>& shape, const std::vector<Device>& devices, const SplitOptions<Rank>& options = {})
      : Split(shape, devices, options, nullptr) {}

  /// The shape that is cut.
  Shape<Rank> shape() const { return detail::leading<Rank>(detail::shape_of(*state_)); }
  /// How many parts lie along each axis, in all processes together.
  Shape<Rank> parts() const { return detail::leading<Rank>(detail::parts_along_axes(*state_)); }

  /// How many parts this process holds: all of them, or one with MPI.
  int local_count() const { return detail::held_count(*state_); }
  /// One of the parts that this process holds.
  SplitPart<Rank> local_part(int part = 0) const {
    const detail::HeldPart& held = detail::held_part(*state_, part);
    return {held.device, detail::leading<Rank>(held.cells.begin), detail::extents_of<Rank>(held.cells)};
  }

  bool operator==(const Split&) const = default;

  /// For Kiln's own use.
  Split(const Shape<Rank>& shape, const std::vector<Device>& devices, const SplitOptions<Rank>& options,
        std::unique_ptr<detail::Network> network)
      : state_(detail::make_split(
            {shape, options.ghosts, options.parts, options.periodic, options.weights, options.corners},
            devices, std::move(network))) {}
  const std::shared_ptr<detail::SplitState>& state() const { return state_; }

 private:
  std::shared_ptr<detail::SplitState> state_;
};

}  // namespace kiln
