// Finds two accesses of one launch that conflict, and that nothing orders.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "runtime/backends/check/happens_before.hpp"
#include "runtime/backends/check/shadow_memory.hpp"
#include "runtime/host/group.hpp"

namespace kiln::runtime {

/// The earlier access of a race.
struct Race {
  AccessKind kind;
  std::uint32_t line;
  std::string item;
};

/// It compares accesses by their order and not by their timing, so one run finds a race for any schedule
/// that takes the same branches.
class RaceFinder {
 public:
  RaceFinder(std::uint32_t subgroup_width, bool device_fences) : order_(subgroup_width, device_fences) {}

  HappensBefore& order() { return order_; }
  void start_group(std::uint32_t items);
  /// Notes an access of the running item, unless it races.
  std::optional<Race> access(ItemState& item, const std::byte* address, std::size_t bytes, bool local,
                             detail::Access access);
  void fence(ItemState& item, detail::Access access);

 private:
  /// An item, or one of its iterations of a loop.
  struct Actor {
    ItemId id;
    /// The first of its indices in `positions_`. They end where the next actor's start.
    std::size_t position;
  };

  /// Makes `item` the one whose access is in hand, and numbers it if this is its first.
  void enter(ItemState& item, bool local);
  std::optional<Race> access_page(ShadowPage& page, std::size_t offset, std::size_t bytes, AccessKind kind,
                                  Stamp stamp);
  bool precedes(Stamp earlier) const;
  bool conflicts(Stamp earlier, Stamp later, bool both_atomic) const;
  void keep(Stamp& oldest, Stamp& newest, Stamp stamp) const;
  std::string describe(std::uint32_t actor) const;

  HappensBefore order_;
  ShadowMemory shadow_;
  /// Actor 0 stands for no access.
  std::deque<Actor> actors_{1};
  std::deque<Index> positions_;
  /// The first actor of the running group.
  std::uint32_t first_of_group_ = 1;

  // Of the access in hand.
  std::uint32_t actor_ = 0;
  ItemId id_{};
  /// Stamps of earlier actors are ignored. In local memory they are those of the groups that had it before.
  std::uint32_t first_actor_ = 1;
};

}  // namespace kiln::runtime
