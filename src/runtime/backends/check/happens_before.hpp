// Which accesses of a launch happen before the running item's next one, by the rules of C++ and of barriers.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "kiln/detail/abi/check.hpp"
#include "runtime/backends/check/vector_clock.hpp"

namespace kiln::runtime {

/// An item, by the number of groups that ran before its own and by its linear id in that group.
struct ItemId {
  std::uint32_t group;
  std::uint32_t linear;
};

/// Groups run one after another. Each has a clock that ticks at its barriers and releases, so barriers order
/// accesses by a comparison of times, and only atomics and fences need vector clocks. The arguments named
/// `item` are linear ids in the running group.
class HappensBefore {
 public:
  /// Without `device_fences`, nothing orders one group with another.
  HappensBefore(std::uint32_t subgroup_width, bool device_fences)
      : width_(subgroup_width), device_fences_(device_fences) {}

  void start_group(std::uint32_t items);
  /// The item starts an iteration of a loop, which gains nothing from its earlier ones.
  void start_iteration(std::uint32_t item);
  void pass_barrier();
  void pass_subgroup_barrier(std::uint32_t subgroup);
  void fence(std::uint32_t item, detail::Access access);
  /// The two halves of an atomic operation.
  void read_atomically(std::uint32_t item, const void* address, bool local, detail::Access access);
  void write_atomically(std::uint32_t item, const void* address, bool local, detail::Access access);

  std::uint32_t group() const { return groups_ - 1; }
  std::uint32_t now() const { return now_; }
  /// The narrowest scope that holds both.
  detail::AtomicScope scope_between(ItemId a, ItemId b) const;
  /// Whether what `other` did at `time` is ordered before what `item` does now, apart from program order.
  bool precedes(ItemId other, std::uint32_t time, std::uint32_t item) const;

 private:
  /// What an acquire would be ordered after: one in the releasing group, and one anywhere on the device.
  struct Released {
    VectorClock to_group;
    VectorClock to_device;
  };
  /// An atomic variable, and the group that released to it last.
  struct Location {
    Released released;
    std::uint32_t group = 0;
  };
  struct ItemClocks {
    /// What happens before it, because of its acquires.
    VectorClock acquired;
    /// What its relaxed writes release, because of an earlier fence.
    Released fenced;
    /// What its relaxed reads have seen, for a later fence to acquire.
    Released seen;
  };
  using Locations = std::unordered_map<const void*, Location>;

  /// Where a clock keeps the times of an item's group, of its subgroup, and of itself.
  std::array<std::uint64_t, 3> keys_of(ItemId item) const;
  bool reaches_device(detail::Access access) const;
  VectorClock release(std::uint32_t item);
  void acquire(std::uint32_t item, const Released& released, detail::Access access);
  /// At a barrier, gives each of these items what any of them has acquired, and returns that.
  VectorClock share(std::uint32_t first, std::uint32_t count);

  std::uint32_t width_;
  bool device_fences_;
  std::uint32_t groups_ = 0;
  std::uint32_t now_ = 0;
  /// The times of the last barrier of the group, and of each subgroup.
  std::uint32_t barrier_ = 0;
  std::vector<std::uint32_t> subgroup_barriers_;
  std::vector<ItemClocks> items_;
  /// What all items had acquired by the last barrier, and whether any has acquired more.
  VectorClock shared_;
  bool unshared_ = false;
  Locations global_, local_;
};

}  // namespace kiln::runtime
