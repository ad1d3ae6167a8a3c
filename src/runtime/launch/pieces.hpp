// Cuts a launch into the pieces that a device can start.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/backend.hpp"

namespace kiln::runtime {

/// What becomes of a launch's edge groups.
enum class EdgePolicy : std::uint8_t {
  /// The back end is told of them.
  keep,
  /// They start whole, and the kernel sends the spare items home.
  pad,
  /// They get launches of their own.
  split,
};

inline EdgePolicy edge_policy(EdgeGroups device, std::uint32_t features, const Geometry& geometry) {
  if (device == EdgeGroups::exact) return EdgePolicy::keep;
  const bool barriers = (features & bit(Feature::barrier)) != 0;
  const bool subgroups = (features & bit(Feature::subgroups)) != 0;
  if (!barriers && !subgroups) return EdgePolicy::pad;
  // Spare items in the middle of a group would leave holes in its subgroups.
  const bool one_dimensional = geometry.group_size[1] == 1 && geometry.group_size[2] == 1;
  const bool harmless = device == EdgeGroups::exited_items_leave && (!subgroups || one_dimensional);
  return harmless ? EdgePolicy::pad : EdgePolicy::split;
}

/// Issues a launch of `whole` groups as one or more launches, changing the geometry of `launch` for each.
class Pieces {
 public:
  Pieces(const Geometry& whole, const Traits& traits, EdgePolicy policy)
      : whole_(whole), traits_(traits), policy_(policy) {}

  template <class Start>
  void issue(Launch& launch, const Start& start) const {
    if (policy_ == EdgePolicy::keep && fits(0) && fits(1) && fits(2)) {
      launch.geometry = whole_;
      return start();
    }
    for (Index z = 0; z < whole_.groups[2]; z += launch.geometry.groups[2]) {
      cut(launch, 2, z);
      for (Index y = 0; y < whole_.groups[1]; y += launch.geometry.groups[1]) {
        cut(launch, 1, y);
        for (Index x = 0; x < whole_.groups[0]; x += launch.geometry.groups[0]) {
          cut(launch, 0, x);
          start();
        }
      }
    }
  }

 private:
  bool fits(int dimension) const {
    const Index groups = whole_.groups[dimension];
    return groups <= traits_.max_groups[dimension] &&
           groups * whole_.group_size[dimension] <= traits_.max_items[dimension];
  }

  /// Sets one dimension of `launch` to the longest piece that starts at group `first`.
  void cut(Launch& launch, int dimension, Index first) const {
    const std::uint32_t size = whole_.group_size[dimension];
    const std::uint32_t last = policy_ == EdgePolicy::pad ? size : whole_.last_group_size[dimension];
    const Index remaining = whole_.groups[dimension] - first;
    const bool apart = policy_ == EdgePolicy::split && last != size;

    Index count = std::min(apart && remaining > 1 ? remaining - 1 : remaining, traits_.max_groups[dimension]);
    if (count * size > traits_.max_items[dimension]) count = traits_.max_items[dimension] / size;
    const bool ends = count == remaining;
    launch.state.first_group[dimension] = first;
    launch.geometry.groups[dimension] = count;
    launch.geometry.group_size[dimension] = apart && ends ? last : size;
    launch.geometry.last_group_size[dimension] = ends ? last : size;
  }

  Geometry whole_;
  const Traits& traits_;
  EdgePolicy policy_;
};

}  // namespace kiln::runtime
