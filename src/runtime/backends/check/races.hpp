// Finds two accesses of one launch that conflict, and that nothing orders.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "runtime/backends/check/history.hpp"
#include "runtime/backends/check/precedence.hpp"
#include "runtime/host/group.hpp"

namespace kiln::runtime {

/// The earlier access of a race.
struct Race {
  AccessKind kind;
  std::uint32_t place;
  std::string item;
};

AccessKind kind_of(detail::Access access);

/// It compares accesses by their order and not by their timing, so one run finds a race for any schedule
/// that takes the same branches.
class RaceFinder {
 public:
  RaceFinder(std::uint32_t subgroup_width, bool device_fences) : precedence_(subgroup_width, device_fences) {}

  Precedence& precedence() { return precedence_; }
  void start_group(std::uint32_t items);
  /// Notes an access of the running item, unless it races.
  std::optional<Race> access(ItemState& item, const std::byte* address, std::size_t bytes, bool local,
                             detail::Access access);
  void fence(ItemState& item, detail::Access access);

 private:
  /// An item, or one of its iterations of a loop.
  struct Actor {
    ItemId id;
    /// Where its position is in `positions_`. That ends where the next actor's starts.
    std::size_t position;
  };

  void enter(ItemState& item, bool local);
  std::optional<Race> access_page(std::uintptr_t address, std::size_t bytes, AccessKind kind, Stamp stamp);
  bool precedes(Stamp earlier) const;
  bool conflicts(Stamp earlier, Stamp later, bool both_atomic) const;
  void keep(Stamp& oldest, Stamp& newest, Stamp stamp) const;
  std::string describe(std::uint32_t actor) const;

  Precedence precedence_;
  History history_;
  std::deque<Actor> actors_{1};
  std::deque<Index> positions_;
  std::uint32_t first_of_group_ = 1;

  // Of the access in hand.
  std::uint32_t actor_ = 0;
  ItemId id_{};
  /// Stamps of actors before this one are void: there are none, or the local memory was another group's.
  std::uint32_t first_actor_ = 1;
};

}  // namespace kiln::runtime
