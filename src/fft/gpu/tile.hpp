// Plans what a group does with one tile: its radices, where its elements lie in local memory, and which item
// takes which.
#pragma once

#include <vector>

#include "fft/recipe.hpp"

namespace kiln::detail::fourier {

inline constexpr Index largest_gpu_prime = 13;
/// Groups are a multiple of this.
inline constexpr Index subgroup_items = 32;

/// How a pass meets global memory, in reading or in writing.
struct Access {
  /// How many lines lie side by side, nearer than a line's own elements do; at most `wide`.
  Index across = 1;
  /// Whether a stage can do it. If not, the tile is gathered or finished.
  bool is_direct = true;
  /// Whether the lines are all equally far apart.
  bool is_even = false;

  static constexpr Index wide = 16;

  Index code() const { return across * 4 + (is_direct ? 2 : 0) + (is_even ? 1 : 0); }
};

struct TileRequest {
  Index length;
  Access in, out;
  /// The pieces of each line, for what is not direct.
  Index gathered_pieces = 0, finished_pieces = 0;
  /// The most lines that it should have. They fit in `local_bytes`.
  Index lines = 1;
  Index max_items = 1;
  std::size_t element_bytes = 0, local_bytes = 0;
  /// The flags that the last stage has besides, and whether a second transform follows that.
  std::uint32_t last_flags = 0;
  bool convolves = false;
};

/// The tables that the passes of a plan add to.
struct TileTables {
  /// Stands for three tables of `Powers`: of the roots of some order whose exponents are 0, `step`, and so
  /// on.
  struct PowerTable {
    Index order, step, count;
  };

  /// Returns the number of its first entry.
  std::uint32_t add(const PowerTable& table);

  std::vector<Task> tasks;
  std::vector<PowerTable> powers;
  std::vector<std::uint16_t> slots;
};

struct TilePlan {
  Index length = 0, lines = 1, items = 1, first_task = 0;
  std::size_t local_bytes = 0;
  std::uint32_t gap = 0, per_gap = 0;
  std::vector<Stage> stages;
  Pieces gathering, finishing;

  /// Of an element before the transform, in its line.
  std::uint32_t slot_of(Index index) const {
    return static_cast<std::uint32_t>(index + (index * per_gap >> 32) * gap);
  }
};

/// With the largest first.
std::vector<Index> radices_of(Index length);

TilePlan plan_tile(const TileRequest& request, TileTables& tables);

}  // namespace kiln::detail::fourier
