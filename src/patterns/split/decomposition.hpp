// The geometry of a split: where it is cut, and which cells each ghost cell stands for.
#pragma once

#include <optional>
#include <vector>

#include "kiln/patterns/split/engine.hpp"

namespace kiln::detail {

/// Cells of one part that are ghost cells of another, or of itself across a periodic edge.
struct Border {
  int peer;
  CellBox cells;
};

/// Parts are numbered in row-major order. In a box, the axes past the rank have the one index 0.
class Decomposition {
 public:
  /// Throws if the request cannot be met with that many parts.
  Decomposition(const SplitRequest& request, int part_count);

  int rank() const { return static_cast<int>(shape_.size()); }
  int part_count() const { return part_count_; }
  std::span<const Index> shape() const { return shape_; }
  std::span<const Index> parts() const { return parts_; }

  CellBox all_cells() const;
  /// With the ghost cells of fixed edges, which have no other owner.
  CellBox with_fixed_edges(CellBox box) const;

  CellBox cells(int part) const;
  CellBox stored(int part) const;
  /// What is left of `box` without the cells whose stencils reach a ghost cell that an exchange fills.
  CellBox interior(int part, CellBox box) const;

  /// What a part sends, and the ghost cells that it receives into. Between two parts, both have one order.
  std::vector<Border> outgoing(int part) const { return borders(part, true); }
  std::vector<Border> incoming(int part) const { return borders(part, false); }

 private:
  struct AxisCuts {
    /// Part `k` along the axis has the cells from `cuts[k]` to `cuts[k + 1]`.
    std::vector<Index> cuts;
    Index ghosts;
    bool periodic;

    Index width(Index place) const { return cuts[place + 1] - cuts[place]; }
    /// The nearest place on one side that has cells.
    std::optional<Index> neighbour(Index place, Index side) const;
  };

  void check_ghosts(int axis) const;
  Position<max_rank> place_of(int part) const;
  std::optional<Border> border(int part, const Position<max_rank>& direction, bool outgoing) const;
  std::vector<Border> borders(int part, bool outgoing) const;

  std::vector<Index> shape_, parts_;
  std::vector<AxisCuts> axes_;
  int part_count_;
  bool corners_;
};

inline Index count_cells(const CellBox& box) {
  Index count = 1;
  for (int axis = 0; axis < max_rank; ++axis) count *= box.end[axis] - box.begin[axis];
  return count;
}

/// Calls `visit(offset, length)` for each row of `box`, with its row-major offset within `outer`.
template <class Visit>
void for_each_row(const CellBox& box, const CellBox& outer, int rank, const Visit& visit) {
  if (count_cells(box) == 0) return;
  const int last = rank - 1;
  for (Position<max_rank> at = box.begin;;) {
    Index offset = 0;
    for (int axis = 0; axis < rank; ++axis) {
      offset = offset * (outer.end[axis] - outer.begin[axis]) + at[axis] - outer.begin[axis];
    }
    visit(offset, box.end[last] - box.begin[last]);
    int axis = last - 1;
    for (; axis >= 0 && ++at[axis] == box.end[axis]; --axis) at[axis] = box.begin[axis];
    if (axis < 0) return;
  }
}

}  // namespace kiln::detail
