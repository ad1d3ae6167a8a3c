// The items that share a tile.
#pragma once

#include "kiln/kernel/item.hpp"
#include "kiln/kernel/print.hpp"

namespace kiln {

/// Consecutive items of a group that work on one tile. An `Item` converts to the team of its whole group, and
/// a `Subgroup` to that of its lanes.
class Team {
 public:
  template <int Rank>
  Team(const Item<Rank>& item) : Team(item, item.local_linear(), item.group_size()) {}
  Team(const Subgroup& subgroup)
      : subgroup_(subgroup), index_(subgroup.lane()), size_(subgroup.size()), is_subgroup_(true) {}

  /// Splits the group into teams of `size` items. They share its barriers, so all must make the same calls.
  template <int Rank>
  Team(const Item<Rank>& item, int size) : Team(item, item.local_linear() & (size - 1), size) {
    require(size > 0 && ((size | item.group_size()) & (size - 1)) == 0,
            "Team: the size must be a power of two that divides the size of the group");
  }

  /// The caller's place in the team.
  int index() const { return index_; }
  /// Items in the team.
  int size() const { return size_; }
  /// The caller's place in its group.
  int local_linear() const { return subgroup_.index() * subgroup_.width() + subgroup_.lane(); }
  /// Waits for the other items of the team, and orders their accesses to memory.
  void barrier() const { is_subgroup_ ? subgroup_.barrier() : detail::kiln_barrier(); }

 private:
  template <int Rank>
  Team(const Item<Rank>& item, Index index, Index size)
      : subgroup_(item.subgroup()), index_(static_cast<int>(index)), size_(static_cast<int>(size)) {}

  Subgroup subgroup_;
  int index_;
  int size_;
  bool is_subgroup_ = false;
};

}  // namespace kiln
